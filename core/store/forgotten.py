"""The table of forgotten users. It holds keyed hashes, by which an id can be recognised but not read."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Sequence
from functools import partial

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
            return partial(_among, _every_hash(connection), key)

    def add(self, users: Sequence[str]) -> list[str]:
        """From now on, their events are not stored, and no model is stored with them. Gives those who are new here."""
        with self._database.writing() as database:
            hashes, query = (
                _hashes(users, _key_to_add(database.conn)),
                "INSERT OR IGNORE INTO forgotten VALUES (?, NULL)",
            )
            return [user for user, own in zip(users, hashes, strict=True) if database.execute(query, [own]).rowcount]

    def add_linked(self, name: str, links: Sequence[tuple[str, str, str]]) -> None:
        """Each link is a domain of the model `name`, an id in that domain alone, and the user that it stands for."""
        with self._database.writing() as database:
            key = _key_to_add(database.conn)
            hashes = _hashes([scoped_id(name, domain, own) for domain, own, _ in links], key)
            owners = _hashes([user for _, _, user in links], key)
            database.conn.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", zip(hashes, owners, strict=True))

    def remove(self, users: Sequence[str]) -> int:
        """Gives how many of them were forgotten."""
        with self._database.writing() as database:
            hashes = [] if (key := _key(database.conn)) is None else _hashes(users, key)
            query = "DELETE FROM forgotten WHERE {} IN (SELECT value FROM json_each(?))"
            database.execute(query.format("owner"), [json.dumps(hashes)])
            return database.execute(query.format("hash"), [json.dumps(hashes)]).rowcount


def scoped_id(name: str, domain: str, user: str) -> str:
    """An id that means a forgotten user only in one domain of one model."""
    return f"{name}\0{domain}\0{user}"


def count_erasure(connection: sqlite3.Connection) -> None:
    """Tell those who follow the events to read them afresh."""
    _key_to_add(connection)
    connection.execute("UPDATE erasures SET count = count + 1")


def _key_to_add(connection: sqlite3.Connection) -> bytes:
    """The hashes' key, which is made when it is first needed."""
    query = "INSERT INTO erasures SELECT 0, ? WHERE NOT EXISTS (SELECT 1 FROM erasures)"
    connection.execute(query, [secrets.token_bytes(16)])
    return bytes(connection.execute("SELECT key FROM erasures").fetchone()[0])


def forgotten_test(connection: sqlite3.Connection) -> ForgottenTest | None:
    """As `Forgotten.test`, for use while this connection's transaction lasts."""
    if (key := _key(connection)) is None:
        return None

    def are_forgotten(users: Sequence[str]) -> Mask:
        if len(users) > _FEW:
            return _among(_every_hash(connection), key, users)
        query, hashes = "SELECT hash FROM forgotten WHERE hash IN (SELECT value FROM json_each(?))", _hashes(users, key)
        return np.isin(hashes, [row[0] for row in connection.execute(query, [json.dumps(hashes)])])

    return are_forgotten


def _every_hash(connection: sqlite3.Connection) -> set[int]:
    return {row[0] for row in connection.execute("SELECT hash FROM forgotten")}


def _among(hashes: set[int], key: bytes, users: Sequence[str]) -> Mask:
    return np.array([each in hashes for each in _hashes(users, key)], bool)


def _key(connection: sqlite3.Connection) -> bytes | None:
    """None while nobody is forgotten."""
    row = connection.execute("SELECT key FROM erasures WHERE EXISTS (SELECT 1 FROM forgotten)").fetchone()
    return row and bytes(row[0])


def _hashes(users: Sequence[str], key: bytes) -> list[int]:
    """Signed 64-bit numbers, as SQLite keeps them."""
    digests = (hashlib.blake2b(user.encode(errors="replace"), digest_size=8, key=key).digest() for user in users)
    return [int.from_bytes(digest, signed=True) for digest in digests]
