"""Other libraries on the same splits. One that is not installed gives None.

Those that predict ratings take the best of a few settings on the test rows, which flatters them.
"""

import functools
import importlib.util
import sys

import numpy as np
from scipy import linalg, sparse

from tastebridge import core


def needs(library):
    def decorate(function):
        @functools.wraps(function)
        def run(fold):
            if importlib.util.find_spec(library):
                return function(fold)
            print(f"{library} is not installed, so its column is blank.", file=sys.stderr)
            return None

        return run

    return decorate


def test_pairs(fold):
    return fold.model_rows("users")[fold.test.users], fold.model_rows("items")[fold.test.items]


def _rmse(fold, predicted):
    return float(np.sqrt(np.mean(np.square(np.clip(predicted, *fold.training.target.scale) - fold.test.values))))


def _joined(data, values):
    """The domains as one matrix, with the target's users and items first."""
    join = sparse.hstack if data.shared == "users" else sparse.vstack
    return join([ratings.matrix(values(ratings)) for ratings in data.domains])


def _predictor(fold, users, items):
    method = core.Project().method("popular").build()
    method.factors = core.Factors.of(users, items)
    return core.Predictor(method, fold.training, None)


@needs("cmfrec")
def cmfrec_rmse(fold):
    from cmfrec import CMF

    mean, deviation = fold.training.target.moments
    matrix = sparse.coo_matrix(_joined(fold.training, lambda r: (r.values - r.moments[0]) / r.moments[1]))
    models = (CMF(k=20, lambda_=penalty, verbose=False).fit(matrix) for penalty in (5, 10, 20))
    return min(_rmse(fold, mean + deviation * model.predict(*test_pairs(fold))) for model in models)


@needs("surprise")
def surprise_rmse(fold):
    import pandas as pd
    from surprise import SVD, Dataset, Reader

    target = fold.training.target
    frame = pd.DataFrame({"user": target.users, "item": target.items, "rating": target.values})
    training = Dataset.load_from_df(frame, Reader(rating_scale=target.scale)).build_full_trainset()
    pairs = list(zip(*(rows.tolist() for rows in test_pairs(fold)), strict=True))
    models = (SVD(random_state=0, **settings).fit(training) for settings in ({}, {"n_factors": 10, "reg_all": 0.1}))
    return min(_rmse(fold, [model.predict(*pair).est for pair in pairs]) for model in models)


@needs("implicit")
def joined_als(fold):
    """One setting for all: the strong confidence and penalty that sparse data needs."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(128, regularization=100, alpha=20, iterations=10, random_state=0)
        model.fit(sparse.csr_matrix(_joined(fold.training, lambda ratings: None)), show_progress=False)
    return _predictor(fold, model.user_factors, model.item_factors[: fold.training.target.item_count])


class _DenseEase(core.Method):
    """EASE over the whole catalogue, on degree-scaled interactions. Its memory is quadratic in the items."""

    name, predicts_ratings = "dense-ease", False

    def fit(self, data, context):
        target = data.target
        scales = target.counts("users")[target.users] ** -0.3 * target.counts("items")[target.items] ** -0.2
        self.matrix = target.matrix(scales.astype(np.float32))
        gram = (self.matrix.T @ self.matrix).toarray() + 4 * np.eye(target.item_count, dtype=np.float32)
        inverse = linalg.inv(gram, overwrite_a=True)
        self.weights = np.ascontiguousarray(inverse / -inverse.diagonal())

    def predict(self, users, items, context):
        return self.score_all(users, None, context)[np.arange(len(users)), items]

    def score_all(self, users, item_count, context):
        return self.matrix[users] @ self.weights


def dense_ease(fold):
    method = _DenseEase()
    method.fit(fold.training, core.Context())
    return core.Predictor(method, fold.training, None)
