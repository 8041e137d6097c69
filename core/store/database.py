"""Transactions on the store's file.

The store keeps SQLite's rollback journal rather than WAL: it stays one file, opens from a read-only folder, and a
large model is written once instead of twice.
"""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.store import format_2

if TYPE_CHECKING:
    import sqlite_utils

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"TBRG")
LOCK_WAIT_SECONDS = 120
_WAIT_STEP_MILLISECONDS = 250
_NO_SPACE = "if the disk is full, free some space. What was stored before is unchanged"
_NO_ACCESS = "check the permissions of the file and its folder, or name another store with --store"
_ADVICE = {
    sqlite3.SQLITE_FULL: _NO_SPACE,
    sqlite3.SQLITE_IOERR: _NO_SPACE,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_BUSY: "another program has it open in a transaction",
    sqlite3.SQLITE_CORRUPT: "restore a copy of it, or name another store with --store",
}


class StoreError(TastebridgeError):
    """The file could not be read or written: the fault is not in what was asked."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._unmigrated: tuple[int, format_2.TableRows] | None = None
        """For an old store that cannot be written: when it last changed, and the rows that a migration would add."""

    @contextlib.contextmanager
    def writing(self) -> Iterator["sqlite_utils.Database"]:
        """All or nothing. Creates or migrates the store first."""
        import sqlite_utils  # Not at the top: it imports pandas if it can, and readers should not wait for that.

        from tastebridge.core.store.schema import migrations

        with self._connection("rwc") as connection:
            if self.path.stat().st_size == 0:
                # Deleting runs then gives their space back. It can be chosen only before the first transaction.
                _when_unlocked(connection, "PRAGMA auto_vacuum = FULL")
            # A deferred transaction that later writes fails at once when another process holds the lock.
            _when_unlocked(connection, "BEGIN IMMEDIATE")
            database = sqlite_utils.Database(connection, execute_plugins=False)
            if self._version(connection) < FORMAT_VERSION:
                migrations.apply(database)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield database
            if connection.in_transaction:
                _when_unlocked(connection, "COMMIT")

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, whose rows can be read by column name."""
        self.require()
        with self._connection("rw") as connection:
            if self._version(connection) < FORMAT_VERSION:
                self._migrate_for_reading(connection)
            connection.row_factory = sqlite3.Row
            connection.execute("BEGIN")
            yield connection

    def require(self) -> None:
        if not self.path.exists():
            raise TastebridgeError(
                f"there is no store at {self.path}: `fit` or `run` makes one, and --store names another"
            )

    def _migrate_for_reading(self, connection: sqlite3.Connection) -> None:
        """Migrate the file or, if it cannot be written, give this connection the new tables as temporary ones."""
        changed = self.path.stat().st_mtime_ns
        if self._unmigrated is None or self._unmigrated[0] != changed:
            try:
                with self.writing():
                    return
            except TastebridgeError:
                if self._version(connection) != 1:
                    raise
            self._unmigrated = changed, format_2.new_rows(connection)
        connection.execute("PRAGMA temp_store = MEMORY")
        format_2.add_tables(connection, self._unmigrated[1], "temp")
        connection.commit()

    @contextlib.contextmanager
    def _connection(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        try:
            if mode == "rwc":
                self.path.parent.mkdir(parents=True, exist_ok=True)
                # The store holds personal ratings. SQLite gives its journal the permissions of the file.
                with contextlib.suppress(FileExistsError):
                    self.path.resolve().touch(0o600, exist_ok=False)
            with contextlib.closing(sqlite3.connect(address, timeout=LOCK_WAIT_SECONDS, uri=True)) as connection:
                connection.execute("PRAGMA foreign_keys = ON")
                yield connection
        except (sqlite3.DatabaseError, OSError) as error:
            advice = _ADVICE.get(_code_of(error), "")
            raise StoreError(f"cannot use the store {self.path}: {error}{advice and '; '}{advice}") from error

    def _version(self, connection: sqlite3.Connection) -> int:
        version, application, tables = _when_unlocked(
            connection, "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise TastebridgeError(f"{self.path} is another program's database, not a Tastebridge store")
        if version > FORMAT_VERSION:
            raise TastebridgeError(
                f"{self.path} is from a newer Tastebridge "
                f"(format {version}; this one reads up to {FORMAT_VERSION}): upgrade to open it"
            )
        return int(version)


def _code_of(error: Exception) -> int:
    """SQLite's primary result code, or 0."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _when_unlocked(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Wait for the lock in short steps, because Ctrl-C cannot end a wait inside SQLite."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    connection.execute(f"PRAGMA busy_timeout = {_WAIT_STEP_MILLISECONDS}")
    try:
        while True:
            try:
                return connection.execute(statement)
            except sqlite3.OperationalError as error:
                if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
    finally:
        connection.execute(f"PRAGMA busy_timeout = {1000 * LOCK_WAIT_SECONDS}")
