"""The separator and header of delimited text, told from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.ids import clean_id, unguard_formula
from tastebridge.core.data.reading.roles import ANY_USUAL_NAME, is_usual, plain
from tastebridge.core.data.reading.settings import RatingsFile, TableFile
from tastebridge.core.data.reading.source import MAX_LINE
from tastebridge.core.data.reading.table import SAMPLE_ROWS
from tastebridge.core.data.reading.values import NUMBER, USUAL_BLANKS

UNIT_SEPARATOR = "\x1f"
"""Stands in for a separator of several characters, and for none."""
MAX_TITLE_ROWS = 30
_SEPARATORS = ("\t", "::", ";", ",", "|")
_SPACED_RATING = re.compile(r" *[^\s,;|]+ +[^\s,;|]+ +-?\d+([.,]\d+)?( [^\t,;]*)?\s*")
_EXTRA_SPACES = re.compile(r'("[^"\n]*")|^ +| +$|( ) +', re.MULTILINE)


@dataclass(frozen=True)
class Record:
    cells: list[str]
    line: int
    last_line: int

    @property
    def filled(self) -> int:
        """The width without empty cells at the end."""
        return next((index for index in range(len(self.cells), 0, -1) if self.cells[index - 1]), 0)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    @property
    def delimiter(self) -> str:
        """The one character between cells after `normalise`."""
        return self.separator if len(self.separator.encode()) == 1 else UNIT_SEPARATOR

    def normalise(self, text: str) -> str:
        if self.separator == " " and (text.startswith(" ") or any(gap in text for gap in ("  ", " \n", "\n "))):
            return _EXTRA_SPACES.sub(r"\1\2", text)
        return text.replace(self.separator, self.delimiter)

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
        """The rows of normalised lines that are not empty."""
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE))
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.delimiter != " ")
        previous = 0
        for cells in reader:
            if "".join(cells).strip():
                yield Record([cell.strip() for cell in cells], previous + 1, reader.line_num)
            previous = reader.line_num


@dataclass(frozen=True)
class TextFormat:
    dialect: Dialect
    header: Record | None
    above: list[Record]
    rows: list[Record]
    has_names: bool = True
    """False for a header that only numbers the columns."""

    @cached_property
    def width(self) -> int:
        return self.header.filled if self.header else self.usual_length

    @cached_property
    def usual_length(self) -> int:
        """Of a row, with any empty cells at its end."""
        return _commonest(len(row.cells) for row in self.rows)

    @property
    def names(self) -> list[str] | None:
        return self.header.cells[: self.width] if self.header and self.has_names else None

    @property
    def lines_above(self) -> int:
        """How many lines come before the data."""
        return self.header.last_line if self.header else self.rows[0].line - 1 if self.rows else 0

    @property
    def splits(self) -> bool:
        return self.width > 1 or self.usual_length > 1


class FormatDetector:
    """`known` holds ids, which are never column names. A table that `may_be_list` may have a single column."""

    def __init__(self, file: TableFile, known: Container[str] = (), may_be_list: bool = False) -> None:
        self.file, self.known, self.may_be_list = file, known, may_be_list
        named = list(file.columns.values())
        self.values = set(USUAL_BLANKS)
        if isinstance(file, RatingsFile):
            named += file.criteria.values() if isinstance(file.criteria, dict) else file.criteria
            self.values |= {word.lower() for word in (*file.grades, *file.missing, *file.unrated)}
        self.named = named
        self.names = ANY_USUAL_NAME | {plain(name) for name in named if isinstance(name, str) and not name.isdecimal()}

    def detect(self, lines: list[str], separator: str | None) -> TextFormat:
        found = self._best_split(lines, separator)
        if self.file.layout not in (None, "rows") or not found.rows:
            return found
        if found.header is None and self.file.header is None and _may_number_the_columns(found.rows):
            raise TastebridgeError(
                f"line {found.rows[0].line}: {found.dialect.separator.join(found.rows[0].cells)!r:.60} may be the "
                "numbers of the columns, as pandas writes them; set `header: true` if so, "
                "or `header: false` if it is data"
            )
        if found.header and _are_column_numbers(found.header.cells):
            return replace(found, has_names=any(isinstance(column, str) for column in self.named))
        return found

    def is_sure_of(self, header: Record) -> bool:
        return self.file.layout == "matrix" or self.count_names(header) > 0

    def _best_split(self, lines: list[str], separator: str | None) -> TextFormat:
        if separator is None and (hint := re.fullmatch(r'"?sep=(.)"?\s*', "".join(lines[:1]))):
            separator, lines = hint[1], ["\n", *lines[1:]]
        if separator is not None:
            return self._split(lines, separator)
        whole, spaced = self._split(lines, UNIT_SEPARATOR), self._split(lines, " ")
        if self.file.layout in ("lists", "blocks"):  # Their rows differ in length, so the first mark in use counts.
            splits = (self._split(lines, each) for each in _SEPARATORS)
            return next((found for found in splits if _splits_many(found.rows)), spaced)
        if self.may_be_list and any(self._is_known(row.cells[0]) for row in whole.rows):
            return whole
        formats = [found for found in (self._split(lines, each) for each in _SEPARATORS) if found.splits]
        for found in formats or [whole, spaced]:
            if self.count_names(found.header) >= min(2, found.width):
                return found
        if whole.rows and all(_SPACED_RATING.fullmatch(row.cells[0]) for row in whole.rows):
            return spaced
        if formats:
            return max(formats, key=self._evidence)
        if self.may_be_list and not any(self._is_known(cell) for row in spaced.rows for cell in row.cells):
            return whole
        return spaced if spaced.width > 1 else whole

    def _split(self, lines: list[str], separator: str) -> TextFormat:
        dialect = Dialect(separator, separator != "::" if self.file.quoted is None else self.file.quoted)
        rows = list(islice(dialect.records(map(dialect.normalise, lines)), SAMPLE_ROWS))
        at = self._find_header(rows) if rows else None
        if self.file.layout == "matrix" and at is not None and len(rows[at].cells) + 1 == len(rows[-1].cells):
            rows[at].cells.insert(0, "")  # R writes no name above the users.
        return (
            TextFormat(dialect, None, [], rows)
            if at is None
            else TextFormat(dialect, rows[at], rows[:at], rows[at + 1 :])
        )

    def _find_header(self, rows: list[Record]) -> int | None:
        if self.file.header is False:
            return None
        if self.file.header is not None and self.file.header is not True:
            lines = [row.line for row in rows]
            if self.file.header not in lines:
                raise TastebridgeError(f"`header` points to line {self.file.header}, which is empty or too far down")
            return lines.index(self.file.header)
        if self.file.layout == "matrix":
            widest = max(row.filled for row in rows)
            return next(index for index, row in enumerate(rows) if row.filled >= max(widest - 1, min(widest, 2)))
        if self.file.layout in ("lists", "blocks"):
            return 0 if self.file.header or is_usual(rows[0].cells[0], "user") else None
        width = _commonest(row.filled for row in rows)
        leading = []
        for row in rows[:MAX_TITLE_ROWS]:
            leading.append(row)
            if self.count_names(row) < 2 and sum(map(bool, row.cells)) >= width and self._has_data(row):
                break
        counts = [self.count_names(row) if row.filled >= min(width, 2) else 0 for row in leading]
        if max(counts) >= min(width, 2):
            return counts.index(max(counts))
        first = next(index for index, row in enumerate(rows) if row.filled >= width)
        if first >= len(leading) or self._has_data(rows[first]):
            return 0 if self.file.header else None
        if self.file.header or self._heads_numbers(rows[first], rows[first + 1 :]):
            return first
        return first if counts[first] and not self._recurs(rows[first], rows[first + 1 :]) else None

    def _evidence(self, found: TextFormat) -> tuple[int, int]:
        """The right separator sets column names and numbers free."""
        numbers = sum(bool(re.fullmatch(r"-?[\d.,]+", cell)) for row in found.rows[:20] for cell in row.cells)
        return self.count_names(found.header), numbers

    def _is_known(self, cell: str) -> bool:
        return unguard_formula(clean_id(cell)) in self.known

    def count_names(self, row: Record | None) -> int:
        cells = row.cells if row else []
        return len({plain(cell) for cell in cells if len(cell) < 200 and not self._is_known(cell)} & self.names)

    def _has_data(self, row: Record) -> bool:
        return any(NUMBER.fullmatch(cell) or cell.lower() in self.values or self._is_known(cell) for cell in row.cells)

    def _heads_numbers(self, row: Record, below: list[Record]) -> bool:
        """Whether a word without digits stands above a column of numbers, in a row whose cells never come again."""
        columns = zip(row.cells, zip(*(each.cells for each in below), strict=False), strict=False)
        return not self._recurs(row, below) and any(
            re.fullmatch(r"\D+", name) and all(map(NUMBER.fullmatch, cells)) for name, cells in columns
        )

    @staticmethod
    def _recurs(row: Record, below: list[Record]) -> bool:
        return any(
            other.cells != row.cells and any(a and a == b for a, b in zip(row.cells, other.cells, strict=False))
            for other in below
        )


def _are_column_numbers(cells: list[str]) -> bool:
    return len(cells) > 1 and cells == [str(column) for column in range(len(cells))]


def _may_number_the_columns(rows: list[Record]) -> bool:
    """A pair `0,1` is common as data too, and then the user 0 has further rows."""
    first, *others = (row.cells for row in rows)
    return _are_column_numbers(first) and (len(first) > 2 or all(row[0] != "0" for row in others))


def _splits_many(rows: list[Record]) -> bool:
    """Whether at least half of the rows, other than the first lines of blocks, have several cells."""
    lengths = [len(row.cells) for row in rows if not row.cells[-1].endswith(":")]
    return 2 * sum(length > 1 for length in lengths) >= max(len(lengths), 1)


def _commonest(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=1)
