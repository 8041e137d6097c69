"""A table or a query of a database, over a connection that cannot write."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field

from tastebridge.core import Config, Context, DataSource, TastebridgeError
from tastebridge.core.cli import import_extra

_BATCH_ROWS = 100_000
_STREAM_ERRORS = (ValueError, OSError)
"""What pyarrow raises when the database fails after the first rows."""
_SAMPLE = "CREATE TABLE ratings AS SELECT 'Ada' AS person, 7 AS item, 4.5 AS rating"


class DatabaseConfig(Config):
    query: str | None = Field(None, description="A SELECT statement, in place of the address's #TABLE")


class Database(DataSource):
    """A location is `DATABASE#TABLE`, or the database alone if there is a `query`."""

    config: DatabaseConfig

    def read(self, location: str, context: Context) -> Iterator[Any]:
        query = self.config.query
        database, _, table = location.rpartition("#") if "#" in location else (location, "", "")
        if bool(table) == bool(query):
            raise TastebridgeError("either end the address in #TABLE or set `query`" + ", not both" * bool(query))
        if self.reads_file and not Path(database).is_file():
            raise TastebridgeError(f"there is no database file {database}")
        select = query.strip().rstrip(";") if query else f"SELECT * FROM {'.'.join(map(_quoted, table.split('.')))}"
        # Only what gives rows can stand in brackets. The line break ends a comment.
        return self._batches(database, f"({select}\n) AS given", context)

    @abstractmethod
    def _batches(self, database: str, rows: str, context: Context) -> Iterator[Any]:
        """`rows` is SQL that can follow FROM."""


class Sqlite(Database):
    """`sqlite:FILE#TABLE`. A column may mix types, which Arrow's may not, so every cell is read as text."""

    name = "sqlite"
    reads_file = True

    def _batches(self, database: str, rows: str, context: Context) -> Iterator[Any]:
        driver = import_extra("adbc_driver_sqlite.dbapi", "databases")
        try:
            with driver.connect(f"{Path(database).absolute().as_uri()}?mode=ro") as db, db.cursor() as cursor:
                cells = [f"{self._as_text(_quoted(name))} AS {_quoted(name)}" for name in _schema(cursor, rows).names]
                cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_BATCH_ROWS)})
                cursor.execute(f"SELECT {', '.join(cells)} FROM {rows}")
                yield from cursor.fetch_record_batch()
        except (driver.Error, *_STREAM_ERRORS) as error:
            raise _refusal(error) from None

    @staticmethod
    def _as_text(cell: str) -> str:
        """As the reader spells typed cells: 7.0 is `7`. `quote` keeps all of a fraction's digits."""
        return f"""CASE typeof({cell})
            WHEN 'null' THEN ''
            WHEN 'blob' THEN iif(CAST({cell} AS TEXT) GLOB '*[^ -~]*' OR instr({cell}, x'00'),
                lower(hex({cell})), CAST({cell} AS TEXT))
            WHEN 'real' THEN iif({cell} = round({cell}) AND abs({cell}) < {2**53},
                CAST(CAST({cell} AS INTEGER) AS TEXT), quote({cell}))
            ELSE CAST({cell} AS TEXT) END"""

    def sample(self, folder: Path) -> str:
        import sqlite3

        with closing(sqlite3.connect(folder / "sample.db")) as db:
            db.execute(_SAMPLE)
        return f"{folder / 'sample.db'}{'' if self.config.query else '#ratings'}"


class DuckDb(Database):
    """`duckdb:FILE#TABLE`. A query sees that database alone, and no other file or address."""

    name = "duckdb"
    reads_file = True

    def _batches(self, database: str, rows: str, context: Context) -> Iterator[Any]:
        duckdb = import_extra("duckdb", "databases")
        with TemporaryDirectory(prefix="tastebridge-") as spill:
            settings = {"threads": context.threads, "temp_directory": spill, "autoinstall_known_extensions": False}
            try:
                with duckdb.connect(str(Path(database).absolute()), read_only=True, config=settings) as db:
                    db.execute("SET enable_external_access = false; SET enable_progress_bar = false")
                    yield from db.sql(f"SELECT * FROM {rows}").to_arrow_reader(_BATCH_ROWS)
            except (duckdb.Error, *_STREAM_ERRORS) as error:
                raise _refusal(error) from None

    def sample(self, folder: Path) -> str:
        with import_extra("duckdb", "databases").connect(folder / "sample.duckdb") as db:
            db.execute(_SAMPLE)
        return f"{folder / 'sample.duckdb'}{'' if self.config.query else '#ratings'}"


class PostgreSql(Database):
    """`postgresql://USER@HOST:PORT/DATABASE#TABLE`. libpq itself takes the password from PGPASSWORD or ~/.pgpass."""

    name = "postgresql"

    def _batches(self, database: str, rows: str, context: Context) -> Iterator[Any]:
        if not database.startswith("//"):
            raise TastebridgeError("the address must be like postgresql://USER@HOST:PORT/DATABASE#TABLE")
        driver = import_extra("adbc_driver_postgresql.dbapi", "databases")
        try:
            with driver.connect(f"postgresql:{database}") as db, db.cursor() as cursor:
                cursor.execute("SET TRANSACTION READ ONLY")
                cursor.execute(f"SELECT {', '.join(map(self._selected, _schema(cursor, rows)))} FROM {rows}")
                yield from cursor.fetch_record_batch()
        except (driver.Error, *_STREAM_ERRORS) as error:
            raise _refusal(error) from None

    @staticmethod
    def _selected(field: Any) -> str:
        """The server spells the types that Arrow lacks, such as uuid, of which the driver would give the bytes."""
        name, kind = _quoted(field.name), (field.metadata or {}).get(b"ADBC:postgresql:typname")
        if kind is None:
            return name
        return f"trim_scale({name})::text AS {name}" if kind == b"numeric" else f"{name}::text AS {name}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _schema(cursor: Any, rows: str) -> Any:
    cursor.execute(f"SELECT * FROM {rows} LIMIT 0")
    return cursor.fetch_arrow_table().schema


def _refusal(error: Exception) -> TastebridgeError:
    return TastebridgeError(f"the database says: {str(error).strip().splitlines()[0]}")
