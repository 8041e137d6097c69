"""Users' events in the order of time, across the domains."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, kernel, runs_of, spans, stable_order, starts_of
from tastebridge.core.scoring import Events, has_order, is_clock

_LONGEST = 5000
"""Of a user's events, the latest that count. A robot's million would be nearly all that was learnt."""
_USERS_PER_JOB = 8192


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
    users, items, times = map(np.concatenate, zip(*columns, strict=True)) if len(columns) > 1 else columns[0]
    order = stable_order(users) if len(columns) > 1 else np.arange(len(users), dtype=np.int32)
    starts = starts_of(np.bincount(users, minlength=data.target.user_count))
    jobs = spans(len(starts) - 1, _USERS_PER_JOB)
    Context().map(lambda span: _sort_latest_first(starts[span.start : span.stop + 1], times, order), jobs)
    rows = SparseMatrix(starts, items[order], int(offsets[-1]), np.ones(len(users), np.float32))
    return latest_events(rows, np.ones(_LONGEST, np.float32)) if rows.lengths.max(initial=0) > _LONGEST else rows


def times_of(events: Events) -> Floats:
    """All the same, if they have none."""
    return np.zeros(len(events)) if events.times is None else events.times


def latest_events(sequences: SparseMatrix, weights: Floats) -> SparseMatrix:
    """Each user's last `len(weights)` events, with these weights, the latest first."""
    lengths = np.minimum(sequences.lengths, len(weights))
    steps_back = runs_of(np.zeros_like(lengths), lengths)
    items = sequences.columns[sequences.starts[:-1].repeat(lengths) + steps_back]
    return SparseMatrix(starts_of(lengths), items, sequences.width, weights[steps_back].astype(np.float32, copy=False))


@kernel
def _sort_latest_first(starts: Rows, times: Floats, order: Rows) -> None:
    """Within each user's part of `order`. Of equal times, the later entry comes first."""
    for user in range(len(starts) - 1):
        own = order[starts[user] : starts[user + 1]]
        own[:] = own[np.argsort(times[own], kind="mergesort")[::-1]]
