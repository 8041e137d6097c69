"""Sparse algebra against dense versions."""

import numpy as np
import pytest
from helpers.matrices import dense, random_matrix, sparse_of

from tastebridge.core import Context
from tastebridge.core.kernels import SparseMatrix
from tastebridge.plugins.methods.shared import embedding, pairs, products
from tastebridge.plugins.methods.shared.compact import Neighbours, Vectors
from tastebridge.plugins.methods.shared.inverse import invert
from tastebridge.plugins.methods.shared.pruned_product import fewer_in_the_tail, pruned_product
from tastebridge.plugins.methods.shared.transitions import transitions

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
        lambda asked: pairs.neighbour_sums(history, Neighbours.of(RIGHT), asked, 0.5, dislikes=dislikes),
        users,
        items,
        CONTEXT,
    )
    assert found == pytest.approx(expected[users, items], rel=1e-4)


@pytest.mark.parametrize("width", [5, 16, 37])
@pytest.mark.parametrize("kind", [Vectors.exact, Vectors.rounded])
def test_cosines_of_histories_and_items(width, kind):
    stored = kind(np.random.default_rng(0).normal(size=(30, width)))
    vectors = stored[:]
    sums = dense(LEFT)[:, 10:] @ vectors

    def score(asked):
        return pairs.dot_products(pairs.mean_directions(LEFT, asked.users, stored, 10)[0], stored, asked)

    found = pairs.score_rows(score, np.arange(90), 30, CONTEXT)
    assert found == pytest.approx(embedding.unit_rows(sums) @ vectors.T, abs=1e-4)


def test_a_pruned_product_keeps_the_largest_entries():
    kept = dense(pruned_product(LEFT, RIGHT, 5, CONTEXT))
    assert ((kept > 0).sum(axis=1) == 5).all()
    assert kept[kept > 0] == pytest.approx(PRODUCT[kept > 0], rel=1e-5)
    assert (np.where(kept > 0, kept, np.inf).min(axis=1) > 0.93 * np.sort(PRODUCT)[:, -5]).all()


def test_only_a_large_catalogues_rare_items_keep_fewer_neighbours():
    assert set(fewer_in_the_tail(200, np.arange(1000.0))) == {200}
    keep = fewer_in_the_tail(200, np.arange(80_000.0))
    assert (keep[0], keep[-1], np.count_nonzero(keep == 200)) == (50, 200, 49_999)
    assert pruned_product(LEFT, RIGHT, np.arange(90) % 3 + 1, CONTEXT).lengths.tolist() == [1, 2, 3] * 30


def test_rounded_vectors_keep_their_cosines_and_lengths():
    exact = embedding.unit_rows(np.random.default_rng(0).normal(size=(200, 96)).astype(np.float32))
    exact[0] = 0
    rounded = Vectors.rounded(exact)
    assert np.abs(rounded[:] @ rounded[:].T - exact @ exact.T).max() < 0.005 and not rounded[:1].any()
    assert rounded.lengths(16) == pytest.approx(np.linalg.norm(exact[:, :16], axis=1), abs=0.005)


@pytest.mark.parametrize("width", [1, 70, 1 << 19])
def test_packed_neighbours_keep_columns_signs_and_nearly_their_values(width):
    generator = np.random.default_rng(0)
    values = (generator.normal(size=500) * 10.0 ** generator.integers(-9, 1, 500)).astype(np.float32)
    matrix = SparseMatrix.of_entries(
        generator.integers(20, size=500), generator.integers(width, size=500), values, (21, width)
    )
    found = Neighbours.of(matrix).unpacked()
    assert (found.columns == matrix.columns).all() and (np.sign(found.values) == np.sign(matrix.values)).all()
    assert found.values == pytest.approx(matrix.values, abs=float(np.abs(values).max()) * max(width / 2**29, 1e-6))


def test_a_large_embedding_from_a_sample_has_the_planted_directions(monkeypatch):
    generator = np.random.default_rng(0)
    users = np.arange(3000).repeat(10)
    items = generator.integers(50, size=len(users)) * 4 + users % 4
    matrix = SparseMatrix.of_entries(users, items, np.ones(len(users)), (3000, 200))
    wanted = embedding.embed(matrix, matrix.transposed(), 4, 0.5, CONTEXT)
    for name, value in {"_LARGE": 100, "_SAMPLED_ITEMS": 80, "_SAMPLED_ENTRIES": 4000}.items():
        monkeypatch.setattr(embedding, name, value)
    found = embedding.embed(matrix, matrix.transposed(), 4, 0.5, CONTEXT)
    assert np.linalg.svd(found.vectors.T @ wanted.vectors)[1] == pytest.approx(np.ones(4), abs=0.002)


@pytest.mark.parametrize("rank", [3, 64])
def test_an_embedding_has_the_leading_singular_values(rank):
    found, edges = embedding.embed(LEFT, LEFT.transposed(), rank, 0.5, CONTEXT), dense(LEFT)
    scaled = edges * found.scales / np.sqrt(edges.sum(axis=1, keepdims=True))
    assert found.strengths[:3] == pytest.approx(np.linalg.svd(scaled)[1][:3] ** 2, rel=0.01)
    assert np.square(scaled @ found.vectors).sum(axis=0) == pytest.approx(found.strengths, abs=1e-4)


@pytest.mark.parametrize("size", [3, 193, 700])
def test_an_inverse_by_blocks_is_the_inverse(size):
    rows = np.random.default_rng(0).random((2 * size, size))
    matrix = rows.T @ rows + 6 * np.eye(size)
    invert(found := matrix.astype(np.float32), CONTEXT)
    assert found == pytest.approx(np.linalg.inv(matrix), abs=1e-3 * np.linalg.inv(matrix).max())


def test_transitions_match_a_plain_count():
    generator = np.random.default_rng(0)
    histories = [generator.integers(30, size=length) for length in (0, 1, 25, 3, 12)]
    users, items = np.arange(5).repeat([*map(len, histories)]), np.concatenate(histories)
    sequences, counts = SparseMatrix.of_entries(users, items, np.ones(len(items)), (5, 30)), np.bincount(items) + 1
    following = np.zeros((30, 30))
    for latest_first in histories:
        for place, item in enumerate(latest_first):
            for between, later in enumerate(latest_first[:place][::-1][:8]):
                following[item, later] += 0.6**between
    scales = np.outer(counts**-0.7, counts**-0.3)
    for found, sums in zip(transitions(sequences, 20, CONTEXT), (following, following.T), strict=True):
        assert dense(found) == pytest.approx((sums * scales)[:, :20], rel=1e-5)


def test_an_embedding_from_a_sample_places_a_market_that_the_sample_lacks(monkeypatch):
    """The first 100 items are the popular ones. The rest have other users, in two groups of tastes."""
    generator, users = np.random.default_rng(0), np.arange(2400).repeat(10)
    items = generator.integers(50, size=len(users)) * 2 + users % 2 + 100 * (users >= 2000)
    matrix = SparseMatrix.of_entries(users, items, np.ones(len(users)), (2400, 200))
    for name, value in {"_LARGE": 100, "_SAMPLED_ITEMS": 100}.items():
        monkeypatch.setattr(embedding, name, value)
    vectors = embedding.unit_rows(embedding.embed(matrix, matrix.transposed(), 4, 0.5, CONTEXT).vectors)[100:]
    assert (vectors[::2] @ vectors[::2].T).mean() > 0.9 and abs((vectors[::2] @ vectors[1::2].T).mean()) < 0.2
