"""The table of events that were sent to each model's name."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tastebridge.core.base.context import spans
from tastebridge.core.data.ids import unlinked_id
from tastebridge.core.data.stored_events import Event, StoredEvents
from tastebridge.core.store.database import Database
from tastebridge.core.store.forgotten import count_erasure, forgotten_test, scoped_id

_INSERT = """
INSERT OR IGNORE INTO events (name, stored_at, id, domain, user, item, rating, time, event, "count", criteria) VALUES
"""
# Many rows go in and out in one step, since each step lets go of the GIL, which a busy server is slow to give back.
# JSON has only 15 digits, so times are whole microseconds in it. The plus sign keeps SQLite on the primary key.
_SELECT = """
SELECT json_group_array(json_array(
    number, CAST(round(stored_at * 1e6) AS INTEGER), id, domain, user, item, rating, CAST(round(time * 1e6) AS INTEGER),
    event, "count", criteria
)) FROM (SELECT * FROM events WHERE +name = ? AND number > ? AND {condition} ORDER BY number LIMIT {limit})
"""
_ROWS_PER_INSERT = 2000
_OLD = "coalesce(time, stored_at) < ? AND domain = coalesce(?, domain)"
_OF_USERS = "hex(user) IN (SELECT value FROM json_each(?))"
_ROWS_PER_READ = 100_000
"""A reader keeps writers waiting, so it takes only so many at a time."""
_TICK = 2e-6


@dataclass(frozen=True)
class Receipt:
    """What became of a batch of events."""

    added: int
    duplicates: int
    """Their ids were stored already."""
    forgotten: int
    """They are of forgotten users, and were dropped."""


@dataclass(frozen=True)
class Batch:
    name: str
    events: Sequence[Event]
    linked_domains: Container[str]
    """Sources with ids of their own for users. There, the id of a forgotten user is someone else's."""


@dataclass(frozen=True)
class EventMarks:
    last: int
    """The number of the latest event, of any name."""
    erasures: int
    """Rises whenever events are deleted."""


class EventTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, batches: Sequence[Batch]) -> list[Receipt]:
        """Store batches in one transaction. It is on the disk when this returns."""
        with self._database.writing() as database:
            return [_append(database.conn, batch) for batch in batches]

    def marks(self) -> EventMarks:
        with self._database.reading() as connection:
            query = "SELECT (SELECT max(number) FROM events), (SELECT count FROM erasures)"
            return EventMarks(*(mark or 0 for mark in connection.execute(query).fetchone()))

    def after(self, name: str, number: int) -> Iterator[StoredEvents]:
        """A name's events with higher numbers, some at a time."""
        return map(StoredEvents.of_rows, self._rows(name, number))

    def all(self, name: str) -> StoredEvents | None:
        parts = list(self.after(name, 0)) if self._database.path.exists() else []
        return StoredEvents.joined(parts) if parts else None

    def before(self, name: str, moment: float, domain: str | None) -> Iterator[list[tuple[Any, ...]]]:
        """The rows, as `StoredEvents.of_rows` takes them, of the events that happened before a time."""
        return self._rows(name, 0, _OLD, moment, domain)

    def delete_before(self, name: str, moment: float, domain: str | None, last: int) -> int:
        """Delete the rows of `before`, up to the number `last`. Gives their count."""
        with self._database.writing() as database:
            count_erasure(database.conn)
            query = f"DELETE FROM events WHERE name = ? AND number <= ? AND {_OLD}"
            return database.execute(query, [name, last, moment, domain]).rowcount

    def domains_of(self, users: Sequence[str]) -> list[tuple[str, str]]:
        """Each name and domain that has events under one of these ids."""
        with self._database.reading() as connection:
            query = f"SELECT DISTINCT name, domain FROM events WHERE {_OF_USERS}"
            return [(name, domain) for name, domain in connection.execute(query, [_in_hexadecimal(users)])]

    def delete_users(self, users: Sequence[str], name: str, domain: str) -> Counter[str]:
        """Delete their events in one domain. Gives each one's count."""
        theirs = f"FROM events WHERE {_OF_USERS} AND name = ? AND domain = ?"
        values = [_in_hexadecimal(users), name, domain]
        with self._database.writing() as database:
            if counts := Counter(row[0] for row in database.execute(f"SELECT user {theirs}", values)):
                database.execute(f"DELETE {theirs}", values)
                count_erasure(database.conn)
            return counts

    def summary(self, name: str, trained_through: int) -> list[sqlite3.Row]:
        """For each domain: its number of events, how many of them came after a fit, and their first and last times."""
        query = """
        SELECT domain, count(*) AS events, sum(number > ?) AS fresh,
            min(coalesce(time, stored_at)) AS first, max(coalesce(time, stored_at)) AS last
        FROM events WHERE name = ? GROUP BY domain
        """
        with self._database.reading() as connection:
            return connection.execute(query, [trained_through, name]).fetchall()

    def _rows(self, name: str, after: int, condition: str = "1", *values: object) -> Iterator[list[tuple[Any, ...]]]:
        query = _SELECT.format(condition=condition, limit=_ROWS_PER_READ)
        while True:
            with self._database.reading() as connection:
                (text,) = connection.execute(query, [name, after, *values]).fetchone()
            if rows := sorted(map(_in_seconds, json.loads(text))):
                yield rows
            if len(rows) < _ROWS_PER_READ:
                return
            after = rows[-1][0]


def _in_hexadecimal(users: Sequence[str]) -> str:
    """A JSON list for `_OF_USERS`. SQLite's JSON functions would cut the ids themselves at a NUL."""
    return json.dumps([user.encode(errors="replace").hex().upper() for user in users])


def _in_seconds(row: list[Any]) -> tuple[Any, ...]:
    row[1], row[7] = row[1] / 1e6, row[7] and row[7] / 1e6
    return tuple(row)


def _append(connection: sqlite3.Connection, batch: Batch) -> Receipt:
    name, events, linked = batch.name, batch.events, batch.linked_domains
    kept, now = events, time.time()
    if are_forgotten := forgotten_test(connection):
        forgotten = are_forgotten([unlinked_id(each.user) if each.domain in linked else each.user for each in events])
        forgotten |= are_forgotten([scoped_id(name, event.domain, event.user) for event in events])
        kept = [event for event, gone in zip(events, forgotten, strict=True) if not gone]
    # A tick apart, so that events without times keep their order.
    rows, added = [(name, now - _TICK * (len(kept) - place), *event) for place, event in enumerate(kept)], 0
    for some in (rows[span] for span in spans(len(rows), _ROWS_PER_INSERT)):
        places = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
        added += connection.execute(_INSERT + places, [cell for row in some for cell in row]).rowcount
    return Receipt(added, len(kept) - added, len(events) - len(kept))
