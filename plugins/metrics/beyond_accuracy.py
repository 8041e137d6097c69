"""What the lists are made of, whether or not it is relevant."""

import numpy as np

from tastebridge.core import Floats, Metric, MetricFormula, Predictions, Rows
from tastebridge.core.kernels import SparseMatrix, spans, starts_of

_ENTRIES_PER_BLOCK = 1 << 23


class ListPopularity(MetricFormula):
    """The listed items' mean popularity percentile: 0.5 is the catalogue's median, and 1 its most rated item."""

    name = "popularity"
    judges = "lists"
    higher_is_better = None

    def measure(self, predictions: Predictions) -> Metric:
        counts, lists = predictions.item_counts, predictions.lists
        ordered = np.sort(counts)
        # Items with equal counts share the middle of their places.
        percentiles = (np.searchsorted(ordered, counts) + np.searchsorted(ordered, counts, "right")) / (2 * len(counts))
        return _mean_over_listed(percentiles, lists)


class Coverage(MetricFormula):
    """The share of the candidates that is in anyone's list."""

    name = "coverage"
    judges = "lists"
    higher_is_better = None

    def measure(self, predictions: Predictions) -> float:
        lists = predictions.lists
        return len(np.unique(lists[lists >= 0])) / predictions.candidate_count


class ListDiversity(MetricFormula):
    """One less the mean cosine of two items in a list, taken between the sets of users who met them in training.

    It owes nothing to the model, so it compares across models. For unit vectors v, the cosines of all ordered pairs add
    up to |sum of v|^2 - sum of |v|^2. A list of fewer than two items does not count.
    """

    name = "diversity"
    judges = "lists"
    higher_is_better = True
    takes_k = True

    def measure(self, predictions: Predictions) -> Metric:
        lists, counts = predictions.lists, predictions.item_counts
        listed, item_users = lists >= 0, predictions.predictor.item_users
        lengths, sums = listed.sum(axis=1), np.zeros(len(lists))
        members = SparseMatrix(starts_of(lengths), lists[listed], len(counts), np.ones(lengths.sum(), np.float32))
        for span in spans(len(lists), max(_ENTRIES_PER_BLOCK // item_users.shape[1], 1)):
            totals = members.take_rows(np.arange(span.start, span.stop)).to_scipy() @ item_users
            sums[span] = totals.power(2).sum(axis=1, dtype=np.float64)
        sums -= (listed & (counts[lists] > 0)).sum(axis=1)
        pairs = lengths * (lengths - 1)
        return Metric(1 - sums / np.maximum(pairs, 1), (pairs > 0).astype(np.float64))


class Novelty(MetricFormula):
    """The listed items' mean surprisal in bits: -log2 of the share of users who met the item in training.

    The share is (the item's users + 1) / (all users + 1), so that a new item's surprisal is finite.
    """

    name = "novelty"
    judges = "lists"
    higher_is_better = True
    takes_k = True

    def measure(self, predictions: Predictions) -> Metric:
        users = np.count_nonzero(predictions.predictor.trained_on.target.counts("users"))
        return _mean_over_listed(-np.log2((predictions.item_counts + 1) / (users + 1)), predictions.lists)


def _mean_over_listed(of_items: Floats, lists: Rows) -> Metric:
    lengths = (lists >= 0).sum(axis=1).astype(np.float64)
    return Metric(of_items[lists].sum(axis=1, where=lists >= 0) / np.maximum(lengths, 1), lengths)
