"""A domain's events as a matrix of users x items, with a weight for what is liked and -1 for a dislike."""

import numpy as np

from tastebridge.core import Ratings
from tastebridge.core.kernels import SparseMatrix

_DISLIKED_EDGE = 0.5  # Tuned on validation parts of the public datasets.


def history_of(domain: Ratings, dislike_threshold: float) -> SparseMatrix:
    """An entry per pair that has any event. Its rating decides, and a pair without one is liked."""
    pairs = domain.events.latest_of_pairs()
    weights = np.ones(len(pairs), np.float32)
    if domain.values is not None:
        rated = slice(None) if len(pairs) == len(domain) else np.searchsorted(pairs.pair_keys(), domain.pair_keys())
        weights[rated] = np.where(domain.values < dislike_threshold, -1, weights[rated])
    return pairs.sparse(weights)


def edges_of(history: SparseMatrix) -> SparseMatrix:
    """For learning which items go together: whoever tried two items links them, if less for disliking one."""
    return history.with_values(np.where(history.values < 0, np.float32(_DISLIKED_EDGE), history.values))
