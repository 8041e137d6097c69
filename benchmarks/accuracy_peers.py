"""Other libraries on the same splits. One that is not installed gives None.

Their settings are chosen on a validation fold, and the searches are recorded by `name` in timing/searches.json.
"""

import functools
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits
from timing.search import Search

from tastebridge import core

ALS_GRID = {"regularization": (1, 10, 100), "alpha": (1, 5, 25)}
COLD_ALS_GRID = {"factors": (8, 128), "regularization": (30, 100, 300), "alpha": (2, 20)}
"""Cold users need stronger penalties, and on small data few factors."""


def needs(library):
    def decorate(function):
        @functools.wraps(function)
        def run(*arguments, **settings):
            if importlib.util.find_spec(library):
                return function(*arguments, **settings)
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


def _tuned_rmse(name, rmse, grid, fold, validation_fold):
    return rmse(fold, Search(grid).chosen(name, functools.partial(rmse, validation_fold), -1))


@needs("cmfrec")
def cmfrec_rmse(name, fold, validation_fold):
    from cmfrec import CMF

    def rmse(fold, settings):
        mean, deviation = fold.training.target.moments
        matrix = sparse.coo_matrix(_joined(fold.training, lambda r: (r.values - r.moments[0]) / r.moments[1]))
        model = CMF(k=20, verbose=False, nthreads=core.Context().threads, **settings).fit(matrix)
        return _rmse(fold, mean + deviation * model.predict(*test_pairs(fold)))

    return _tuned_rmse(f"{name}: RMSE of cmfrec", rmse, {"lambda_": (2, 5, 10, 20, 40)}, fold, validation_fold)


@needs("surprise")
def surprise_rmse(name, fold, validation_fold):
    import pandas as pd
    from surprise import SVD, Dataset, Reader

    def rmse(fold, settings):
        target = fold.training.target
        frame = pd.DataFrame({"user": target.users, "item": target.items, "rating": target.values})
        training = Dataset.load_from_df(frame, Reader(rating_scale=target.scale)).build_full_trainset()
        model = SVD(random_state=0, **settings).fit(training)
        pairs = zip(*(rows.tolist() for rows in test_pairs(fold)), strict=True)
        return _rmse(fold, [model.predict(*pair).est for pair in pairs])

    grid = {"n_factors": (10, 100), "reg_all": (0.02, 0.1)}
    return _tuned_rmse(f"{name}: RMSE of Surprise", rmse, grid, fold, validation_fold)


class _Als(core.FactorMethod):
    """implicit's ALS with 15 sweeps, on every domain's events. A pair's strength is log2(1 + its count)."""

    name, predicts_ratings, uses_sources = "implicit-als", False, True
    settings = None

    def fit(self, data, context):
        from implicit.cpu.als import AlternatingLeastSquares

        settings = {"factors": 64, "num_threads": context.threads} | self.settings
        with threadpool_limits(1, "blas"):
            self.model = AlternatingLeastSquares(iterations=15, random_state=0, **settings)
            self.model.fit(self._strengths(data), show_progress=False)
        self.factors = core.Factors.of(self.model.user_factors, self.model.item_factors[: data.target.item_count])

    def fold_in(self, history, side, context):
        with threadpool_limits(1, "blas"):
            users = self.model.recalculate_user(np.arange(history.target.user_count), self._strengths(history))
        return self.copy_with(factors=core.Factors.of(users, self.model.item_factors[: history.target.item_count]))

    @staticmethod
    def _strengths(data):
        counts = sparse.csr_matrix(sparse.hstack([each.events.matrix(each.events.quantities) for each in data.domains]))
        counts.sum_duplicates()
        counts.data = np.log2(1 + counts.data)
        return counts


@needs("implicit")
def tuned_als(name, fold, validation_fold, figure_of, grid=ALS_GRID):
    """With the settings that give the best `figure_of(predictor, fold)` on the validation fold."""

    def fitted(fold, settings):
        method = _Als().copy_with(settings=settings)
        method.fit(fold.training, core.Context())
        return core.Predictor(method, fold.training, None)

    def validation_figure(settings):
        return figure_of(fitted(validation_fold, settings), validation_fold)

    return fitted(fold, Search(grid).chosen(f"{name}: NDCG@10 of implicit", validation_figure, 1))


class _Listed(core.Method):
    """Lists that were made elsewhere. An item scores 1 / its rank, or 0 if it is not listed."""

    name, predicts_ratings, uses_sources = "listed", False, True

    def fit(self, data, context):
        raise NotImplementedError

    def predict(self, users, items, context):
        return self.scores[users, items]

    def score_all(self, users, item_count, context):
        return self.scores[users].toarray()


def _sequences(data):
    """(user, item) rows of every domain, by user and time, with the target's items first."""
    domains = [domain.events for domain in data.domains]
    offsets = np.cumsum([0, *(events.item_count for events in domains[:-1])])
    users = np.concatenate([events.users for events in domains])
    items = np.concatenate([events.items + offset for events, offset in zip(domains, offsets, strict=True)])
    return np.column_stack([users, items])[np.lexsort((np.concatenate([events.times for events in domains]), users))]


def sasrec(fold, seconds, length):
    """RecTools' SASRec after `seconds` of training, with lists of this length.

    TASTEBRIDGE_RECTOOLS names the Python of an environment that has `rectools[torch]`.
    """
    if not (python := os.environ.get("TASTEBRIDGE_RECTOOLS")):
        print("TASTEBRIDGE_RECTOOLS is not set, so SASRec's column is blank.", file=sys.stderr)
        return None
    data = fold.training
    with tempfile.TemporaryDirectory() as folder:
        task, answer = Path(folder, "task.npz"), Path(folder, "lists.npz")
        sequences = {"training": _sequences(data), "history": _sequences(fold.history or data)}
        sizes = {"length": length, "item_count": data.target.item_count, "threads": core.Context().threads}
        np.savez(task, users=np.unique(test_pairs(fold)[0]), seconds=seconds, **sequences, **sizes)
        subprocess.run([python, Path(__file__).with_name("accuracy_sasrec.py"), task, answer], check=True)
        lists = dict(np.load(answer))
    print(f"SASRec trained for {lists['epochs']:.1f} epochs in {seconds:.0f} s.", file=sys.stderr)
    scores = sparse.csr_array((1 / lists["ranks"], (lists["users"], lists["items"])), data.target.shape, np.float32)
    return core.Predictor(_Listed().copy_with(scores=scores), data, None)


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
