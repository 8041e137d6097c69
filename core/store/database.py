"""Transactions on the store's file.

The store keeps SQLite's rollback journal rather than WAL: it stays one file, opens from a read-only folder, and a
large model is written once instead of twice.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tastebridge.core.errors import TastebridgeError

if TYPE_CHECKING:
    import sqlite_utils

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"TBRG")
LOCK_WAIT_SECONDS = 120


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def writing(self) -> Iterator["sqlite_utils.Database"]:
        """All or nothing. Creates or migrates the store first."""
        import sqlite_utils  # Not at the top: it imports pandas if it can, and readers should not wait for that.

        from tastebridge.core.store.schema import migrations

        with self._connection("rwc") as connection:
            # A deferred transaction that later writes fails at once when another process holds the lock.
            connection.execute("BEGIN IMMEDIATE")
            database = sqlite_utils.Database(connection, execute_plugins=False)
            if self._version(connection) < FORMAT_VERSION:
                migrations.apply(database)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield database
            connection.commit()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, whose rows can be read by column name."""
        if not self.path.exists():
            raise TastebridgeError(
                f"there is no store at {self.path}: `fit` or `run` makes one, and --store names another"
            )
        with self._connection("rw") as connection:
            if self._version(connection) < FORMAT_VERSION:
                with self.writing():
                    pass
            connection.row_factory = sqlite3.Row
            connection.execute("BEGIN")
            yield connection

    @contextlib.contextmanager
    def _connection(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        try:
            if mode == "rwc":
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(address, LOCK_WAIT_SECONDS, uri=True)) as connection:
                connection.execute("PRAGMA foreign_keys = ON")
                yield connection
        except (sqlite3.DatabaseError, OSError) as error:
            raise TastebridgeError(f"cannot use the store {self.path}: {error}") from error

    def _version(self, connection: sqlite3.Connection) -> int:
        version, application, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise TastebridgeError(f"{self.path} is another program's database, not a Tastebridge store")
        if version > FORMAT_VERSION:
            raise TastebridgeError(
                f"{self.path} is from a newer Tastebridge "
                f"(format {version}; this one reads up to {FORMAT_VERSION}): upgrade to open it"
            )
        return int(version)
