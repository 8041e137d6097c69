"""Sparse algebra against dense versions."""

import numpy as np
import pytest
from helpers.matrices import dense, random_matrix, sparse_of

from tastebridge.core import Context
from tastebridge.plugins.methods.shared import embedding, pairs, products
from tastebridge.plugins.methods.shared.pruned_product import pruned_product

LEFT, CONTEXT = sparse_of(random_matrix((90, 40), 0.3)), Context()
RIGHT = sparse_of(random_matrix((40, 70), 0.3, seed=1))
PRODUCT = dense(LEFT) @ dense(RIGHT)


def test_products():
    assert products.times_dense(LEFT, dense(RIGHT), CONTEXT) == pytest.approx(PRODUCT, rel=1e-5)
    assert products.dense_product(LEFT, RIGHT, CONTEXT) == pytest.approx(PRODUCT, rel=1e-5)


@pytest.mark.parametrize("dislikes", [False, True])
def test_neighbour_sums_of_pairs_in_any_order(dislikes):
    history, generator = LEFT.with_values(LEFT.values - np.median(LEFT.values) - 0.01), np.random.default_rng(0)
    users, items = generator.integers(90, size=500), generator.integers(70, size=500)
    counted = np.maximum(dense(history) * (-1 if dislikes else 1), 0)
    expected = counted @ dense(RIGHT) / np.sqrt(counted.sum(axis=1, keepdims=True) + 1e-30)
    found = pairs.score_pairs(
        lambda asked: pairs.neighbour_sums(history, RIGHT, asked, 0.5, dislikes=dislikes), users, items, CONTEXT
    )
    assert found == pytest.approx(expected[users, items], rel=1e-4)


@pytest.mark.parametrize("width", [5, 16, 37])
def test_cosines_of_histories_and_items(width):
    vectors = np.random.default_rng(0).normal(size=(30, width)).astype(np.float32)
    sums = dense(LEFT)[:, 10:] @ vectors

    def score(asked):
        return pairs.dot_products(pairs.mean_directions(LEFT, asked.users, vectors, 10)[0], vectors, asked)

    found = pairs.score_rows(score, np.arange(90), 30, CONTEXT)
    assert found == pytest.approx(embedding.unit_rows(sums) @ vectors.T, abs=1e-4)


def test_a_pruned_product_keeps_the_largest_entries():
    kept = dense(pruned_product(LEFT, RIGHT, 5, CONTEXT))
    assert ((kept > 0).sum(axis=1) == 5).all()
    assert kept[kept > 0] == pytest.approx(PRODUCT[kept > 0], rel=1e-5)
    assert (np.where(kept > 0, kept, np.inf).min(axis=1) > 0.93 * np.sort(PRODUCT)[:, -5]).all()


@pytest.mark.parametrize("rank", [3, 64])
def test_an_embedding_has_the_leading_singular_values(rank):
    found, edges = embedding.embed(LEFT, LEFT.transposed(), rank, 0.5, CONTEXT), dense(LEFT)
    scaled = edges * found.scales / np.sqrt(edges.sum(axis=1, keepdims=True))
    assert found.strengths[:3] == pytest.approx(np.linalg.svd(scaled)[1][:3] ** 2, rel=0.01)
    assert np.square(scaled @ found.vectors).sum(axis=0) == pytest.approx(found.strengths, abs=1e-4)
