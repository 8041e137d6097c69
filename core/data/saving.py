"""Output files that appear whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.data.formats import print_rows

_STYLES = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".tex": "latex",
}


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
    """A column may be blank in the first tables, so all wait on disk until each column's type is known."""
    import pyarrow as pa
    from pyarrow import parquet

    schemas, spool = [], path.with_name("rows")
    with pa.OSFile(str(spool), "wb") as out:
        for table in map(Table.flat, tables):
            batch = pa.record_batch(table.columns)
            with pa.ipc.new_stream(out, batch.schema) as stream:
                stream.write(batch)
            schemas.append(batch.schema)
    fields = pa.unify_schemas(schemas, promote_options="permissive")
    schema = pa.schema([field.with_type(pa.float64()) if field.type == pa.null() else field for field in fields])
    with pa.OSFile(str(spool)) as rows, path.open("wb") as file:  # noqa: SIM117
        with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
            for _ in schemas:
                writer.write_table(pa.ipc.open_stream(rows).read_all().cast(schema))
