"""How cold a shared user or item is, as a smooth number, so that the first target rating makes no jump."""

import numpy as np

from tastebridge.core import Dataset, Floats

_TARGET_RATINGS_AT_HALF = 2  # Tuned on validation parts of Douban.


def coldness_of(data: Dataset) -> Floats:
    """2 / (n + 2) for one who is in a source and has n target events; 0 for one who is in no source."""
    counts = data.target.events.counts(data.shared)
    return (data.in_source * _TARGET_RATINGS_AT_HALF / (counts + _TARGET_RATINGS_AT_HALF)).astype(np.float32)


def between(cold_and_warm: Floats, coldness: Floats) -> Floats:
    cold, warm = cold_and_warm
    mixed: Floats = warm + (cold - warm) * coldness
    return mixed
