"""A smooth measure of how far a shared user or item is from cold, so that the first target rating is no cliff."""

import numpy as np

from tastebridge.core import Dataset, Floats

_TARGET_RATINGS_AT_HALF = 2


def warmth_of(data: Dataset) -> Floats:
    """0 for one known only in a source, 1 for one who has only target ratings or many of them."""
    counts = data.target.counts(data.shared)
    return np.where(data.in_source, counts / (counts + _TARGET_RATINGS_AT_HALF), 1).astype(np.float32)
