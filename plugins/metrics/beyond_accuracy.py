"""What the lists are made of, whether or not it is relevant."""

import numpy as np

from tastebridge.core import Metric, MetricFormula, Predictions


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
        lengths = (lists >= 0).sum(axis=1).astype(np.float64)
        return Metric(percentiles[lists].sum(axis=1, where=lists >= 0) / np.maximum(lengths, 1), lengths)


class Coverage(MetricFormula):
    """The share of the candidates that is in anyone's list."""

    name = "coverage"
    judges = "lists"
    higher_is_better = None

    def measure(self, predictions: Predictions) -> float:
        lists = predictions.lists
        return len(np.unique(lists[lists >= 0])) / predictions.candidate_count
