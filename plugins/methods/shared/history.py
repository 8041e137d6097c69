"""A domain's events as a matrix of users x items, with a weight for what is liked and -1 for a dislike."""

import numpy as np

from tastebridge.core import Floats, Ratings
from tastebridge.core.kernels import SparseMatrix

# Tuned on validation parts of the public datasets; the power on Last.fm's play counts.
_DISLIKED_EDGE = 0.5
_COUNT_POWER, _WIDEST_RATIO = 0.2, 50


def history_of(domain: Ratings, dislike_threshold: float) -> SparseMatrix:
    """An entry per pair that has any event. Its rating decides, and a pair without one is liked."""
    pairs = domain.events.latest_of_pairs()
    history = pairs.sparse()
    if pairs.quantities is not None:
        history = history.with_values(_weights_of_counts(history.with_values(pairs.quantities)))
    if domain.values is not None:
        rated = slice(None) if len(pairs) == len(domain) else np.searchsorted(pairs.pair_keys(), domain.pair_keys())
        history.values[rated] = np.where(domain.values < dislike_threshold, -1, history.values[rated])
    return history


def _weights_of_counts(counts: SparseMatrix) -> Floats:
    """(count / the geometric mean of the user's counts)^0.2, with the ratio kept within 50 either way."""
    logs = counts.with_values(np.log(np.maximum(counts.values, 1e-3)))
    log_ratios = logs.values - (logs.row_sums() / np.maximum(logs.lengths, 1)).repeat(logs.lengths)
    weights: Floats = np.exp(_COUNT_POWER * np.clip(log_ratios, -np.log(_WIDEST_RATIO), np.log(_WIDEST_RATIO)))
    return weights


def edges_of(history: SparseMatrix) -> SparseMatrix:
    """For learning which items go together: whoever tried two items links them, if less for disliking one."""
    return history.with_values(np.where(history.values < 0, np.float32(_DISLIKED_EDGE), history.values))
