import numpy as np
import pytest
from helpers.matrices import random_matrix, ratings_of

from tastebridge.core import Context, Dataset, Ratings
from tastebridge.plugins.methods.criteria.user_cf import UserCf


def fitted(matrix, **settings):
    model = UserCf(**settings)
    model.fit(Dataset(ratings_of(matrix)), Context())
    return model


def textbook(matrix, user, item, k):
    """Surprise's KNNWithMeans with its `pearson` similarity, by its documented formulas."""
    means, neighbours = np.nanmean(matrix, axis=1), []
    for other in np.flatnonzero(~np.isnan(matrix[:, item])):
        common = ~np.isnan(matrix[user] + matrix[other])
        if other != user and common.sum() > 1:
            neighbours.append((np.corrcoef(matrix[[user, other]][:, common])[0, 1], matrix[other, item] - means[other]))
    nearest = np.array([pair for pair in sorted(neighbours, reverse=True)[:k] if pair[0] > 0]).reshape(-1, 2)
    return means[user] + (nearest[:, 0] @ nearest[:, 1] / nearest[:, 0].sum() if len(nearest) else 0)


def predicted(model, user, item):
    return model.predict(np.array([user]), np.array([item]), Context())[0]


@pytest.mark.parametrize("k", [1, 4, 100])
def test_the_plain_form_is_the_textbook_one(k):
    matrix = random_matrix((30, 25), 0.7)
    users, items = (rows[::-5] for rows in np.nonzero(np.isnan(matrix)))
    expected = [textbook(matrix, *pair, k) for pair in zip(users, items, strict=True)]
    assert fitted(matrix, plain=True, neighbours=k).predict(users, items, Context()) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize(("plain", "tolerance"), [(True, 1e-3), (False, 0.03)])
def test_leave_one_out_equals_training_without_that_rating(plain, tolerance):
    generator = np.random.default_rng(0)
    matrix = random_matrix((30, 25), 0.7) + generator.normal(size=(30, 1)) + generator.normal(size=25)
    found, ratings = fitted(matrix, plain=plain).leave_one_out(Context())[:, 0], ratings_of(matrix)
    for row in range(0, len(ratings), 23):
        user, item, without = ratings.users[row], ratings.items[row], matrix.copy()
        without[user, item] = np.nan
        assert found[row] == pytest.approx(predicted(fitted(without, plain=plain), user, item), abs=tolerance)


def test_columns_with_blanks_get_what_each_would_alone():
    first = random_matrix((30, 25), 0.7)
    second, ratings, model = first * 0 + random_matrix((30, 25), 0.8, seed=1), ratings_of(first), UserCf()
    model.fit_columns(
        Dataset(ratings),
        np.column_stack([matrix[ratings.users, ratings.items] for matrix in (first, second)]).astype(np.float32),
        Context(),
    )
    pairs = (*np.nonzero(np.isnan(first)), Context())
    alone = np.column_stack([fitted(matrix).predict(*pairs) for matrix in (first, second)])
    assert model.predict_columns(*pairs) == pytest.approx(alone, abs=1e-4)


def test_one_common_item_or_one_value_throughout_makes_no_neighbour():
    nan = np.nan
    matrix = np.array([[5, 1, nan, nan], [5, nan, 1, 5], [3, 3, 3, 3]])
    assert predicted(fitted(matrix, plain=True), 0, 3) == 3


def test_150_000_users_need_no_square_matrix():
    generator, users = np.random.default_rng(0), np.arange(300_000) // 2
    ratings = Ratings.from_rows(
        users, generator.integers(5000, size=len(users)), (150_000, 5000), generator.integers(1, 6, len(users))
    )
    model = UserCf()
    model.fit(Dataset(ratings), Context())
    assert np.abs(model.leave_one_out(Context()) - 3).max() < 1


def test_a_folded_in_user_gets_what_training_with_them_gives():
    matrix = random_matrix((30, 25), 0.7)
    items = np.flatnonzero(np.isnan(matrix[-1]))
    folded = fitted(matrix[:-1], plain=True).fold_in(Dataset(ratings_of(matrix[-1:])), "users", Context())
    expected = [textbook(matrix, 29, item, 30) for item in items]
    assert folded.predict(items * 0, items, Context()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("plain", [True, False])
def test_a_folded_in_copy_of_an_item_gets_that_items_predictions(plain):
    matrix = random_matrix((30, 25), 0.7)
    model, users = fitted(matrix, plain=plain), np.flatnonzero(np.isnan(matrix[:, 3]))
    folded = model.fold_in(Dataset(ratings_of(matrix[:, 2:4])), "items", Context())
    assert folded.predict(users, users * 0 + 1, Context()) == pytest.approx(
        model.predict(users, users * 0 + 3, Context()), abs=0.01
    )
