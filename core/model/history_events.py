"""Fresh events in a model's terms: on its timeline, with its event types, and beside a user's stored events."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of, starts_of
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.clock import CALENDAR, Timeline
from tastebridge.core.data.events import Events, Ratings
from tastebridge.core.data.reading import RatingRecords

ROW_COLUMNS = ("values", "times", "quantities", "types")


def events_at(events: Events, rows: Rows, counts: Rows) -> Events:
    """Some rows, any of them more than once, as the events of new users who have `counts` of them in turn."""
    columns: dict[str, Any] = {name: getattr(events, name) for name in ROW_COLUMNS}
    columns = {name: column[rows] for name, column in columns.items() if column is not None}
    return Events(starts_of(counts), events.items[rows], events.item_count, **columns, **vocabulary(events))


def events_of(events: Events, users: Rows) -> Events:
    """The events of these users, numbered from 0. A negative user has none."""
    starts = events.starts[users]
    counts = np.where(users < 0, 0, events.starts[users + 1] - starts)
    return events_at(events, runs_of(starts, counts), counts)


def vocabulary(events: Events) -> dict[str, Any]:
    return {"type_names": events.type_names, "goal": events.goal, "name": events.name}


def as_ratings(events: Events, trained: Ratings) -> Ratings:
    """With values exactly if the trained domain has them, which a method's `fold_in` relies on."""
    if trained.values is None:
        return (events if events.values is None else replace(events, values=None)).ratings
    if events.declared_scale is None:
        events = replace(events, declared_scale=trained.scale)
    ratings = events.ratings
    return (
        ratings if ratings.values is not None else replace(events.take(np.zeros(len(events), bool)).ratings, log=events)
    )


def joined(stored: Events, fresh: Events) -> Events:
    """Both sets of events of the same users. Of two at one time, the fresh one is later."""

    def stacked(first: Floats | None, second: Floats) -> Floats:
        return np.concatenate([np.full(len(stored), np.nan, second.dtype) if first is None else first, second])

    columns: dict[str, Any] = {name: getattr(fresh, name) for name in ROW_COLUMNS}
    columns = {name: stacked(getattr(stored, name), column) for name, column in columns.items() if column is not None}
    criteria = {name: stacked(None, column) for name, column in fresh.criteria.items()}
    users, items = np.append(stored.users, fresh.users), np.append(stored.items, fresh.items)
    return Events.from_rows(users, items, fresh.shape, **columns, criteria=criteria, **vocabulary(fresh))


def times_on(timeline: Timeline, given: Floats | None, owners: Rows, stored: Sequence[Events]) -> Floats:
    """A time for each fresh event, where `owners` are their users and `stored` those users' earlier events.

    Dates stay as they are on a clock. All other events are one step apart, by their times or else as given, and end
    now, or as much later as it takes to follow their user's other events.
    """
    times = np.full(len(owners), np.nan) if given is None else given.astype(np.float64)
    is_timed = ~np.isnan(times)
    are_dates = timeline.is_clock and is_timed.any() and CALENDAR[0] < np.median(times[is_timed]) < CALENDAR[1]
    kept = is_timed & are_dates
    latest = np.full(max(int(owners.max(initial=0)) + 1, *(events.user_count for events in stored), 1), -np.inf)
    np.fmax.at(latest, owners[kept], times[kept])
    for events in stored:
        if events.times is not None:
            np.fmax.at(latest, events.users, events.times)
    rows = np.flatnonzero(~kept)
    rows = rows[np.lexsort((times[rows], owners[rows]))]  # NaN sorts last.
    users = owners[rows]
    steps = np.cumsum(np.diff(times[rows], prepend=np.nan) != 0)
    first, last = steps[np.searchsorted(users, users)], steps[np.searchsorted(users, users, "right") - 1]
    times[rows] = np.maximum(timeline.now, latest[users] + 1 + last - first) - (last - steps)
    return times


def types_in(known: Events, records: RatingRecords, rows: Mask, domain: str) -> Rows | None:
    """These rows' positions in the domain's `type_names`, in any case. A row without a type is of the goal's."""
    if known.types is None:
        if records.types and rows.any():
            note = f"{records.origin}: the model has no event types in the {domain}, so every row counts alike."
            logging.getLogger("tastebridge").info(note)
        return None
    names = known.type_names
    usual = names.index(known.goal[0]) if known.goal else known.commonest_type
    if records.types is None:
        return np.full(np.count_nonzero(rows), usual, known.types.dtype)
    places = {name.casefold(): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)} | {"": usual}
    spelt = [places.get(name, places.get(name.casefold(), -1)) for name in records.types.names]
    types: Rows = np.array(spelt, known.types.dtype)[records.types.codes[rows]]
    if (types < 0).any():
        name = records.types.names[records.types.codes[rows][types.argmin()]]
        raise TastebridgeError(
            f"{records.origin}: unknown event type {name!r:.60}; the {domain} has {', '.join(sorted(names)):.500}"
        )
    return types
