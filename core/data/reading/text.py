"""Delimited text and JSON Lines as tables."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.layout import UNIT_SEPARATOR, Dialect, Layout, LayoutDetector, Record
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.source import MAX_LINE
from tastebridge.core.data.reading.table import CellTable, check_width, literal, log, sample_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_HEAD_LINES = 2000
_SEPARATOR_NAMES = {"\t": "tab", " ": "space", UNIT_SEPARATOR: "none"}
_WHITESPACE = literal(" \t\xa0")


def open_text(
    db: "DuckDBPyConnection", copy: Path, blocks: Iterator[str], detector: LayoutDetector, separator: str | None
) -> CellTable:
    """Make a table of decoded text, which is written to `copy` for DuckDB to parse."""
    head, file = next(blocks, ""), detector.file
    if head.count("\0") > len(head) / 4:
        raise TastebridgeError("is not text; if it is UTF-16 without a byte-order mark, set `encoding: utf-16-le`")
    if separator is None and re.match(r'\s*(\[\s*\{\s*"|\{ *\n)', head):
        raise TastebridgeError("is one JSON document; save it as JSON Lines, with an object on each line")
    if separator is None and re.match(r'\s*\{\s*"', head):
        _write(copy, chain([head], blocks))
        return _open_json_lines(db, copy, file)
    stream = StringIO(head)
    lines = list(islice(stream, _HEAD_LINES))
    layout = detector.detect(lines, separator)
    start = layout.header.last_line if layout.header else layout.rows[0].line - 1 if layout.rows else 0
    check_width(layout.width)
    for row in layout.above:
        if not file.header and sum(map(bool, row.cells)) >= layout.width:
            raise TastebridgeError(
                f"line {row.line} looks like data, but stands above what looks like the header; "
                f"set `header: {start}` to ignore the lines above it, or `header: false`"
            )
    _write(copy, map(layout.dialect.normalise, chain(lines[start:], [stream.read()], blocks)))
    if layout.header and (layout.above or not (file.header or detector.count_names(layout.header))):
        above = f" and ignored the {len(layout.above)} above it" if layout.above else ""
        log.info("%s: took line %d as the header%s; `header` overrules this", file.origin, layout.header.line, above)
    return _open_delimited(db, copy, file, layout, start)


def _open_delimited(db: "DuckDBPyConnection", copy: Path, file: TableFile, layout: Layout, start: int) -> CellTable:
    """`copy` holds the data rows alone, which follow line `start` of the user's file."""
    dialect, width = layout.dialect, layout.width
    db.execute(f"CREATE VIEW cells AS {scan(copy, dialect, width)}")
    detected = {"format": "text", "separator": _SEPARATOR_NAMES.get(dialect.separator, dialect.separator)}
    detected["header"] = f"line {layout.header.line}" if layout.header else "none"
    header = layout.header.cells[:width] if layout.header else None
    table = CellTable(file, db, header, width, [row.cells for row in layout.rows], detected)
    table.locate = partial(_locate, copy, dialect, start, layout.fits)
    table.check_syntax = partial(_check_rejects, table, copy, dialect, start)
    # DuckDB keeps every row it rejects in memory, so a fault that shows in the first lines is not left to it.
    for row in layout.rows[:-1]:
        if not (file.skip_bad_rows or layout.fits(row) or row.line < row.last_line):
            text = dialect.delimiter.join(row.cells)
            table.report_bad_rows(1, _wrong_width(row.line, text, row.filled > width, dialect, width))
    return table


def _write(copy: Path, blocks: Iterable[str]) -> None:
    with copy.open("w", encoding="utf-8", newline="") as out:
        out.writelines(blocks)


def scan(copy: Path, dialect: Dialect, width: int) -> str:
    names = [f"c{index}" for index in range(width)]
    quote = literal('"' if dialect.quoted else "")
    # The CASE spares nearly every row the cost of joining its cells.
    return f"""
        SELECT * FROM read_csv(
            {literal(glob.escape(str(copy)))}, auto_detect = false, header = false, hive_partitioning = false,
            columns = {{{", ".join(f"{name}: 'VARCHAR'" for name in names)}}}, delim = {literal(dialect.delimiter)},
            quote = {quote}, escape = {quote}, new_line = '\\n', store_rejects = true,
            max_line_size = {4 * MAX_LINE + 1}, buffer_size = {8 * MAX_LINE})
        WHERE CASE WHEN c0 BETWEEN '!' AND '~' THEN true ELSE trim(concat({", ".join(names)}), {_WHITESPACE}) <> '' END
    """


def _locate(copy: Path, dialect: Dialect, start: int, in_view: Callable[[Record], bool], row: int, rows: int) -> str:
    """DuckDB does not number the lines it accepts. Unless each line is a row, a message walks the file to find it."""
    with copy.open(encoding="utf-8") as lines:
        if sum(1 for _ in lines) == rows:
            return f"line {start + row + 1}"
        lines.seek(0)
        record = next(islice(filter(in_view, dialect.records(lines)), row, None), None)
    return f"line {start + record.line}" if record else f"row {row + 1}"


def _check_rejects(table: CellTable, copy: Path, dialect: Dialect, start: int) -> None:
    # An open quotation mark swallows an unknown number of rows, so it comes first and is never skipped.
    rejects = table.db.sql(f"""
        SELECT error_type NOT LIKE '%COLUMNS' AS misquoted, if(misquoted, byte_position, line_byte_position) - 1,
            csv_line, error_type LIKE '%MANY%', count(DISTINCT line_byte_position) OVER ()
        FROM reject_errors
        WHERE misquoted OR trim(csv_line, {_WHITESPACE} || chr(10) || {literal(dialect.delimiter)}) <> ''
        ORDER BY 1 DESC, 2 LIMIT 1
    """).fetchall()
    for misquoted, position, text, too_many, count in rejects:
        with copy.open("rb") as stream:
            before = sum(stream.read(min(MAX_LINE, position - at)).count(b"\n") for at in range(0, position, MAX_LINE))
            after = stream.read(MAX_LINE)
        line = start + before + 1 + len(after) - len(after.lstrip(b"\n"))
        if misquoted:
            raise TastebridgeError(f"line {line}: stray quotation mark; if it is ordinary text, set `quoted: false`")
        table.report_bad_rows(count, _wrong_width(line, text, too_many, dialect, table.width))


def _wrong_width(line: int, text: str, too_many: bool, dialect: Dialect, width: int) -> str:
    shown = text.strip().replace(dialect.delimiter, dialect.separator)
    return f"line {line}: {shown!r:.80} has {'more' if too_many else 'fewer'} than {width} columns"


def _open_json_lines(db: "DuckDBPyConnection", copy: Path, file: TableFile) -> CellTable:
    """Each line is scanned as one cell, so that no type is guessed and a bad line keeps its number."""
    dialect = Dialect(UNIT_SEPARATOR, quoted=False)
    is_object = "starts_with(ltrim(c0), '{') AND json_valid(c0)"
    db.execute(f"CREATE VIEW lines AS {scan(copy, dialect, 1)}")
    db.execute(f"CREATE VIEW objects AS SELECT c0 AS object FROM lines WHERE {is_object}")
    keys = db.sql("SELECT DISTINCT unnest(json_keys(object)) FROM objects ORDER BY 1").fetchall()
    check_width(len(keys))
    header = [key for (key,) in keys] or [""]
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in header)
    db.execute("CREATE MACRO json_text(v) AS CASE WHEN ends_with(v, '.0') THEN left(v, -2) ELSE v ->> '$' END")
    cells = ", ".join(f"json_text(v[{index + 1}]) AS c{index}" for index in range(len(header)))
    db.execute(
        f"CREATE VIEW cells AS SELECT {cells} FROM (SELECT json_extract(object, [{pointers}]) AS v FROM objects)"
    )
    table = CellTable(file, db, header, len(header), sample_of(db), {"format": "JSON Lines"})
    valid = db.execute(f"SELECT {is_object} AS valid FROM lines").fetchnumpy()["valid"]
    locate = partial(_locate, copy, dialect, 0, lambda record: len(record.cells) == 1)
    table.locate = lambda row, rows: locate(int(valid.nonzero()[0][row]), len(valid))
    table.check_syntax = partial(_check_rejects, table, copy, dialect, 0)
    if not valid.all():
        table.report_bad_rows(int((~valid).sum()), f"{locate(int(valid.argmin()), len(valid))}: not a JSON object")
    return table
