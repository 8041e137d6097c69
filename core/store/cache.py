"""Cached results in the store. Any of them may be deleted at any time; it is then computed again."""

import sqlite3
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import Packed
from tastebridge.core.base.table import Table
from tastebridge.core.store.artifacts import read_artifact, write_artifact
from tastebridge.core.store.database import Database

TRIAL = "trial"
# Trials go last: they are small, and they are what lets an experiment resume.
_EVICT = f"""
DELETE FROM artifacts WHERE id IN (
    SELECT id FROM (
        SELECT id, sum(bytes) OVER (ORDER BY kind = '{TRIAL}' DESC, used DESC, id DESC) AS held
        FROM cache JOIN artifacts ON id = artifact
    ) WHERE held > ?
)"""


@dataclass(frozen=True)
class CacheEntry:
    key: str
    kind: str
    """A stage, or TRIAL."""
    recipe: str
    """The part of the key that is known without the data."""
    packed: Packed


def size_of(packed: Packed) -> int:
    return len(packed.manifest) + sum(array.nbytes for array in packed.arrays)


class Cache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> Packed | None:
        if not self._database.path.exists():
            return None
        with self._database.reading() as connection:
            row = connection.execute("SELECT artifact FROM cache WHERE key = ?", [key]).fetchone()
            return row and _read(connection, row["artifact"])

    def used_in(self, scope: str, recipes: Collection[str]) -> dict[str, Packed]:
        """What earlier work in this scope made by these recipes: all that a worker without the store may need."""
        with self._database.reading() as connection:
            rows = connection.execute("SELECT * FROM cache JOIN cache_scopes USING (key) WHERE scope = ?", [scope])
            found = {row["key"]: _read(connection, row["artifact"]) for row in rows if row["recipe"] in recipes}
        return {key: packed for key, packed in found.items() if packed}

    def add(self, entries: Iterable[CacheEntry], used: Iterable[str], scope: str, limit: float) -> None:
        """Store entries, note that the keys in `used` served in `scope`, and drop the oldest past `limit` bytes."""
        now = time.time()
        with self._database.writing() as database:
            for entry in entries:
                if size_of(entry.packed) <= limit:
                    database.execute(
                        "DELETE FROM artifacts WHERE id = (SELECT artifact FROM cache WHERE key = ?)", [entry.key]
                    )
                    artifact = write_artifact(database, entry.packed, None)
                    database.execute(
                        "INSERT INTO cache VALUES (?, ?, ?, ?, ?)", [entry.key, entry.kind, entry.recipe, now, artifact]
                    )
            for key in used:
                database.execute("UPDATE cache SET used = ? WHERE key = ?", [now, key])
                database.execute(
                    "INSERT OR IGNORE INTO cache_scopes SELECT key, ? FROM cache WHERE key = ?", [scope, key]
                )
            (held,) = database.execute("SELECT total(bytes) FROM cache JOIN artifacts ON id = artifact").fetchone()
            if held > limit:
                database.execute(_EVICT, [limit])

    def contents(self) -> Table:
        """A row per kind of entry."""
        names, rows = ("kind", "entries", "megabytes"), []
        if self._database.path.exists():
            with self._database.reading() as connection:
                rows = connection.execute(
                    "SELECT kind, count(*), sum(bytes) / 1e6 FROM cache JOIN artifacts ON id = artifact GROUP BY kind"
                ).fetchall()
        return Table.of((dict(zip(names, row, strict=True)) for row in rows), names)

    def clear(self) -> None:
        """Delete every entry and give the space back. Runs and models stay."""
        if self._database.path.exists():
            with self._database.writing() as database:
                database.execute("DELETE FROM artifacts WHERE id IN (SELECT artifact FROM cache)")
                database.conn.commit()
                database.conn.execute("VACUUM")


def _read(connection: sqlite3.Connection, artifact: int) -> Packed | None:
    try:
        return read_artifact(connection, artifact, "a cached result")
    except TastebridgeError:  # A damaged entry is a missing one.
        return None
