"""Delimited text as a table."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from io import StringIO
from itertools import chain, islice

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows, starts_of
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.reading.arrow import Cells, from_texts, in_one_piece, is_filled, pa, pc, pick, to_numpy
from tastebridge.core.data.reading.detection import UNIT_SEPARATOR, Dialect, FormatDetector, TextFormat
from tastebridge.core.data.reading.quoting import whole_rows
from tastebridge.core.data.reading.source import Block, Text
from tastebridge.core.data.reading.table import BadRows, Batch, CellTable, Job, log

_HEAD_LINES = 2000
_SEPARATOR_NAMES = {"\t": "tab", " ": "space", UNIT_SEPARATOR: "none"}


@dataclass(frozen=True)
class RaggedRows:
    """Rows of any lengths. Row `r` is on line `lines[r]`, and has the cells `texts[starts[r]:starts[r + 1]]`."""

    texts: Cells
    starts: Rows
    lines: Rows

    @classmethod
    def of(cls, block: Block, dialect: Dialect) -> "RaggedRows":
        if dialect.quoted and '"' in block.text:
            records = list(dialect.records(StringIO(block.text)))
            starts = starts_of(np.array([len(record.cells) for record in records], int))
            lines = np.array([block.line - 1 + record.line for record in records], np.int32)
            return cls(from_texts(cell for record in records for cell in record.cells), starts, lines)
        rows = pc.split_pattern(pc.split_pattern(from_texts([block.text[:-1]]), "\n").flatten(), dialect.delimiter)
        return cls(rows.flatten(), to_numpy(rows.offsets), np.arange(len(rows), dtype=np.int32) + block.line)

    @cached_property
    def lengths(self) -> Rows:
        return np.diff(self.starts)

    @cached_property
    def rows(self) -> Rows:
        """Each cell's row."""
        return np.repeat(np.arange(len(self.lines)), self.lengths)

    @cached_property
    def positions(self) -> Rows:
        """Each cell's place in its row, from 0."""
        positions: Rows = np.arange(len(self.rows)) - self.starts[self.rows]
        return positions

    @cached_property
    def is_filled(self) -> Mask:
        return is_filled(self.texts)

    @cached_property
    def widths(self) -> Rows:
        """Each row's length without the blank cells at its end."""
        widths = np.zeros(len(self.lines), int)
        np.maximum.at(widths, self.rows[self.is_filled], self.positions[self.is_filled] + 1)
        return widths

    def fitting(self, rows: Mask, width: int, separator: str) -> tuple[Mask, BadRows | None]:
        """Those of these rows that have `width` cells, and the others."""
        bad = rows & ((self.widths > width) | (self.lengths < width))
        if not bad.any():
            return rows, None
        row = int(bad.argmax())
        text = separator.join(self.texts[self.starts[row] : self.starts[row + 1]].to_pylist()).strip()
        problem = f"{text!r:.80} has {'more' if self.widths[row] > width else 'fewer'} than {counted(width, 'columns')}"
        return rows & ~bad, BadRows(int(bad.sum()), f"line {self.lines[row]}", problem)

    def column(self, rows: Mask, position: int) -> Cells:
        return pick(self.texts, self.starts[:-1][rows] + position)


@dataclass(frozen=True)
class DelimitedText:
    """Text whose format has been detected."""

    text: Text
    format: TextFormat
    detected: dict[str, str]
    rows: int
    """An estimate."""

    @classmethod
    def detect(cls, text: Text, head: str, detector: FormatDetector, separator: str | None) -> "DelimitedText":
        file, found = detector.file, detector.detect(list(islice(StringIO(head), _HEAD_LINES)), separator)
        for row in found.above:
            if not file.header and sum(map(bool, row.cells)) >= found.width:
                raise TastebridgeError(
                    f"line {row.line} looks like data, but stands above what looks like the header; "
                    f"set `header: {found.lines_above}` to ignore the lines above it, or `header: false`"
                )
        if found.header and (found.above or not (file.header or detector.is_sure_of(found.header))):
            above = f" and ignored the {len(found.above)} above it" if found.above else ""
            log.info(f"{file.origin}: took line {found.header.line} as the header{above}; `header` overrules this")
        separator = found.dialect.separator
        detected = {"format": "text", "separator": _SEPARATOR_NAMES.get(separator, separator)}
        detected["header"] = f"line {found.header.line}" if found.header else "none"
        is_empty = not found.rows and len(head) >= text.size / 4  # A character takes at most four bytes.
        rows = 0 if is_empty else max(round(head.count("\n") * max(text.size / len(head.encode()), 1)), 1)
        return cls(text, found, detected, rows)

    def jobs(self, parse: Callable[[Block], Batch]) -> Iterator[Job]:
        """For the rows under the header."""
        dialect, skipped, blocks = self.format.dialect, self.format.lines_above, self.text.blocks()
        first = Block(skipped + 1, "".join(next(blocks).text.split("\n", skipped)[skipped:]))
        normal = (Block(line, dialect.normalise(text)) for line, text in chain([first], blocks) if text)
        for block in whole_rows(normal, dialect.delimiter) if dialect.quoted else normal:
            yield partial(parse, block)

    def as_table(self, detector: FormatDetector) -> CellTable:
        found = self.format

        def jobs(columns: Collection[int]) -> Iterator[Job]:
            return self.jobs(partial(_parse, found, columns))

        sample = [row.cells for row in found.rows]
        return CellTable(detector.file, found.names, found.width, self.rows, self.detected, lambda: sample, jobs)


def _parse(found: TextFormat, columns: Collection[int], block: Block) -> Batch:
    batch = _parse_even_rows(block, found) or _parse_ragged_rows(block, found)
    keep = ~_empty_rows(batch)
    if found.header:  # Files that were joined end to end each bring theirs.
        keep &= ~_rows_like(batch, found.header.cells[: found.width])
    if keep.all():
        return Batch({column: batch.columns[column] for column in columns}, batch.places, unreadable=batch.unreadable)
    kept = {column: pick(batch.columns[column], keep) for column in columns}
    return Batch(kept, np.asarray(batch.places, np.int32)[keep], unreadable=batch.unreadable)


def _parse_even_rows(block: Block, found: TextFormat) -> Batch | None:
    """None unless every row has the usual number of cells, with nothing in those past the table's width."""
    from pyarrow import csv

    data, dialect = block.text.encode(), found.dialect
    names = [str(column) for column in range(max(found.width, found.usual_length))]
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quoted and '"',
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    cells = [*map(in_one_piece, table.columns)]
    if any(is_filled(column).any() for column in cells[found.width :]):
        return None
    lines: Rows | range = range(block.line, block.line + len(table))
    if b'"' in data and data.count(b"\n") > len(table):
        inner_breaks: Rows = np.sum([to_numpy(pc.count_substring(column, "\n")) for column in cells], axis=0)
        lines = (lines + starts_of(inner_breaks)[:-1]).astype(np.int32)
    return Batch(dict(enumerate(cells[: found.width])), lines)


def _parse_ragged_rows(block: Block, found: TextFormat) -> Batch:
    ragged = RaggedRows.of(block, found.dialect)
    rows, unreadable = ragged.fitting(ragged.widths > 0, found.width, found.dialect.separator)
    columns = {column: ragged.column(rows, column) for column in range(found.width)}
    return Batch(columns, ragged.lines[rows], unreadable=unreadable)


def _empty_rows(batch: Batch) -> Mask:
    empty = np.ones(len(batch.places), bool)
    for cells in batch.columns.values():
        empty &= ~is_filled(cells)
        if not empty.any():
            break
    return empty


def _rows_like(batch: Batch, header: list[str]) -> Mask:
    alike = np.ones(len(batch.places), bool)
    pairs = list(zip(batch.columns.values(), header, strict=True))
    for cells, name in pairs:  # Padding makes a cell longer, never shorter: a quick way past most.
        alike &= to_numpy(pc.binary_length(cells)) >= len(name)
    for cells, name in pairs:
        if not alike.any():
            break
        alike &= to_numpy(pc.equal(pc.utf8_trim(cells, ' \t\ufeff"'), from_texts([name])[0]))
    return alike
