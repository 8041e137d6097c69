"""The table of forgotten users. It holds keyed hashes, by which an id can be recognised but not read."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Sequence

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.data.amendments import ForgottenTest
from tastebridge.core.store.database import Database

_FEW = 10_000
"""Up to this many ids are looked up. For more, reading the whole table is quicker."""


class Forgotten:
    def __init__(self, database: Database) -> None:
        self._database = database

    def test(self) -> ForgottenTest | None:
        """For the users who are forgotten by now; None if there are none."""
        if not self._database.path.exists():
            return None
        with self._database.reading() as connection:
            if (key := _key(connection)) is None:
                return None
            hashes = {row[0] for row in connection.execute("SELECT hash FROM forgotten")}
        return lambda users: np.array([each in hashes for each in _hashes(users, key)], bool)

    def add(self, users: Sequence[str]) -> None:
        """From now on, their events are not stored, and no model is stored with them."""
        with self._database.writing() as database:
            count_erasure(database.conn)
            (key,) = database.execute("SELECT key FROM erasures").fetchone()
            database.conn.executemany("INSERT OR IGNORE INTO forgotten VALUES (?)", zip(_hashes(users, key)))

    def remove(self, users: Sequence[str]) -> int:
        """Gives how many of them were forgotten."""
        with self._database.writing() as database:
            hashes = [] if (key := _key(database.conn)) is None else _hashes(users, key)
            return max(database.conn.executemany("DELETE FROM forgotten WHERE hash = ?", zip(hashes)).rowcount, 0)


def count_erasure(connection: sqlite3.Connection) -> None:
    """Tell those who follow the events to read them afresh."""
    if not connection.execute("UPDATE erasures SET count = count + 1").rowcount:
        connection.execute("INSERT INTO erasures VALUES (1, ?)", [secrets.token_bytes(16)])


def forgotten_test(connection: sqlite3.Connection) -> ForgottenTest | None:
    """As `Forgotten.test`, for use while this connection's transaction lasts."""
    if (key := _key(connection)) is None:
        return None

    def are_forgotten(users: Sequence[str]) -> Mask:
        hashes = _hashes(users, key)
        if len(hashes) <= _FEW:
            query = "SELECT hash FROM forgotten WHERE hash IN (SELECT value FROM json_each(?))"
            found = {row[0] for row in connection.execute(query, [json.dumps(hashes)])}
        else:
            found = {row[0] for row in connection.execute("SELECT hash FROM forgotten")}
        return np.array([each in found for each in hashes], bool)

    return are_forgotten


def _key(connection: sqlite3.Connection) -> bytes | None:
    """None while nobody is forgotten."""
    row = connection.execute("SELECT key FROM erasures WHERE EXISTS (SELECT 1 FROM forgotten)").fetchone()
    return row and bytes(row[0])


def _hashes(users: Sequence[str], key: bytes) -> list[int]:
    """Signed 64-bit numbers, as SQLite keeps them."""
    digests = (hashlib.blake2b(user.encode(errors="replace"), digest_size=8, key=key).digest() for user in users)
    return [int.from_bytes(digest, signed=True) for digest in digests]
