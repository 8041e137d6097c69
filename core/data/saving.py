"""Output files that appear whole or not at all."""

import contextlib
import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.data.formats import print_rows

_STYLES = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".parquet": "parquet"}
_SQL_TYPES = {str: "VARCHAR", int: "BIGINT", bool: "BOOLEAN"}


@contextlib.contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path, in a folder of its own, whose file takes the place of `path` if the block ends well.

    What is written is often personal, so a new file is for its owner alone. One that is replaced keeps its permissions.
    """
    final = Path(path).expanduser().resolve()
    try:
        if final.exists() and not final.is_file():
            raise TastebridgeError(f"cannot write {path}: it is not an ordinary file")
        with TemporaryDirectory(prefix=".tastebridge-", dir=final.parent) as folder:
            draft = Path(folder, "draft" + final.suffix)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, draft)
            else:
                draft.chmod(0o600)
            draft.replace(final)
    except OSError as error:
        raise TastebridgeError(f"cannot write {path}: {error.strerror or error}") from error


def write_rows(tables: Table | Iterable[Table], path: str | os.PathLike[str]) -> None:
    """Save tables with the same columns as one file, holding one of them at a time. The suffix picks the format."""
    style = _STYLES.get(Path(path).suffix.lower())
    if style is None:
        raise TastebridgeError(f"cannot tell what to write to {path}: end its name in one of {', '.join(_STYLES)}")
    with whole_file(path) as draft:
        if style == "parquet":
            _write_parquet([tables] if isinstance(tables, Table) else tables, draft)
        else:
            _write_text(tables, style, draft)


def _write_text(tables: Table | Iterable[Table], style: str, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        print_rows(tables, style, stream)


def _write_parquet(tables: Iterable[Table], path: Path) -> None:
    """DuckDB cannot append to Parquet, so the rows wait on disk as JSON Lines."""
    import duckdb

    kinds: dict[str, type | None] = {}

    def noting_kinds() -> Iterator[Table]:
        for table in tables:
            for name, column in table.columns.items():
                kinds[name] = kinds.get(name) or next((type(cell) for cell in column if cell is not None), None)
            # By position, since DuckDB matches JSON keys to columns by rules of its own.
            yield Table({f"c{position}": column for position, column in enumerate(table.columns.values())})

    spool = path.with_name("rows")
    _write_text(noting_kinds(), "jsonl", spool)
    types = {f"c{position}": _SQL_TYPES.get(kind or float, "DOUBLE") for position, kind in enumerate(kinds.values())}
    names = [duckdb.ColumnExpression(key).alias(name) for key, name in zip(types, kinds, strict=True)]
    settings = {"threads": "1", "autoinstall_known_extensions": "false", "temp_directory": str(path.with_name("spill"))}
    try:
        with duckdb.connect(config=dict(settings)) as database:
            database.execute("SET enable_progress_bar = false")
            rows = database.read_json(
                glob.escape(str(spool)), columns=types, format="newline_delimited", hive_partitioning=False
            )
            rows.select(*names).write_parquet(str(path), compression="zstd")
    except duckdb.IOException as error:
        raise OSError(str(error)) from error
