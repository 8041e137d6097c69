import numpy as np
import pytest

from tastebridge.core import Ratings
from tastebridge.core.scoring import fit_biases


def planted(user_spread, item_spread=0.5, shape=(300, 80)):
    generator = np.random.default_rng(0)
    truth = generator.normal(0, user_spread, shape[0]), generator.normal(0, item_spread, shape[1])
    users, items = np.nonzero(generator.random(shape) < 0.2)
    values = 3 + truth[0][users] + truth[1][items] + generator.normal(0, 1, len(users))
    return Ratings.from_rows(users, items, shape, values), truth


def test_biases_equal_ridge_regression_at_their_shrinkage():
    ratings, _ = planted(0.5)
    biases = fit_biases(ratings)
    design = np.hstack([np.eye(ratings.user_count)[ratings.users], np.eye(ratings.item_count)[ratings.items]])
    penalties = np.repeat([biases.user_shrinkage, biases.item_shrinkage], ratings.shape)
    exact = np.linalg.solve(design.T @ design + np.diag(penalties), design.T @ (ratings.values - biases.mean))
    np.testing.assert_allclose(np.concatenate([biases.users, biases.items]), exact, atol=0.01)


@pytest.mark.parametrize("spread", [0.25, 1.0])
def test_shrinkage_is_the_planted_ratio_of_noise_to_spread(spread):
    ratings, truth = planted(spread, shape=(3000, 80))
    biases = fit_biases(ratings)
    assert biases.user_shrinkage == pytest.approx(1 / spread**2, rel=0.2)
    assert np.corrcoef(biases.items, truth[1])[0, 1] > 0.95


def test_biases_do_not_depend_on_how_the_users_are_cut_into_jobs(monkeypatch):
    ratings, _ = planted(0.5)
    whole = fit_biases(ratings)
    monkeypatch.setattr("tastebridge.core.scoring.biases._RATINGS_PER_JOB", 100)
    np.testing.assert_allclose(fit_biases(ratings).users, whole.users, atol=1e-5)


def test_the_unknown_and_the_unrated_add_no_bias():
    biases = fit_biases(Ratings.from_rows(np.array([0, 1]), np.array([0, 1]), (3, 3), np.array([1, 5])))
    assert biases.predict(np.array([-1, 2]), np.array([-1, 2])).tolist() == [3, 3]
    assert biases.predict(np.array([0]), np.array([-1])) == pytest.approx(3 + biases.users[0])


def test_a_single_rating_is_its_own_prediction():
    biases = fit_biases(Ratings.from_rows(np.array([0]), np.array([0]), (1, 1), np.array([4])))
    assert biases.predict(np.array([0]), np.array([0])).tolist() == [4]
