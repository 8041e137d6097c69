"""Cells as ratings or counts."""

import math
import re
from functools import lru_cache

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.arrow import (
    Cells,
    as_floats,
    as_texts,
    distinct_of,
    is_number,
    matches,
    pa,
    pick,
    to_numpy,
)
from tastebridge.core.data.reading.settings import RatingsFile

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
PLAIN_NUMBER = r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$"
USUAL_BLANKS = ("na", "n/a", "#n/a", "nan", "null")
MISSING = -math.inf
"""Marks a value that is listed in `missing`."""
UNRATED = float(np.finfo(np.float32).min)
"""Marks a value that is listed in `unrated`."""
_EITHER_COMMA = re.compile(r"[+-]?[1-9]\d?\d?,\d{3}")
_SPACED_THOUSANDS = re.compile(r"[1-9]\d?\d?(\s\d{3})+([.,]\d+)?")
_MANY_VALUES = 200


class RatingReader:
    """A `NumberReader` of float32, by a file's `grades`, `missing`, `unrated` and `decimal`."""

    def __init__(self, column: int, file: RatingsFile) -> None:
        self.column, self.decimal, self.has_grades = column, file.decimal, bool(file.grades)
        marks = dict.fromkeys(file.missing, MISSING) | dict.fromkeys(file.unrated, UNRATED)
        self.words = {word.strip().lower(): value for word, value in (file.grades | marks).items()}
        self.codes = {float(word): mark for word, mark in marks.items() if NUMBER.fullmatch(word) and "," not in word}
        self._value_of = lru_cache(1 << 14)(self._parse)

    def read(self, cells: Cells) -> Floats:
        with np.errstate(over="ignore"):  # A number too large for float32 becomes infinity, and so unreadable.
            if is_number(cells) and not self.has_grades:
                values = as_floats(cells).astype(np.float32)
                values[np.isinf(values)] = np.inf
                values[np.isnan(values)] = self._value_of("")
                return self._marked(values)
            distinct, codes = distinct_of(as_texts(cells))
            values, is_plain = np.empty(len(distinct), np.float32), np.zeros(len(distinct), bool)
            if len(distinct) > _MANY_VALUES and not self.has_grades and self.decimal != ",":
                is_plain = matches(distinct, PLAIN_NUMBER)
                values[is_plain] = to_numpy(pick(distinct, is_plain).cast(pa.float32()))
                values[is_plain & np.isinf(values)] = np.inf
            values[~is_plain] = [*map(self._value_of, pick(distinct, ~is_plain).to_pylist())]
            return self._marked(values).take(codes)

    def joined(self, batches: list[Floats]) -> Floats:
        return np.concatenate([np.zeros(0, np.float32), *batches])

    def _marked(self, values: Floats) -> Floats:
        """A listed number stands for all its spellings: 99 for 99.0 too."""
        if not self.has_grades:  # With them, `_parse` has done it: a grade's number is never a code.
            for code, mark in self.codes.items():
                values[values == np.float32(code)] = mark
        return values

    def _parse(self, cell: str) -> float:
        word = cell.strip().lower()
        number = self._number(word)
        if number in self.codes:
            return self.codes[number]
        if word in self.words:
            return self.words[word]
        return math.nan if word in ("", *USUAL_BLANKS) else number

    def _number(self, word: str) -> float:
        if _SPACED_THOUSANDS.fullmatch(word):
            word = "".join(word.split())
        if self.decimal:
            group = "," if self.decimal == "." else "."
            if re.fullmatch(rf"[+-]?[1-9]\d?\d?([{group}]\d{{3}})+([{self.decimal}]\d*)?", word):
                word = word.replace(group, "")
        # Unless `decimal` says which, the comma in 1,234 could be either a decimal mark or a thousands separator.
        if self.decimal == "," or (self.decimal is None and not _EITHER_COMMA.fullmatch(word)):
            word = word.replace(",", ".")
        if "," in word or not NUMBER.fullmatch(word):
            return math.inf
        return float(word) if float(word) > UNRATED else math.inf


class CountReader(RatingReader):
    """Counts reach the thousands, so 1.200 is a fraction only if another cell shows that the point is a decimal one."""

    def __init__(self, column: int, file: RatingsFile) -> None:
        super().__init__(column, file)
        self._doubtful: list[str] = []
        self._has_fractions = file.decimal is not None

    def read(self, cells: Cells) -> Floats:
        if not self._has_fractions and not is_number(cells):
            distinct, _ = distinct_of(as_texts(cells))
            is_doubtful = matches(distinct, r"^\s*[1-9]\d?\d?\.\d{3}\s*$")
            self._doubtful += pick(distinct, is_doubtful)[:1].to_pylist()
            if (matches(distinct, r"^\s*\d*\.\d+\s*$") & ~is_doubtful).any():
                self._has_fractions = True
        return super().read(cells)

    def joined(self, batches: list[Floats]) -> Floats:
        if self._doubtful and not self._has_fractions:
            raise TastebridgeError(
                f"the point in the count {min(self._doubtful)!r} may separate thousands; "
                'set `decimal: ","` if so, or `decimal: "."` if it is a fraction'
            )
        return super().joined(batches)
