"""Components from outside, with only the public API, get what the built-in ones do."""

import numpy as np
import pytest

from tastebridge.core import (
    Context,
    Dataset,
    Factors,
    LatentModel,
    Method,
    TastebridgeError,
    UnsupportedError,
    check_component,
)
from tastebridge.core.base.catalog import builtin_catalog
from tastebridge.core.base.config import validate
from tastebridge.core.testing.samples import first_rows, sample_datasets

DATA = sample_datasets()["shared users"]


class RowMeans(LatentModel):
    name = "row-means"
    predicts_ratings = True

    def fit(self, ratings, context):
        mean = ratings.rated.mean()
        biases = [
            np.bincount(ratings.rows_of(side), ratings.rated - mean, count) / (ratings.counts(side) + 1)
            for side, count in zip(("users", "items"), ratings.shape, strict=True)
        ]
        self.factors = Factors.of_biases(*biases, mean)


class RowMeansNear(RowMeans):
    def fit_near(self, ratings, side, priors, held, pull, context):
        self.fit(ratings, context)
        vectors = self.factors.vectors(side)
        share = np.where(ratings.counts(side) > 0, pull, 1) * held
        self.factors = self.factors.with_vectors(side, vectors + share[:, None] * (priors - vectors))


class UserMeans(Method):
    """Each user's mean of each column. It counts its fits."""

    name = "user-means"
    per_user = ("sums", "counts")
    fits = 0

    def fit(self, data, context):
        self.fit_columns(data, data.target.rated[:, None], context)

    def fit_columns(self, data, columns, context):
        type(self).fits += 1
        self.users, self.columns = data.target.users, columns.copy()
        self.sums, self.counts = np.zeros((2, data.target.user_count, columns.shape[1]))
        np.add.at(self.sums, self.users, np.nan_to_num(columns))
        np.add.at(self.counts, self.users, ~np.isnan(columns))

    def predict(self, users, items, context):
        return self.predict_columns(users, items, context)[:, 0]

    def predict_columns(self, users, items, context):
        return self.sums[users] / np.where(self.counts > 0, self.counts, np.nan)[users]

    def fold_in_columns(self, history, columns, side, context):
        if side == "items":
            raise UnsupportedError("new users only")
        folded = self.copy_with()
        folded.fit_columns(history, columns, context)
        return folded


class UserMeansLeavingOut(UserMeans):
    def leave_one_out(self, context):
        others = self.counts[self.users] - ~np.isnan(self.columns)
        return (self.sums[self.users] - np.nan_to_num(self.columns)) / np.where(others > 0, others, np.nan)


def fitted(name, outsider, **settings):
    catalog = builtin_catalog().copy(outsider)
    kind = catalog.find("method", name)
    method = kind(validate(kind.config_class(), settings, catalog=catalog))
    method.check(DATA)
    method.fit(DATA, Context())
    return method


@pytest.mark.parametrize("name", ["cst", "lfm"])
def test_any_latent_model_that_takes_a_prior_transfers(name):
    method, cold = fitted(name, RowMeansNear, latent_model="row-means"), ~DATA.in_target
    source = RowMeans()
    source.fit(DATA.sources[0], Context())
    assert abs(np.corrcoef(method.factors.users[cold, 0], source.factors.users[cold, 0])[0, 1]) > 0.999
    with pytest.raises(TastebridgeError, match="it has no fit_near"):
        fitted(name, RowMeans, latent_model="row-means")


@pytest.mark.parametrize(("predictor", "fits"), [(UserMeansLeavingOut, 1), (UserMeans, 1 + 3)])
def test_any_method_that_fits_columns_is_trained_once_for_all_criteria(predictor, fits):
    predictor.fits = 0
    aggregator = {"name": "exact", "mode": "wrapper"}
    method = fitted("multi-criteria", predictor, predictor="user-means", aggregator=aggregator, folds=3)
    assert predictor.fits == fits
    expected = [np.nanmean(column[DATA.target.users == 20]) for column in DATA.target.criteria.values()]
    newcomer = method.fold_in(Dataset(first_rows(DATA.target, 1, 20)), "users", Context())
    for asked, user in ((method, 20), (newcomer, 0)):
        assert asked.criterion_ratings(np.array([user]), np.array([0]), Context())[0][0] == pytest.approx(expected)


@pytest.mark.parametrize("component", [RowMeansNear, UserMeans, UserMeansLeavingOut])
def test_sound_optional_members_pass_the_checks(component):
    check_component(component)


@pytest.mark.parametrize(
    ("base", "member", "faulty", "message"),
    [
        (RowMeansNear, "fit_near", lambda self, ratings, *rest: self.fit(ratings, rest[-1]), "away from their priors"),
        (UserMeans, "leave_one_out", lambda self, context: self.columns[:, 0], "leave_one_out has shape"),
    ],
)
def test_faulty_optional_members_fail_them(base, member, faulty, message):
    with pytest.raises(AssertionError, match=message):
        check_component(type("Faulty", (base,), {member: faulty}))
