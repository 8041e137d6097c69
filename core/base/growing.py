"""Columns that rows are only ever added to."""

import numpy as np

from tastebridge.core.base.arrays import Array


class GrowingColumns:
    """One thread may append while others read the rows that were there before."""

    def __init__(self) -> None:
        self._columns: dict[str, Array] = {}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self._length]

    def append(self, columns: dict[str, Array]) -> None:
        """Every call brings the same columns."""
        end = self._length + len(next(iter(columns.values())))
        for name, rows in columns.items():
            column = self._columns.get(name, rows[:0])
            if end > len(column):
                # The spare half takes no memory until it is written.
                column, earlier = np.empty(2 * end, column.dtype), column[: self._length]
                column[: self._length] = earlier
            column[self._length : end] = rows
            self._columns[name] = column
        self._length = end
