"""The events since a fit, in a model's numbering, by user."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from tastebridge.core.base.arrays import Array, Rows
from tastebridge.core.base.growing import GrowingColumns
from tastebridge.core.model.history_events import NumberedRows

_COLUMNS = [each.name for each in fields(NumberedRows) if each.name not in ("users", "criteria")]


class EventLog:
    """One thread appends. Others read through a `LogView`, which later events do not change."""

    def __init__(self, criteria: Sequence[str]) -> None:
        self._criteria = list(criteria)
        self._columns = GrowingColumns()
        self._rows_of: dict[str, array[int]] = {}

    def __len__(self) -> int:
        return len(self._columns)

    def append(self, users: Sequence[str], rows: NumberedRows) -> None:
        """`users` has each row's id."""
        blank = np.full(len(users), np.nan, np.float32)
        columns: dict[str, Array] = {name: getattr(rows, name) for name in _COLUMNS}
        self._columns.append(columns | {f"/{name}": rows.criteria.get(name, blank) for name in self._criteria})
        for row, user in enumerate(users, start=len(self) - len(users)):
            if (own := self._rows_of.get(user)) is None:
                self._rows_of[user] = array("i", [row])
            else:
                own.append(row)

    def first_row(self, user: str) -> float:
        return own[0] if (own := self._rows_of.get(user)) else np.inf

    def users(self) -> list[str]:
        return list(self._rows_of)

    def rows_of(self, users: Sequence[str], length: int, latest: int = 0) -> NumberedRows:
        """Those of the first `length` rows that are these users', numbered as in `users`; at most `latest` of each."""
        rows, owners = self._positions(users, latest)
        return self._at(rows[rows < length], owners[rows < length])

    def rows_on(self, users: Sequence[str], items: Rows) -> NumberedRows:
        """These users' rows that have one of the `items`, in any domain."""
        rows, owners = self._positions(users)
        wanted = np.isin(self._columns["items"][rows], items)
        return self._at(rows[wanted], owners[wanted])

    def _positions(self, users: Sequence[str], latest: int = 0) -> tuple[Rows, Rows]:
        """The users' rows, and for each its user's place in `users`."""
        found, counts = array("i"), []
        for user in users:
            before = len(found)
            found += self._rows_of.get(user, _NONE)[-latest:]
            counts.append(len(found) - before)
        return np.frombuffer(found, np.int32), np.arange(len(users), dtype=np.int32).repeat(counts)

    def _at(self, rows: Rows, owners: Rows) -> NumberedRows:
        criteria = {name: self._columns[f"/{name}"][rows] for name in self._criteria}
        return NumberedRows(users=owners, criteria=criteria, **{name: self._columns[name][rows] for name in _COLUMNS})


_NONE = array("i")


@dataclass(frozen=True)
class LogView:
    """The log as it was when it had `length` rows."""

    log: EventLog
    length: int

    def __contains__(self, user: str) -> bool:
        return self.log.first_row(user) < self.length

    def users(self) -> list[str]:
        return [user for user in self.log.users() if user in self]

    def rows_of(self, users: Sequence[str]) -> NumberedRows:
        return self.log.rows_of(users, self.length)
