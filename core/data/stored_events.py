"""Events that were sent to a stored model's name, and are in none of its files yet."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask
from tastebridge.core.data.parts import stacked_parts
from tastebridge.core.data.reading.records import IdColumn, RatingRecords


class Event(NamedTuple):
    """A row of the store's table of events. None is a blank."""

    id: str | None
    domain: str
    user: str
    item: str
    rating: float | None
    time: float | None
    event: str | None
    quantity: float | None
    criteria: str | None
    """A JSON object of ratings by criterion."""


@dataclass(frozen=True)
class StoredEvents:
    """In the order in which they were stored."""

    records: RatingRecords
    """With every column. An event without a time has the time at which it was stored, and a blank type is ''."""
    states_time: Mask
    stored_at: Floats
    last: int
    """The store's number of the last one."""

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> "StoredEvents":
        """Each row is an event's number, the time at which it was stored, and the fields of an `Event`."""
        numbers, stored_at, _, domains, users, items, ratings, times, types, counts, criteria = zip(*rows, strict=True)
        stated, stored = np.array(times, np.float64), np.array(stored_at)
        records = RatingRecords(
            "the stored events",
            IdColumn.of(users),
            IdColumn.of(items),
            np.array(ratings, np.float32),
            np.where(np.isnan(stated), stored, stated),
            _criteria_columns(criteria),
            domains=IdColumn.of(domains),
            quantities=np.nan_to_num(np.array(counts, np.float32), nan=1),
            types=IdColumn.of([name or "" for name in types]),
        )
        return cls(records, ~np.isnan(stated), stored, numbers[-1])

    @classmethod
    def joined(cls, parts: Sequence["StoredEvents"]) -> "StoredEvents":
        names = dict.fromkeys(name for part in parts for name in part.records.criteria)

        def with_all_criteria(records: RatingRecords) -> RatingRecords:
            blank = np.full(len(records), np.nan, np.float32)
            return replace(records, criteria={name: records.criteria.get(name, blank) for name in names})

        return cls(
            stacked_parts([with_all_criteria(part.records) for part in parts]),
            np.concatenate([part.states_time for part in parts]),
            np.concatenate([part.stored_at for part in parts]),
            parts[-1].last,
        )

    def __len__(self) -> int:
        return len(self.records)

    def take(self, keep: Mask) -> "StoredEvents":
        return StoredEvents(self.records.take(keep), self.states_time[keep], self.stored_at[keep], self.last)


def _criteria_columns(cells: Sequence[str | None]) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for row, cell in enumerate(cells):
        for name, rating in json.loads(cell).items() if cell else ():
            if name not in columns:
                columns[name] = np.full(len(cells), np.nan, np.float32)
            columns[name][row] = rating
    return columns
