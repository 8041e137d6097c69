"""Cornac. It gets no seed, which would hold it to one thread."""

import cornac
import numpy as np


def _dataset(job):
    """Built directly: `Dataset.from_uir` loops in Python and would take longer than training."""
    rows = job.frame("train")
    columns = rows["user"].to_numpy(copy=True), rows["item"].to_numpy(copy=True), rows["rating"].to_numpy(float)
    counts = [int(column.max()) + 1 for column in columns[:2]]
    return cornac.data.Dataset(*counts, *({row: row for row in range(count)} for count in counts), columns)


def mf(job, **settings):
    data, model = _dataset(job), cornac.models.MF(k=64, num_threads=job.threads, **settings)
    with job.timed():
        model.fit(data)
    return job.predictions(model.global_mean, model.u_biases, model.i_biases, model.u_factors, model.i_factors)


def bpr(job, **settings):
    data, model = _dataset(job), cornac.models.BPR(k=64, num_threads=job.threads, **settings)
    with job.timed():
        model.fit(data)
    losses = model.u_factors @ -model.i_factors.T - model.i_biases
    losses[data.uir_tuple[:2]] = np.inf
    best = np.argpartition(losses, 10, axis=1)[:, :10]
    return np.take_along_axis(best, np.take_along_axis(losses, best, 1).argsort(axis=1), 1)
