"""Fresh events in a model's terms: on its timeline, with its event types, and beside a user's stored events."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of, starts_of
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.clock import CALENDAR, Timeline
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings
from tastebridge.core.data.reading import IdColumn, RatingRecords

ROW_COLUMNS = ("values", "times", "quantities", "types")


@dataclass(frozen=True)
class NumberedRows:
    """Events of any of a model's domains, in any order."""

    places: Rows
    """Each row's domain; 0 is the target."""
    users: Rows
    items: Rows
    values: Floats
    times: Floats | None
    quantities: Floats
    types: Rows
    """Positions in the `type_names` of the row's domain."""
    criteria: dict[str, Floats]

    def take(self, keep: Mask) -> "NumberedRows":
        columns = {each.name: getattr(self, each.name) for each in fields(self)[:-1]}
        kept: dict[str, Any] = {name: None if column is None else column[keep] for name, column in columns.items()}
        return NumberedRows(**kept, criteria={name: column[keep] for name, column in self.criteria.items()})


def events_by_domain(
    rows: NumberedRows, owners: Rows, data: Dataset, shapes: Sequence[tuple[int, int]], stored: Sequence[Events]
) -> list[Events]:
    """For each of the first domains, with its shape: any `stored` events and then its rows, with the columns of `data`.

    `owners` are the rows' newcomers: their users, or their items.
    """

    def in_domain(place: int) -> Events:
        trained, times, mine = data.domains[place], rows.times, rows.places == place
        if timeline := data.timelines[place]:
            lines = zip(stored, data.timelines, strict=False)
            alike = [events for events, line in lines if line and line.is_clock == timeline.is_clock]
            times = times_on(timeline, times, owners, alike)
        return Events.from_rows(
            rows.users[mine],
            rows.items[mine],
            shapes[place],
            None if trained.values is None else rows.values[mine],
            criteria={name: column[mine] for name, column in rows.criteria.items()},
            times=None if times is None else times[mine],
            quantities=None if trained.quantities is None else rows.quantities[mine],
            types=None if trained.events.types is None else rows.types[mine],
            declared_scale=None if trained.values is None else trained.scale,
            **vocabulary(trained),
        )

    if not stored:
        return [*map(in_domain, range(len(shapes)))]
    present = set(rows.places.tolist())
    return [joined(events, in_domain(place)) if place in present else events for place, events in enumerate(stored)]


def events_at(events: Events, rows: Rows, counts: Rows) -> Events:
    """Some rows, any of them more than once, as the events of new users who have `counts` of them in turn."""
    columns: dict[str, Any] = {name: getattr(events, name) for name in ROW_COLUMNS}
    columns = {name: column[rows] for name, column in columns.items() if column is not None}
    columns["criteria"] = {name: column[rows] for name, column in events.criteria.items()}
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
    blank = np.full(len(fresh), np.nan, np.float32)
    criteria = {
        name: stacked(stored.criteria.get(name), fresh.criteria.get(name, blank))
        for name in stored.criteria | fresh.criteria
    }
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


def type_codes(known: Events, types: IdColumn) -> Rows:
    """Each row's position in the domain's `type_names`, in any case, or -1. A blank type is the goal's."""
    names = known.type_names
    places = {name.casefold(): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)}
    places[""] = names.index(known.goal[0]) if known.goal else known.commonest_type
    return np.array([places.get(name, places.get(name.casefold(), -1)) for name in types.names], np.int16)[types.codes]


def checked_types(records: RatingRecords, places: Rows, data: Dataset) -> Rows:
    """The `type_codes` of each row in its domain; 0 where that has no types, or the row no domain."""
    types = records.types or IdColumn(np.zeros(len(records), np.int32), [""])
    codes = np.zeros(len(records), np.int16)
    for place, (name, domain) in enumerate(zip(data.names, data.domains, strict=True)):
        if not (mine := places == place).any():
            continue
        if domain.events.types is not None:
            codes[mine] = type_codes(domain.events, types)[mine]
        elif records.types:
            note = f"{records.origin}: the model has no event types in the {name}, so every row counts alike."
            logging.getLogger("tastebridge").info(note)
        if (codes < 0).any():
            given, known = types.names[types.codes[codes.argmin()]], ", ".join(sorted(domain.type_names))
            raise TastebridgeError(f"{records.origin}: unknown event type {given!r:.60}; the {name} has {known:.500}")
    return codes
