"""The algebra under `graph`, `joint` and `auto`, against dense versions."""

import numpy as np
import pytest
from helpers.matrices import dense, random_matrix, ratings_of, slopes

from tastebridge.core import Context
from tastebridge.plugins.methods.parts import chain, contests, embedding, evidence, pruning, sparse

LEFT, RIGHT = ratings_of(random_matrix((90, 40), 0.3)), ratings_of(random_matrix((40, 70), 0.3, seed=1))
PRODUCT, CONTEXT = dense(LEFT) @ dense(RIGHT), Context()


def test_products():
    wanted = ratings_of(random_matrix(PRODUCT.shape, 0.1, seed=2))
    assert sparse.times(LEFT, dense(RIGHT), CONTEXT) == pytest.approx(PRODUCT, rel=1e-5)
    assert sparse.product_rows(LEFT, RIGHT, CONTEXT) == pytest.approx(PRODUCT, rel=1e-5)
    assert sparse.product_entries(LEFT, RIGHT, wanted) == pytest.approx(PRODUCT[wanted.users, wanted.items], rel=1e-5)


def test_a_pruned_product_keeps_the_largest_entries():
    kept = dense(pruning.pruned_product(LEFT, RIGHT, 5, CONTEXT))
    assert ((kept > 0).sum(axis=1) == 5).all()
    assert kept[kept > 0] == pytest.approx(PRODUCT[kept > 0], rel=1e-5)
    assert (np.where(kept > 0, kept, np.inf).min(axis=1) > 0.93 * np.sort(PRODUCT)[:, -5]).all()


def test_one_step_is_a_random_walk():
    edges = dense(LEFT)
    walk = (edges / edges.sum(axis=0)).T @ (edges / edges.sum(axis=1, keepdims=True))
    assert dense(evidence.one_step(LEFT, LEFT.by("items"), 30, 40, CONTEXT)) == pytest.approx(walk[:, :30], rel=1e-4)


def test_the_head_regression_is_ridge_regression_on_the_other_items():
    edges, weights = dense(LEFT), dense(evidence.head_regression(LEFT, 40, CONTEXT))
    scales = edges.sum(axis=0) ** -0.2
    scaled = edges * scales * edges.sum(axis=1, keepdims=True) ** -0.3
    others = scaled[:, 1:]
    ridge = np.linalg.solve(others.T @ others + evidence._HEAD_PENALTY * np.eye(39), others.T @ scaled[:, 0])
    assert weights[:, 0] == pytest.approx([0, *(ridge * scales[1:])], abs=1e-4)


@pytest.mark.parametrize("rank", [3, 64])
def test_an_embedding_has_the_leading_singular_values(rank):
    found, edges = embedding.embed(LEFT, LEFT.by("items"), rank, 0.5, CONTEXT), dense(LEFT)
    scaled = edges * found.scales / np.sqrt(edges.sum(axis=1, keepdims=True))
    assert found.strengths[:3] == pytest.approx(np.linalg.svd(scaled)[1][:3] ** 2, rel=0.01)
    assert np.square(scaled @ found.vectors).sum(axis=0) == pytest.approx(found.strengths, abs=1e-4)


def test_the_contests_gradient_matches_finite_differences():
    generator = np.random.default_rng(0)
    contest = contests.Contests(*(generator.random(shape) for shape in ((5, 7, 3), (5, 7), (5, 3), 5)))
    point = generator.normal(size=3)
    assert contest.slopes(point)[0] == pytest.approx(
        slopes(lambda: contest.losses(point)[0].sum(), point, 1e-2), abs=1e-3
    )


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
