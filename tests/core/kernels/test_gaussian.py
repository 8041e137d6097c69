import numpy as np
import pytest
from helpers.matrices import random_matrix, sparse_of

from tastebridge.core import Context
from tastebridge.core.kernels import row_posteriors


def reference(matrix, row, partners, prior, precision, weights):
    seen = ~np.isnan(matrix[row])
    inputs = np.column_stack([partners[seen, :-1], np.ones(seen.sum())])
    outputs, weighted = matrix[row, seen] - partners[seen, -1], inputs.T * weights[seen]
    covariance = np.linalg.inv(precision + weighted @ inputs)
    return covariance @ (precision @ prior + weighted @ outputs), covariance, inputs, outputs, weights[seen]


@pytest.mark.parametrize("size", [1, 15, 16, 40])
def test_means_and_errors_match_plain_algebra(size):
    generator, matrix = np.random.default_rng(size), random_matrix((19, 200), 0.5)
    matrix[3] = np.nan
    partners, priors, weights = (
        generator.normal(size=(200, size)),
        generator.normal(size=(19, size)),
        generator.random(200),
    )
    precision = np.eye(size) + 0.3
    found = row_posteriors(
        sparse_of(matrix), partners, priors, precision, Context(), row_weights=2, column_weights=weights
    )
    for row in range(19):
        mean, _, inputs, outputs, used = reference(matrix, row, partners, priors[row], precision, 2 * weights)
        assert found.means[row] == pytest.approx(mean, abs=2e-4)
        assert found.squares[row] == pytest.approx(used / 2 @ (outputs - inputs @ mean) ** 2, rel=1e-3)


def test_samples_have_the_posterior_covariance():
    generator, matrix = np.random.default_rng(0), random_matrix((1, 12), 0.5)
    partners, precision = generator.normal(size=(12, 3)), np.eye(3) + 0.5
    draws = np.eye(3, dtype=np.float32)
    found = row_posteriors(
        sparse_of(matrix), partners, np.zeros(3), precision, Context(), rows=np.zeros(3, int), draws=draws
    )
    root = found.samples - found.means
    assert root.T @ root == pytest.approx(
        reference(matrix, 0, partners, np.zeros(3), precision, np.ones(12))[1], abs=1e-5
    )
