"""A smooth measure of how far a shared user or item is from cold, so that the first target rating is no cliff."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import Dataset, Floats

_TARGET_RATINGS_AT_HALF = 2


def warmth_of(data: Dataset) -> Floats:
    """0 for one known only in a source, 1 for one who has only target ratings or many of them."""
    counts = data.target.counts(data.shared)
    return np.where(data.in_source, counts / (counts + _TARGET_RATINGS_AT_HALF), 1).astype(np.float32)


def between(cold_and_warm: Floats, warmth: Floats) -> Floats:
    cold, warm = cold_and_warm
    mixed: Floats = cold + (warm - cold) * warmth
    return mixed


def weighed(features: Sequence[Floats], weights: Floats, warmth: Floats, shape: tuple[int, ...]) -> Floats:
    """The sum of the features, each by its cold weight, its warm one or one between. `weights` has those two rows."""
    total = np.zeros(shape, np.float32)
    for feature, pair in zip(features, weights.T, strict=True):
        total += feature * between(pair, warmth)
    return total
