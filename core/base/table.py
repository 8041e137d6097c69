"""Rows of results, the same for Python, the command line and HTTP."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from math import isfinite
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats

_FEW = 20  # Up to this many numbers, Python rounds them sooner than numpy can start.


class Nested(list[Any]):
    """A column whose cells are lists or dicts. JSON shows it, and formats with flat rows leave it out."""


class TwoDecimals(list[float | None]):
    """A column of estimates that deserve no more digits. Aligned text and LaTeX show just those two."""


@dataclass(frozen=True)
class Table:
    """Iterate for a dict per row, index by name for a column, or pass `columns` to a data frame's constructor."""

    columns: dict[str, list[Any]]

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]], names: Iterable[str] = ()) -> "Table":
        """From dicts. `names` come first and are there even without rows; a missing cell is None."""
        rows = list(rows)
        ordered = dict.fromkeys([*names, *(name for row in rows for name in row)])
        return cls({name: [row.get(name) for row in rows] for name in ordered})

    @classmethod
    def joined(cls, tables: Iterable["Table"]) -> "Table":
        """Tables with the same columns, one below the other."""
        columns: dict[str, list[Any]] = {}
        for table in tables:
            for name, column in table.columns.items():
                empty: list[Any] = type(column)() if isinstance(column, Nested | TwoDecimals) else []
                columns.setdefault(name, empty).extend(column)
        return cls(columns)

    @classmethod
    def merged(cls, tables: Sequence["Table"], places: Sequence[Any]) -> "Table":
        """Their rows in the order of `places`, which has an array for each table. Equal places keep their order."""
        if len(tables) == 1:
            return tables[0]
        order = np.argsort(np.concatenate(places), kind="stable").tolist()
        columns = cls.joined(tables).columns.items()
        return cls({name: type(column)(map(column.__getitem__, order)) for name, column in columns})

    def flat(self) -> "Table":
        return Table({name: column for name, column in self.columns.items() if not isinstance(column, Nested)})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> list[Any]:
        return self.columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(dict, map(zip, repeat(self.columns), zip(*self.columns.values(), strict=True)))


def cells(numbers: Floats) -> list[float | None]:
    """Numbers as a column: six decimals, about all that float32 holds, and None for NaN."""
    if len(numbers) <= _FEW:
        return [round(number * 1e6) / 1e6 if isfinite(number) else None for number in numbers.tolist()]
    column: list[float | None] = (numbers.astype(np.float64).round(6) + 0.0).tolist()  # No -0.0.
    for blank in (~np.isfinite(numbers)).nonzero()[0].tolist():
        column[blank] = None
    return column
