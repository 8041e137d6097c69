"""One person's history, given as a list of rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading import IdColumn, RatingRecords, id_of
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.data.reading.times import in_seconds

HistoryRow = Sequence[Any] | Mapping[str, Any]
"""A tuple of (domain, item, rating) and then, if known, time, event and count; or a dict with some of those keys."""


class _Row(NamedTuple):
    domain: str | None
    item: str | int
    rating: float | None
    time: object = None
    event: str | None = None
    quantity: float | None = None


def records_of(given: Iterable[HistoryRow], origin: str = "the history") -> RatingRecords:
    try:
        rows = [*map(_row, given)]
        values = _numbers(row.rating for row in rows)
        quantities = _numbers(row.quantity for row in rows) if any(row.quantity is not None for row in rows) else None
    except (TypeError, ValueError):
        raise TastebridgeError(
            f"each row of {origin} is (domain or None, item, a number or None), which a time, an event type and a "
            "count may follow; or a dict with `item` and any of `domain`, `rating`, `time`, `event` and `count`"
        ) from None
    if quantities is not None and (wrong := np.isinf(quantities) | (quantities < 0)).any():
        raise TastebridgeError(f"{origin}: {quantities[wrong][0]:g} is no count, which is a number from 0")
    types = ["" if row.event is None else id_of(row.event) for row in rows]
    return RatingRecords(
        origin,
        IdColumn.of([ANONYMOUS] * len(rows)),
        IdColumn.of([id_of(row.item) for row in rows]),
        values,
        _times([row.time for row in rows], origin),
        domains=IdColumn.of([row.domain or "" for row in rows]),
        quantities=None if quantities is None else np.nan_to_num(quantities, nan=1),
        types=IdColumn.of(types) if any(types) else None,
    )


def _row(given: HistoryRow) -> _Row:
    if isinstance(given, str):
        raise TypeError
    if not isinstance(given, Mapping):
        return _Row(*given)
    named: dict[str, Any] = {"domain": None, "rating": None, **given}
    return _Row(quantity=named.pop("count", None), **named)


def _numbers(cells: Iterable[float | None]) -> Floats:
    with np.errstate(over="ignore"):
        return np.array([np.nan if cell is None else float(cell) for cell in cells], np.float32)


def _times(cells: list[object], origin: str) -> Floats | None:
    if all(cell is None for cell in cells):
        return None
    times = np.array([time_of(cell, origin) for cell in cells])
    if (timed := ~np.isnan(times)).any():
        times[timed] = in_seconds(times[timed])
    return times


def time_of(given: Any, origin: str) -> float:
    """Seconds since 1970 for a date, which is in UTC unless it names its zone; a number as it is; NaN for None."""
    try:
        if isinstance(given, date | np.datetime64) or (isinstance(given, str) and not _is_number(given)):
            moment = datetime.fromisoformat(str(given).strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if not math.isinf(number := math.nan if given is None else float(given)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise TastebridgeError(f"{origin}: {given!r:.60} is no time; give a number, or a date such as 2024-01-31T12:00:00")


def _is_number(text: str) -> bool:
    return text.strip().removeprefix("-").replace(".", "", 1).isdecimal()
