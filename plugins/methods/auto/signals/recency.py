"""How lately each user has met each item."""

from dataclasses import replace

import numpy as np

from tastebridge.core import Mask
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import DAY, Events, has_order
from tastebridge.plugins.methods.shared.sequences import times_of

_HALF_LIFE_DAYS = 14


def fading(days: float) -> float:
    """What so many further days multiply a recency by date with."""
    return float(2 ** (-days / _HALF_LIFE_DAYS))


def recencies(events: Events, groups: list[Mask], now: float | None) -> list[SparseMatrix]:
    """Users x items, for the last event of each pair within each group of the events: by order, then by date.

    By order it is 1 / sqrt(its rank among all the user's events, the latest first), and 0 without an order. By date it
    is 2^(-days before `now` / 14), and 0 without a `now`.
    """
    by_order, by_date = np.zeros((2, len(events)), np.float32)
    if has_order(times := times_of(events)):
        users = events.users
        by_order[np.lexsort((-times, users))] = (np.arange(1, len(events) + 1) - events.starts[users]) ** -0.5
    if now is not None:
        by_date[:] = np.exp2(np.minimum(times - now, 0) / (DAY * _HALF_LIFE_DAYS))
    bare = Events(events.starts, events.items, events.item_count)
    latest = (
        replace(bare, values=values).take(group).latest_of_pairs() for group in groups for values in (by_order, by_date)
    )
    return [pairs.sparse(pairs.values) for pairs in latest]
