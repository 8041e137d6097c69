"""Open any input as a table, and give every failure the input's name."""

import errno
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING

from tastebridge.core.base.context import Context, current_threads
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading import source
from tastebridge.core.data.reading.layout import LayoutDetector
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.table import CellTable, log
from tastebridge.core.data.reading.text import open_text
from tastebridge.core.data.reading.typed import open_memory, open_parquet, workbook_as_csv

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def open_table(file: TableFile, known: Container[str] = (), may_be_list: bool = False) -> Iterator[CellTable]:
    """`known` and `may_be_list` help to tell the layout of text: see `LayoutDetector`."""
    import duckdb

    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    settings = {**offline, "threads": str(current_threads())}
    try:
        with (
            TemporaryDirectory(prefix="tastebridge-") as scratch,
            duckdb.connect(config={**settings, "temp_directory": str(Path(scratch, "spill"))}) as db,
        ):
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield _open(db, Path(scratch), LayoutDetector(file, known, may_be_list))
    except TastebridgeError as error:
        joint = ", " if re.match(r"(line|row) \d+:", str(error)) else ": "
        raise TastebridgeError(f"{file.origin}{joint}{error}") from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise TastebridgeError(
                f"cannot read {file.origin}: there is no room for a working copy in {gettempdir()} "
                f"({error.strerror}); free some space, or set TMPDIR to another folder"
            ) from None
        raise TastebridgeError(f"cannot read {file.origin}: {error.strerror or error}") from None
    except (duckdb.Error, UnicodeError) as error:
        raise TastebridgeError(f"cannot read {file.origin}: {str(error).splitlines()[0]}") from error


def _open(db: "DuckDBPyConnection", scratch: Path, detector: LayoutDetector) -> CellTable:
    file, copy = detector.file, scratch / "rows"
    if data_source := file.data_source:
        import pyarrow as pa

        if not (batches := list(data_source.read(str(file.path).partition(":")[2], Context()))):
            raise TastebridgeError("has no rows of data")
        table = open_memory(db, copy, file.model_copy(update={"data": pa.Table.from_batches(batches)}))
        table.detected["format"] = data_source.name
        return table
    if file.path is None:
        return open_memory(db, copy, file)
    path = source.stage(file.path, scratch)
    signature = source.first_bytes(path)
    if signature.startswith(b"PAR1\x15"):
        return open_parquet(db, path, file)
    if signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet, text = workbook_as_csv(path, file.sheet)
        table = open_text(db, copy, iter([text]), detector, ",")
        table.detected = {"format": "workbook", "sheet": sheet, "header": table.detected["header"]}
        return table
    encoding = file.encoding or source.detect_encoding(path)
    if not file.encoding and not encoding.startswith("utf"):
        log.info("%s: read as %s; if accents look wrong, set `encoding`", file.origin, encoding)
    table = open_text(db, copy, source.text_blocks(path, encoding), detector, file.separator)
    table.detected["encoding"] = encoding.replace("_", "-")
    path.unlink()
    return table
