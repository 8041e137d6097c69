"""implicit, with BLAS held to one thread as its documentation asks. With two, its top-N is slower."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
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
