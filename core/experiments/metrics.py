"""The formulas of the rating and ranking metrics."""

import logging

import numpy as np

from tastebridge.core.arrays import Floats, Rows
from tastebridge.core.experiments.measures import Metric, user_means
from tastebridge.core.experiments.ranks import Ranks
from tastebridge.core.topn import EMPTY


def error_metrics(owners: Rows, errors: Floats, user_count: int) -> dict[str, Metric]:
    return {
        "rmse": user_means(owners, np.square(errors, dtype=np.float64), user_count, root=True),
        "mae": user_means(owners, np.abs(errors), user_count),
    }


def discounts(length: int) -> Floats:
    return 1 / np.log2(np.arange(length) + 2)


def auc(ranks: Ranks) -> Metric:
    """The share of a user's (relevant, irrelevant) pairs that are in the right order."""
    right = 1 - ranks.ahead / np.maximum(ranks.negatives[ranks.owners], 1)
    means = user_means(ranks.owners, right, len(ranks.negatives))
    return Metric(means.values, ((means.weights > 0) & (ranks.negatives > 0)).astype(np.float64))


def _at(k: int, hits: Floats, relevant: Floats, ndcg: Floats, hit: Floats, weights: Floats) -> dict[str, Metric]:
    values = {
        "precision": hits / k,
        "recall": hits / relevant,
        "f1": 2 * hits / (k + relevant),
        "ndcg": ndcg,
        "hit": hit,
    }
    return {f"{name}@{k}": Metric(value, weights) for name, value in values.items()}


def full_list_metrics(ranks: Ranks, k: int) -> dict[str, Metric]:
    """One list per user. Every user with a relevant item counts, however short their list."""
    positions, count = ranks.positions(), len(ranks.relevant)
    listed = positions < k
    relevant = np.maximum(ranks.relevant, 1).astype(np.float64)
    hits = np.bincount(ranks.owners[listed], minlength=count).astype(np.float64)
    gain = np.bincount(ranks.owners[listed], discounts(k)[positions[listed]], count)
    ideal = np.cumsum(discounts(k))[np.clip(ranks.relevant, 1, k) - 1]
    return _at(k, hits, relevant, gain / ideal, np.minimum(hits, 1), (ranks.relevant > 0).astype(np.float64))


def sampled_list_metrics(ranks: Ranks, k: int, wanted: int) -> dict[str, Metric]:
    """One list per relevant item, among `wanted` distinct negatives.

    How many of the negatives outscore the item is hypergeometric, so this is the exact mean over all possible samples.
    """
    from scipy.special import gammaln

    def log_ways(pool: Rows, picked: Rows) -> Floats:
        possible = (picked >= 0) & (picked <= pool)
        picked = picked * possible
        return np.where(possible, gammaln(pool + 1) - gammaln(picked + 1) - gammaln(pool - picked + 1), -np.inf)

    pool, ahead, place = ranks.negatives[ranks.owners, None], ranks.ahead[:, None], np.arange(k)
    drawn = np.minimum(pool, wanted)
    if short := int((pool < wanted).sum()):
        logging.getLogger("tastebridge").warning(
            f"{wanted:,} negatives were asked for, but {short:,} test rows have as few as {pool.min():,}; all are used."
        )
    chances = np.exp(log_ways(ahead, place) + log_ways(pool - ahead, drawn - place) - log_ways(pool, drawn))
    hit, ndcg = (user_means(ranks.owners, chances @ gains, len(ranks.relevant)) for gains in (np.ones(k), discounts(k)))
    return _at(k, hit.values, np.ones(len(ranks.relevant)), ndcg.values, hit.values, hit.weights)


def popularity_bias(lists: Rows, item_counts: Rows) -> Metric:
    """The mean popularity percentile of a user's listed items: 0.5 is the catalogue's median, 1 its most rated."""
    ordered = np.sort(item_counts)
    percentiles = (np.searchsorted(ordered, item_counts) + np.searchsorted(ordered, item_counts, "right")) / 2
    owners, places = np.nonzero(lists != EMPTY)
    return user_means(owners, percentiles[lists[owners, places]] / len(ordered), len(lists))


def coverage(lists: Rows, candidates: int) -> float:
    """The share of the candidates that is in anyone's list."""
    return len(np.unique(lists[lists != EMPTY])) / candidates
