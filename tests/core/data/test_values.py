"""What is made of a column of ratings with odd values in it, and of counts."""

import numpy as np
import pytest

from tastebridge.core.data.values import dislike_threshold, far_values, look_like_counts

GENERATOR = np.random.default_rng(0)


def drawn(shares, count=5000):
    return GENERATOR.choice(list(shares), count, p=np.divide(list(shares.values()), sum(shares.values()))).astype("f")


STARS = drawn({1: 2, 2: 5, 3: 20, 4: 40, 5: 33})
COUNTS = {
    "plays": np.ceil(GENERATOR.lognormal(5, 1.5, 5000)),
    "purchases": GENERATOR.geometric(0.6, 5000),
    "hours": GENERATOR.exponential(3, 5000),
    "three grades": drawn({1: 45, 2: 33, 3: 22}),
    "more purchases than carts": drawn({1: 85, 2: 5, 3: 10}),
    "two grades": drawn({1: 70, 2: 30}),
    "weighted events": drawn({1: 90, 3: 7, 10: 3}),
}
RATINGS = {
    "stars": STARS,
    "even": drawn(dict.fromkeys(range(1, 6), 1), 200),
    "love or hate": drawn({1: 45, 2: 10, 3: 8, 4: 12, 5: 25}),
    "mostly thumbs down": drawn({0: 70, 1: 30}),
    "either side of zero": GENERATOR.uniform(-10, 10, 5000),
    "in fives, mostly nought": drawn({-10: 1, -5: 2, 0: 94, 5: 2, 10: 1}),
    "out of a hundred": GENERATOR.normal(65, 15, 5000).clip(0, 100).round(),
    "a rare lowest mark": np.append(drawn({4: 1, 5: 9}), 1),
}


@pytest.mark.parametrize("kind", COUNTS)
def test_counts_have_no_dislikes_and_may_be_any_size(kind):
    values = np.append(COUNTS[kind], 1e6)
    assert look_like_counts(values)
    assert dislike_threshold(values) == -np.inf
    assert not far_values(values).any()


@pytest.mark.parametrize("kind", RATINGS)
def test_ratings_are_not_taken_for_counts_or_slips(kind):
    assert not look_like_counts(RATINGS[kind])
    assert not far_values(RATINGS[kind]).any()


@pytest.mark.parametrize("count", [40, 5000])
@pytest.mark.parametrize("odd", [-1, 0, 6, 9])
def test_one_odd_value_leaves_the_dislikes_as_they_were(odd, count):
    assert dislike_threshold(np.append(STARS[:count], odd)) == dislike_threshold(STARS[:count]) == pytest.approx(2.8)


def test_a_declared_scale_decides_and_four_of_five_is_never_a_dislike():
    assert dislike_threshold(COUNTS["three grades"], (1, 3)) == pytest.approx(1.9)
    assert dislike_threshold(drawn({4: 1, 5: 2})) < 4


@pytest.mark.parametrize("odd", [[10], [-9], [1e9], [99] * 300, [10, 35, 45, 55, -99]])
def test_far_values_are_found(odd):
    assert np.array_equal(np.flatnonzero(far_values(np.append(odd, STARS))), np.arange(len(odd)))
