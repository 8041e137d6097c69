"""Counts of events in which the recent ones weigh most."""

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.data.clock import DAY
from tastebridge.core.data.events import Events


def decayed_counts(events: Events, now: float, half_life: float) -> Floats:
    """For each item, the sum over its events of 2^(-age in days / half_life). An event after `now` has the age 0."""
    assert events.times is not None, "only events with dates have an age"
    ages = np.maximum(now - events.times, 0).astype(np.float32)
    return np.bincount(events.items, np.exp2(ages / np.float32(-DAY * half_life)), events.item_count).astype(np.float32)
