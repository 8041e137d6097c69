"""The Gibbs sampler against exact posteriors."""

import numpy as np
import pytest
from helpers.matrices import ratings_of

from tastebridge.core import Context
from tastebridge.plugins.methods.joint import chain

CONTEXT = Context()


def test_a_chain_reaches_the_exact_posterior_over_two_domains():
    """With biases alone, a row's posterior is a 2 x 2 solve. The second row has no ratings in the second domain."""
    nan, covariance = np.nan, np.array([[1, 0.6], [0.6, 0.5]])
    matrices = np.array([[2.0, 1], [2, nan]]), np.array([[-1.0, nan], [nan, nan]])
    rows = chain.Chain([*map(ratings_of, matrices)], np.ones((2, 1), np.float32), 1)
    rows.covariance = covariance
    for _ in range(30):
        rows.update([chain.Partners(np.zeros((2, 1)), np.ones(2))] * 2, CONTEXT)
    for row, (counts, sums) in enumerate([([2, 1], [3, -1]), ([1, 0], [2, 0])]):
        assert rows.means[:, row, 0] == pytest.approx(
            np.linalg.solve(np.linalg.inv(covariance) + np.diag(counts), sums), abs=1e-4
        )
