"""From the distinct cells of an attribute to numbers, tags or words."""

import datetime
import math
import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, starts_of
from tastebridge.core.base.packing import storable
from tastebridge.core.kernels.sparse import SparseMatrix

Kind = Literal["category", "tags", "number", "text", "vector"]
NO_VALUE = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "?", "[]"))
"""Blanks among numbers and vectors. Among categories NA may well be North America."""

_CURRENCY = "$€£¥₹% \u00a0\u202f"
_NUMBER = re.compile(r"[+-]?((\d+|\d{1,3}(,\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(\s\d{3})+[.,]\d+|[+-]?[1-9]\d?\s\d{3}")
"""Longer runs without a fraction, such as 12 345 678, may as well be lists of codes."""
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?")
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})/(?P<month>\d\d?)/(?P<day>\d\d?)(?P<time> .*)?")
_DAY_FIRST = re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})(?P<time> .*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
VECTOR_PUNCTUATION = r"[\[\](){},;|]"
# Chinese and Japanese put no spaces between words, so each of their characters stands alone.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]{2,}")
_LIST_ENTRY = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,\s][^,]*)""")


@storable
@dataclass(frozen=True, eq=False)
class ParsedCells:
    """One column, with a row for each distinct cell."""

    kind: Kind
    mark: str = ""
    """What separates tags, or the decimal mark of numbers."""
    terms: list[str] = field(default_factory=list)
    """The categories, tags or words."""
    counts: SparseMatrix | None = None
    """Cells x terms."""
    numbers: Floats | None = None
    """A number or a vector for each cell."""

    def without_levels(self, cells: Rows) -> "ParsedCells":
        """With these cells empty, and with blanks for the terms that no other cell has."""
        cleared = self
        if self.counts is not None:
            counts = self.counts.take(~np.isin(self.counts.rows, cells))
            unused = np.setdiff1d(self.counts.columns, counts.columns)
            cleared = replace(cleared, terms=blanked(self.terms, unused), counts=counts)
        if self.numbers is not None:
            numbers = self.numbers.copy()
            numbers[cells] = 0
            cleared = replace(cleared, numbers=numbers)
        return cleared


def blanked(texts: list[str], places: Rows) -> list[str]:
    kept = list(texts)
    for place in places.tolist():
        kept[place] = ""
    return kept


def iso_date(text: str) -> str | None:
    """The text as an ISO date, if it has a form of date that can be read in only one way."""
    if found := _YEAR_FIRST.fullmatch(text) or _DAY_FIRST.fullmatch(text):
        return f"{found['year']}-{found['month']:0>2}-{found['day']:0>2}{found['time'] or ''}"
    return text if _DATE.fullmatch(text) else None


def as_number(text: str, decimal: str = ".") -> float:
    """A number, a price or a date, which is in seconds since 1970. Anything else is NaN."""
    if date := iso_date(text):
        try:
            moment = datetime.datetime.fromisoformat(date)
        except ValueError:
            return math.nan
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    digits = text.strip(_CURRENCY)
    if _SPACED_THOUSANDS.fullmatch(digits):
        digits = "".join(digits.split())
    if decimal == "," and _NUMBER.fullmatch(swapped := digits.translate(_SWAP_MARKS)):
        digits = swapped
    number = float(digits.replace(",", "")) if _NUMBER.fullmatch(digits) else math.nan
    return number if math.isfinite(number) else math.nan


def is_bracketed(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "{}")


def tags_of(text: str, separator: str) -> list[str]:
    """Each tag once. A list in brackets, as JSON, Python and databases write it, needs no separator."""
    pieces: Iterable[str]
    if is_bracketed(text):
        pieces = ("".join(entry) for entry in _LIST_ENTRY.findall(text[1:-1]))
    else:
        pieces = text.replace("|", separator).split(separator)  # The reader joins a typed list with bars.
    return [tag for tag in dict.fromkeys(map(str.strip, pieces)) if tag]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def vector_of(text: str) -> Floats | None:
    """None unless every entry is a finite number."""
    try:
        with np.errstate(over="ignore"):
            vector = np.array(re.sub(VECTOR_PUNCTUATION, " ", text).split(), np.float32)
    except ValueError:
        return None
    return vector if np.isfinite(vector).all() else None


def parse_cells(cells: Sequence[str], kind: Kind, mark: str = "") -> ParsedCells:
    match kind:
        case "category":
            places = np.arange(len(cells) + 1)
            identity = SparseMatrix(places, places[:-1].astype(np.int32), len(cells), np.ones(len(cells), np.float32))
            return ParsedCells(kind, terms=list(cells), counts=identity)
        case "tags":
            return ParsedCells(kind, mark, *_counted(cells, lambda cell: tags_of(cell, mark)))
        case "text":
            return ParsedCells(kind, mark, *_counted(cells, words_of))
        case "number":
            return ParsedCells(kind, mark, numbers=np.array([as_number(cell, mark) for cell in cells], np.float64))
        case "vector":
            raise ValueError("vectors are read as numbers, not parsed from distinct cells")


def _counted(cells: Sequence[str], split: Callable[[str], list[str]]) -> tuple[list[str], SparseMatrix]:
    """The terms in order of first appearance, and how often each cell has each."""
    numbers: dict[str, int] = {}
    columns, lengths = array("i"), array("q")
    for cell in cells:
        terms = split(cell)
        columns.extend([numbers.setdefault(term, len(numbers)) for term in terms])
        lengths.append(len(terms))
    width = max(len(numbers), 1)
    keys = np.repeat(np.arange(len(cells)) * width, np.asarray(lengths)) + np.asarray(columns)
    keys, counts = np.unique(keys, return_counts=True)
    starts = starts_of(np.bincount(keys // width, minlength=len(cells)))
    return list(numbers), SparseMatrix(starts, (keys % width).astype(np.int32), len(numbers), counts.astype(np.float32))
