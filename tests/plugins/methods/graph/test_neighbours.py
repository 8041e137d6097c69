"""The item x item matrices against dense versions."""

import numpy as np
import pytest
from helpers.matrices import dense, random_matrix, sparse_of

from tastebridge.core import Context
from tastebridge.plugins.methods.graph import neighbours

LEFT, CONTEXT = sparse_of(random_matrix((90, 40), 0.3)), Context()


def test_one_step_is_a_random_walk():
    edges = dense(LEFT)
    walk = (edges / edges.sum(axis=0)).T @ (edges / edges.sum(axis=1, keepdims=True))
    assert dense(neighbours.one_step(LEFT, LEFT.transposed(), 30, 40, CONTEXT)) == pytest.approx(walk[:, :30], rel=1e-4)


def test_the_head_regression_is_ridge_regression_on_the_other_items():
    edges, weights = dense(LEFT), dense(neighbours.head_regression(LEFT, 40, CONTEXT))
    scales = edges.sum(axis=0) ** -0.2
    scaled = edges * scales * edges.sum(axis=1, keepdims=True) ** -0.3
    others = scaled[:, 1:]
    ridge = np.linalg.solve(others.T @ others + neighbours._HEAD_PENALTY * np.eye(39), others.T @ scaled[:, 0])
    assert weights[:, 0] == pytest.approx([0, *(ridge * scales[1:])], abs=1e-4)
