"""The kernels that propose candidates, against plain dense versions."""

import numpy as np
import pytest

from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.auto.proposals import NONE, Offer, TwoProducts
from tastebridge.plugins.methods.shared.compact import Neighbours
from tastebridge.plugins.methods.shared.pairs import Pairs, neighbour_sums

USERS = np.arange(12, dtype=np.int32)


def sparse(generator, shape, each, ties=False):
    """A row has `each` distinct columns, but the first has none."""
    columns = [generator.choice(shape[1], min(each, shape[1]), replace=False) for _ in range(shape[0] - 1)]
    rows, columns = np.arange(1, shape[0]).repeat(len(columns[0])), np.sort(columns).ravel()
    return SparseMatrix.of_entries(rows, columns, np.ones(len(rows)) if ties else generator.random(len(rows)), shape)


def setting(width, ties=False):
    generator = np.random.default_rng(width)
    history, allowed = sparse(generator, (12, width), 8, ties), generator.random(width) < 0.8
    matrices = [Neighbours.of(sparse(generator, (width, width), 60, ties)) for _ in range(2)]
    is_open = allowed & (history.to_scipy().toarray() == 0)
    return history, matrices, Offer.of(USERS, history, allowed), is_open


def assert_best(found, scores, is_open, keep):
    for items, own, may in zip(found, scores, is_open, strict=True):
        items, wanted = items[items != NONE], np.sort(own[may])[::-1][:keep]
        assert may[items].all() and len(set(items)) == len(items)
        assert np.sort(own[items])[::-1] == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(("width", "keep"), [(37, 100), (1001, 1), (1001, 100), (5003, 30), (5003, 1000)])
def test_the_best_of_a_product(width, keep, ties):
    history, (matrix, _), offer, is_open = setting(width, ties)
    product = (history.to_scipy() @ matrix.unpacked().to_scipy()).toarray()
    for _ in range(2):  # The working space must be left clean.
        assert_best(offer.best_of_product(history, matrix, keep), product, is_open & (product > 0), keep)


@pytest.mark.parametrize("keep", [1, 80, 2000])
def test_the_best_of_scores_of_some_items(keep):
    _, _, offer, is_open = setting(5003)
    items, places = np.arange(1, 5003, 3, dtype=np.int32), np.full(5003, NONE, np.int32)
    places[items] = np.arange(len(items))
    scores = np.random.default_rng(0).normal(-3, 2, (12, 5003)).astype(np.float32)
    found = offer.best_of_scores(np.ascontiguousarray(scores[:, items]), items, places, keep)
    assert_best(found, scores, is_open & (places != NONE), keep)


@pytest.mark.parametrize("odd", [-np.inf, np.nan])
def test_items_without_a_score_are_passed_over_and_leave_no_trace(odd):
    history, (matrix, _), offer, _ = setting(1001)
    before, items = offer.best_of_product(history, matrix, 20), np.arange(1001, dtype=np.int32)
    scores = np.random.default_rng(0).random((12, 1001), np.float32)
    scores[:, 1::2] = odd
    found = offer.best_of_scores(scores, items, items, 5)
    assert (found != NONE).all()
    assert (found % 2 == 0).all()
    assert (offer.best_of_product(history, matrix, 20) == before).all()


def test_the_first_of_each_users_order():
    _, _, offer, is_open = setting(37)
    orders = np.array([np.arange(37), np.arange(37)[::-1]], np.int32)
    for user, found in enumerate(offer.first_of_orders(orders, USERS % 2, 5)):
        assert found.tolist() == [item for item in orders[user % 2] if is_open[user, item]][:5]


@pytest.mark.parametrize("repeats", [False, True])
def test_a_union_has_each_proposal_once_and_the_products_sums(repeats):
    history, matrices, offer, is_open = setting(1001)
    given = np.tile(np.array([5, 5, NONE, 1000], np.int32), (12, 1))
    met = Events(history.starts, history.columns, 1001)
    pairs = offer.union(given, met, repeats, TwoProducts(history, *matrices, 20))
    proposed = np.hstack([given, *(offer.best_of_product(history, matrix, 20) for matrix in matrices)])
    for user, items in enumerate(np.split(pairs.items, pairs.starts[1:-1])):
        had = history.take_rows(USERS[[user]]).columns
        wanted = {item for item in proposed[user] if item != NONE and is_open[user, item]}
        assert sorted(items) == sorted(wanted | {item for item in had if repeats and offer.allowed[item]})
    again = Pairs(pairs.users, pairs.starts, pairs.items)
    for matrix in matrices:
        assert (history, matrix) in pairs.known_sums
        assert (neighbour_sums(history, matrix, pairs, 0.5) == neighbour_sums(history, matrix, again, 0.5)).all()
