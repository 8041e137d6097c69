import numpy as np
import pytest

from tastebridge.core import Context, Factors, Ratings
from tastebridge.core.scoring.top_n import EMPTY, TopLists


def brute_force(scores, rated, allowed, n):
    lists = []
    for row, seen in zip(scores, rated, strict=True):
        best = sorted(np.flatnonzero(allowed & ~seen), key=lambda item: (-row[item], item))[:n]
        lists.append(best + [EMPTY] * (n - len(best)))
    return lists


@pytest.mark.parametrize("seed", range(25))
def test_both_ways_of_filling_equal_brute_force(seed):
    generator = np.random.default_rng(seed)
    users, items, width = (generator.choice(sizes) for sizes in ([1, 7, 130], [1, 15, 16, 129, 700], [0, 1, 5, 17]))
    # Small whole numbers make every sum exact, and many of them equal. Long item vectors let tiles be skipped.
    user_vectors = generator.integers(-2, 3, (users, width + 1))
    item_vectors = generator.integers(-2, 3, (items, width + 1)) * generator.choice([1, 1, 1, 8], (items, 1))
    scores = user_vectors[:, :-1] @ item_vectors[:, :-1].T + user_vectors[:, -1:] + item_vectors[:, -1] + 3
    rated = generator.random((users, items)) < generator.choice([0, 0.3, 1], (users, 1))
    allowed, n = generator.random(items) < generator.choice([0.1, 0.9, 1]), int(generator.choice([1, 10, 200]))
    asked = generator.integers(users, size=users + 2).astype(np.int32)
    expected = brute_force(scores[asked], rated[asked], allowed, n)

    by_factors, by_scores = (
        TopLists(asked, n, Ratings.from_rows(*rated.nonzero(), rated.shape), allowed) for _ in "ab"
    )
    by_factors.fill_from_factors(Factors(user_vectors, item_vectors, 3), Context(threads=2))
    by_scores.fill_from_scores(slice(None), scores[asked])
    for lists in (by_factors, by_scores):
        assert lists.items.tolist() == expected
        filled = lists.items != EMPTY
        assert (lists.scores == np.take_along_axis(scores[asked], lists.items, axis=1))[filled].all()


def test_a_score_that_is_no_number_is_never_listed():
    nothing = Ratings.from_rows(np.zeros(0, int), np.zeros(0, int), (1, 3))
    lists = TopLists(np.zeros(1, np.int32), 3, nothing, np.ones(3, bool))
    lists.fill_from_scores(slice(None), np.array([[1, np.nan, 2]]))
    assert lists.items.tolist() == [[2, 0, EMPTY]]
