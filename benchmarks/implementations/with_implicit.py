"""implicit, with BLAS held to one thread as its documentation asks. With two, its top-N is slower."""

import numpy as np
import pandas  # noqa: F401  A fit's time includes reading its file, but no import.
import pyarrow.csv  # noqa: F401
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import coo_matrix, load_npz, save_npz
from threadpoolctl import threadpool_limits


def bpr(job, **settings):
    ratings = job.matrix("train").tocsr()
    model = BayesianPersonalizedRanking(64, num_threads=job.threads, **settings)
    with threadpool_limits(1, "blas"), job.timed():
        model.fit(ratings, show_progress=False)
    return model.recommend(np.arange(ratings.shape[0]), ratings)[0]


def top_n(job):
    ratings, factors = job.matrix("train").tocsr(), np.load(job.folder / "factors.npz")
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors["users"].shape[1], num_threads=job.threads)
    model.user_factors, model.item_factors = factors["users"], factors["items"]
    ratings.resize(len(model.user_factors), len(model.item_factors))
    with threadpool_limits(1, "blas"), job.timed():
        return model.recommend(np.arange(ratings.shape[0]), ratings)[0]


def auto_fit(job, **settings):
    with threadpool_limits(1, "blas"), job.timed():
        rows = job.frame("train")
        events = coo_matrix((np.ones(len(rows), np.float32), (rows["user"], rows["item"]))).tocsr()
        model = AlternatingLeastSquares(64, iterations=15, num_threads=job.threads, **settings)
        model.fit(events, show_progress=False)
        model.save(job.folder / "als.npz")
        save_npz(job.folder / "events.npz", events, compressed=False)
    return model.recommend(users := np.array(job.users()), events[users])[0]


def _stored(job):
    return AlternatingLeastSquares.load(str(job.folder / "als.npz")), load_npz(job.folder / "events.npz")


def auto_lists(job):
    with threadpool_limits(1, "blas"):
        (model, events), users = _stored(job), np.array(job.users())
        model.num_threads = job.threads
        with job.timed():
            return model.recommend(users, events[users])[0]


def auto_single_lists(job):
    """One list is a matrix times a vector, for which BLAS may have all the threads."""
    model, events = _stored(job)
    with job.timed():
        return np.array([model.recommend(user, events[user])[0] for user in job.users()[: job.single_lists]])
