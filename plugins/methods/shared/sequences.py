"""Users' events in the order of time, across the domains."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import Dataset, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, kernel, runs_of, stable_order, starts_of
from tastebridge.core.scoring import Events, has_order, is_clock

_LONGEST = 5000
"""Of a user's events, the latest that count. A robot's million would be nearly all that was learnt."""


def ordered_domains(data: Dataset) -> list[int]:
    """The domains whose times compare with the target's: all dates, or all mere positions. None, if it has no order."""
    times = [domain.events.times for domain in (data.domains if data.shared == "users" else data.domains[:1])]
    if not has_order(times[0]):
        return []
    return [place for place, own in enumerate(times) if has_order(own) and is_clock(own) == is_clock(times[0])]


def sequences_of(data: Dataset, domains: Sequence[int], dislike_thresholds: Sequence[float]) -> SparseMatrix:
    """Users x the items of every domain, the target's first. A row has the user's events but dislikes, latest first."""
    widths = [domain.item_count for domain in (data.domains if data.shared == "users" else data.domains[:1])]
    offsets, columns = starts_of(np.array(widths)), []
    for place in domains:
        if place < len(widths):
            events = data.domains[place].events
            events = events if events.values is None else events.take(~(events.values < dislike_thresholds[place]))
            columns.append((events.users, events.items + np.int32(offsets[place]), times_of(events)))
    users, items, times = map(np.concatenate, zip(*columns, strict=True))
    order, starts = stable_order(users), starts_of(np.bincount(users, minlength=data.target.user_count))
    _sort_latest_first(starts, times, order)
    rows = SparseMatrix(starts, items[order], int(offsets[-1]), np.ones(len(users), np.float32))
    return rows.take(steps_back(rows) < _LONGEST) if rows.lengths.max(initial=0) > _LONGEST else rows


def times_of(events: Events) -> Floats:
    """All the same, if they have none."""
    return np.zeros(len(events)) if events.times is None else events.times


def steps_back(sequences: SparseMatrix) -> Rows:
    """For each entry, how many later events its user has."""
    return runs_of(np.zeros_like(sequences.lengths), sequences.lengths)


def latest_events(sequences: SparseMatrix, weights: Floats) -> SparseMatrix:
    """Each user's last `len(weights)` events, with these weights, the latest first."""
    latest = sequences.take(steps_back(sequences) < len(weights))
    return latest.with_values(weights[steps_back(latest)])


@kernel
def _sort_latest_first(starts: Rows, times: Floats, order: Rows) -> None:
    """Within each user's part of `order`. Of equal times, the later entry comes first."""
    for user in range(len(starts) - 1):
        own = order[starts[user] : starts[user + 1]]
        own[:] = own[np.argsort(times[own], kind="mergesort")[::-1]]
