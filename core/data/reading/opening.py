"""Open any input as a table, and give every failure the input's name."""

import errno
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.data_source import ADDRESS
from tastebridge.core.data.reading import source
from tastebridge.core.data.reading.arrow import pa
from tastebridge.core.data.reading.detection import FormatDetector
from tastebridge.core.data.reading.folders import Part, joined_tables, parts_of, placed, reading_part
from tastebridge.core.data.reading.json_lines import is_json_lines, open_json_lines
from tastebridge.core.data.reading.layouts import TEXT_LAYOUTS, from_matrix
from tastebridge.core.data.reading.settings import RatingsFile, TableFile
from tastebridge.core.data.reading.table import MAX_COLUMNS, CellTable, log
from tastebridge.core.data.reading.text import DelimitedText
from tastebridge.core.data.reading.typed import open_batches, open_memory, open_parquet
from tastebridge.core.data.reading.workbook import save_as_csv


@contextmanager
def open_table(
    file: TableFile,
    known: Container[str] = (),
    may_be_list: bool = False,
    more: Sequence[Path] = (),
    only: Sequence[Part] = (),
) -> Iterator[CellTable]:
    """The bad rows that the block finds stop the load when it ends, or else are reported as skipped.

    `more` are further files with the same settings, and `only` are Parquet parts to read in place of the whole path.
    For `known` and `may_be_list`, see `FormatDetector`.
    """
    origin = origin_of(file, more)
    try:
        with ExitStack() as cleanup:
            if only:
                table = joined_tables(only, [open_parquet(part.path, file, part.row_groups) for part in only])
            else:
                table = _open(FormatDetector(file, known, may_be_list), more, cleanup)
            try:
                yield table
            except TastebridgeError:
                table.stop_if_mostly_bad()
                table.stop_at_bad_rows(advise=False)  # They may be the cause.
                raise
            table.stop_at_bad_rows(advise=True)
            for bad in table.bad_rows:
                rows = counted(bad.count, "bad rows")
                log.warning(f"{origin}: skipped {rows}, first at {bad.place}: {bad.problem}")
    except TastebridgeError as error:
        raise placed(origin, error) from None
    except OSError as error:
        raise TastebridgeError(f"cannot read {_failure(error, file, origin)}") from None
    except (pa.ArrowException, UnicodeError) as error:
        raise TastebridgeError(f"cannot read {origin}: {str(error).partition(chr(10))[0]}") from error


def origin_of(file: TableFile, more: Sequence[Path]) -> str:
    return f"{file.origin} (with {len(more):,} more)" if more else file.origin


def _failure(error: OSError, file: TableFile, origin: str) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"{origin}: there is no room for a working copy in {gettempdir()} ({error.strerror}); "
            "free some space, or set TMPDIR to another folder"
        )
    if error.errno == errno.ENOENT and isinstance(file.path, Path) and (address := ADDRESS.fullmatch(origin)):
        return f"{origin}: {error.strerror}, and no data source is called '{address[1]}' (see `tastebridge plugins`)"
    return f"{error.filename or origin}: {error.strerror or error}"


def _open(detector: FormatDetector, more: Sequence[Path], cleanup: ExitStack) -> CellTable:
    file, numbers = detector.file, count()
    if data_source := file.data_source:
        batches = data_source.read(str(file.path).partition(":")[2], Context())
        if hasattr(batches, "close"):  # A generator may hold a connection.
            cleanup.enter_context(closing(batches))  # type: ignore[type-var]
        return _with_a_row_per_event(open_batches(batches, data_source.name, file))
    if file.path is None:
        return _with_a_row_per_event(open_memory(file))
    scratch = cache(lambda: Path(cleanup.enter_context(TemporaryDirectory(prefix="tastebridge-"))))

    def new_path() -> Path:
        return scratch() / str(next(numbers))

    if not more and (str(file.path) == "-" or not file.path.is_dir()):
        return _with_a_row_per_event(_open_file(file.path, detector, new_path))
    parts = [part for path in (file.path, *more) for part in parts_of(path, str(path) if more else "")]
    if not parts:
        raise TastebridgeError("the folder holds no file")
    tables = []
    for part in parts:
        with reading_part(part):
            tables.append(_with_a_row_per_event(_open_file(part.path, detector, new_path)))
    return joined_tables(parts, tables)


def _open_file(given: Path, detector: FormatDetector, new_path: source.NewPath) -> CellTable:
    file, path = detector.file, source.plain_file(given, new_path)
    signature = source.first_bytes(path)
    if signature.startswith(b"PAR1\x15"):
        return open_parquet(path, file)
    if signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet = save_as_csv(path, file.sheet, copy := new_path())
        table = _open_text(source.Text(copy, "utf-8"), detector, ",")
        del table.detected["separator"]
        table.detected |= {"format": "workbook", "sheet": sheet}
        return table
    if signature.startswith(b"SQLite format 3\0") or signature[8:12] == b"DUCK":
        scheme = "sqlite" if signature.startswith(b"SQLite") else "duckdb"
        raise TastebridgeError(f"is a database: name one of its tables, as in {scheme}:{given}#TABLE")
    encoding = file.encoding or source.detect_encoding(path)
    if not file.encoding and not encoding.startswith("utf"):
        log.info("%s: read as %s; if accents look wrong, set `encoding`", given, encoding)
    table = _open_text(source.Text(path, encoding), detector, file.separator)
    table.detected["encoding"] = encoding.replace("_", "-").removesuffix("-sig")
    return table


def _open_text(text: source.Text, detector: FormatDetector, separator: str | None) -> CellTable:
    head, file = next(text.blocks()).text, detector.file
    if head.count("\0") > len(head) / 4:
        raise TastebridgeError("is not text; if it is UTF-16 without a byte-order mark, set `encoding: utf-16-le`")
    if separator is None and is_json_lines(head):
        return open_json_lines(text, file)
    delimited = DelimitedText.detect(text, head, detector, separator)
    return TEXT_LAYOUTS[file.layout](delimited, file) if file.layout in TEXT_LAYOUTS else delimited.as_table(detector)


def _with_a_row_per_event(table: CellTable) -> CellTable:
    file = table.file
    if file.layout == "matrix" and table.rows:
        # A matrix of pairs to predict has no settings for its values, but its cells must be told from blanks too.
        return from_matrix(table, file if isinstance(file, RatingsFile) else RatingsFile.model_construct(**dict(file)))
    if file.layout in TEXT_LAYOUTS and "layout" not in table.detected:
        raise TastebridgeError(f"`layout: {file.layout}` is for delimited text and workbooks")
    if table.width > MAX_COLUMNS:
        raise TastebridgeError(
            f"has {table.width:,} columns; the limit is {MAX_COLUMNS:,}, unless its `layout` is matrix or lists"
        )
    return table
