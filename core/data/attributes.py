"""What is known of users or items apart from their events."""

from dataclasses import dataclass, field, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.packing import storable
from tastebridge.core.data.attribute_cells import Kind, ParsedCells, as_number, blanked, iso_date, parse_cells
from tastebridge.core.kernels.sparse import SparseMatrix

BLANK = -1


@storable
@dataclass(frozen=True, eq=False)
class Attributes:
    """A table with a row for each user, or each item, of a domain. Row `r` holds `levels[name][codes[name][r]]`."""

    listed: Mask
    """Who is in the table at all. They exist even if they have no events."""
    codes: dict[str, Rows]
    """BLANK where a cell is empty."""
    levels: dict[str, list[str]]
    """Each column's distinct cells. A column of vectors keeps none: `vectors` has them as numbers."""
    parsed: dict[str, ParsedCells] = field(default_factory=dict)
    """What the levels mean, for every column that is not a category."""

    number_of = staticmethod(as_number)
    date_of = staticmethod(iso_date)

    def kind(self, name: str) -> Kind:
        if name not in self.codes:
            raise TastebridgeError(unknown("attribute", name, self.codes))
        return self.parsed[name].kind if name in self.parsed else "category"

    def mark(self, name: str) -> str:
        """What separates a column's tags, or the decimal mark of its numbers."""
        return self.parsed[name].mark if name in self.parsed else ""

    def terms(self, name: str) -> tuple[list[str], SparseMatrix]:
        """A column's categories, tags or words, and how often each row has each: rows x terms.

        A number is a category here, spelt as in its cell.
        """
        if self.kind(name) == "vector":
            raise TastebridgeError(f"the attribute '{name}' holds vectors, not categories, tags or text")
        cells = self.parsed.get(name)
        if cells is None or cells.counts is None:
            cells = parse_cells(self.levels[name], "category")
        assert cells.counts is not None
        return cells.terms, rows_of_levels(cells.counts, self.codes[name])

    def numbers(self, name: str) -> Floats:
        """Each row's number, NaN for a blank. A date is in seconds since 1970."""
        return np.append(self._numbers_of_levels(name, "number"), np.nan)[self.codes[name]]

    def vectors(self, name: str) -> Floats:
        """Rows x dimensions, with zeros for a blank."""
        distinct, codes = self._numbers_of_levels(name, "vector"), self.codes[name]
        found = np.zeros((len(codes), distinct.shape[1]), np.float32)
        found[codes != BLANK] = distinct[codes[codes != BLANK]]
        return found

    def _numbers_of_levels(self, name: str, kind: Kind) -> Floats:
        if self.kind(name) != kind:
            raise TastebridgeError(f"the attribute '{name}' is of the kind {self.kind(name)}, not {kind}")
        numbers = self.parsed[name].numbers
        assert numbers is not None
        return numbers

    def take(self, keep: Mask | Rows) -> "Attributes":
        return replace(self, listed=self.listed[keep], codes={name: codes[keep] for name, codes in self.codes.items()})

    def without_rows(self, rows: Rows) -> "Attributes":
        """With these rows blank, and without the text or numbers of any cell that no other row has."""
        listed, codes, levels, parsed = self.listed.copy(), {}, dict(self.levels), dict(self.parsed)
        listed[rows] = False
        for name, column in self.codes.items():
            codes[name] = column.copy()
            codes[name][rows] = BLANK
            unused = np.setdiff1d(column[rows], np.append(codes[name], BLANK))
            if levels[name]:
                levels[name] = blanked(levels[name], unused)
            if name in parsed:
                parsed[name] = parsed[name].without_levels(unused)
        return Attributes(listed, codes, levels, parsed)

    def at_rows(self, rows: Rows, count: int) -> "Attributes":
        """A table of `count` rows, in which this one's are at `rows` and the others are blank."""
        origins = np.full(count, BLANK)
        origins[rows] = np.arange(len(rows))
        codes = {name: np.append(column, BLANK).astype(np.int32)[origins] for name, column in self.codes.items()}
        return replace(self, listed=np.append(self.listed, False)[origins], codes=codes)

    def with_blank_rows(self, count: int) -> "Attributes":
        """A table of `count` rows, whose further ones are blank."""
        longer = self.at_rows(np.arange(len(self.listed)), count)
        vars(longer)["_start"] = vars(self).get("_start", longer)
        return longer

    @property
    def start(self) -> "Attributes":
        """A table of this one's first rows, whose last row is like all that follow. It stays the same object while
        blank rows are added, so what is computed from it can be kept.
        """
        start: Attributes = vars(self).get("_start", self)
        return start


def rows_of_levels(by_level: SparseMatrix, codes: Rows) -> SparseMatrix:
    """The row of `by_level` that each code names, and an empty one for a blank."""
    with_blank = replace(by_level, starts=np.append(by_level.starts, by_level.starts[-1]))
    return with_blank.take_rows(np.where(codes == BLANK, by_level.height, codes))
