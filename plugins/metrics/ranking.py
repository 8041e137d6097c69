"""How high the relevant test items are ranked."""

import numpy as np

from tastebridge.core import Metric, MetricFormula, Predictions


class Auc(MetricFormula):
    """The share of a user's (relevant, irrelevant) pairs of candidates that are in the right order."""

    name = "auc"
    judges = "lists"
    higher_is_better = True

    def measure(self, predictions: Predictions) -> Metric:
        ranks, user_count = predictions.ranks, len(predictions.users)
        wrong, pairs = (np.bincount(ranks.owners, counts, user_count) for counts in ranks.among_own_negatives())
        return Metric((pairs - wrong) / np.maximum(pairs, 1), (pairs > 0).astype(np.float64))


class _AtK(MetricFormula):
    judges = "lists"
    higher_is_better = True
    takes_k = True


class Precision(_AtK):
    """The share of the k places that hold a relevant item: hits / k."""

    name = "precision"

    def measure(self, predictions: Predictions) -> Metric:
        return predictions.mean_over_lists(lambda hits, _: hits.mean(axis=1))


class Recall(_AtK):
    """The share of the relevant items that are in the list: hits / relevant."""

    name = "recall"

    def measure(self, predictions: Predictions) -> Metric:
        return predictions.mean_over_lists(lambda hits, relevant: hits.sum(axis=1) / relevant)


class F1(_AtK):
    """The harmonic mean of a list's precision and recall: 2 hits / (k + relevant)."""

    name = "f1"

    def measure(self, predictions: Predictions) -> Metric:
        return predictions.mean_over_lists(lambda hits, relevant: 2 * hits.sum(axis=1) / (predictions.k + relevant))


class Ndcg(_AtK):
    """The sum of 1 / log2(place + 1) over a list's relevant items, as a share of the best possible list's."""

    name = "ndcg"

    def measure(self, predictions: Predictions) -> Metric:
        discounts = 1 / np.log2(np.arange(predictions.k) + 2)
        best = np.cumsum(discounts)
        return predictions.mean_over_lists(
            lambda hits, relevant: hits @ discounts / best[np.minimum(relevant, predictions.k) - 1]
        )


class Hit(_AtK):
    """The share of lists that hold a relevant item."""

    name = "hit"

    def measure(self, predictions: Predictions) -> Metric:
        return predictions.mean_over_lists(lambda hits, _: hits.sum(axis=1) > 0)
