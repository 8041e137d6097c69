"""cmfrec's alternating least squares, in float32 and by conjugate gradients throughout."""

from cmfrec import CMF
from threadpoolctl import threadpool_limits


def mf(job, files=("train",), k=64, **settings):
    ratings = job.matrix(*files)
    model = CMF(k=k, nthreads=job.threads, finalize_chol=False, precompute_for_predictions=False, **settings)
    # Its own threads do the work, and BLAS's would compete with them.
    with threadpool_limits(1, "blas"), job.timed():
        model.fit(ratings)
    return job.predictions(model.glob_mean_, model.user_bias_, model.item_bias_, model.A_, model.B_)


def joint(job, **settings):
    return mf(job, ("train", "source"), **settings)
