"""LensKit. LK_NUM_THREADS sets its threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from lenskit.als import BiasedMFScorer
from lenskit.data import ItemList, from_interactions_df
from lenskit.knn import UserKNNScorer
from lenskit.logging import LoggingConfig
from threadpoolctl import threadpool_limits


def _dataset(job):
    LoggingConfig().apply()
    return from_interactions_df(job.frame("train").rename(columns={"user": "user_id", "item": "item_id"}))


def mf(job, **settings):
    data, model = _dataset(job), BiasedMFScorer(embedding_size=64, **settings)
    with threadpool_limits(1, "blas"), job.timed():
        model.train(data)
    biases = model.bias
    return job.predictions(
        biases.global_bias, biases.user_biases, biases.item_biases, model.user_embeddings, model.item_embeddings
    )


def user_cf(job):
    data, test, model = _dataset(job), job.frame("test"), UserKNNScorer(max_nbrs=30)
    items, predictions = test["item"].to_numpy(), np.empty(len(test))

    def predict(user, rows):
        scores = model(int(user), ItemList(item_ids=items[rows])).scores()
        predictions[rows] = np.where(np.isnan(scores), model.user_means[user], scores)

    with job.timed(), ThreadPoolExecutor(job.threads) as pool:
        model.train(data)
        rows = test.groupby("user").indices
        list(pool.map(predict, rows, rows.values()))
    return predictions
