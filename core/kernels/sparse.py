"""A sparse matrix in compressed rows, as plain arrays that kernels take and the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of, stable_order, starts_of, sums_by
from tastebridge.core.base.packing import storable

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@storable
@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """Row `r` has the entries `starts[r]:starts[r + 1]`, in any order of columns.

    Unlike scipy's matrices it costs no import and no checks, which a single list could not afford.
    """

    starts: Rows
    """int64, one more than there are rows."""
    columns: Rows
    """int32."""
    width: int
    values: Floats
    """float32."""

    @classmethod
    def of_entries(cls, rows: Rows, columns: Rows, values: Floats, shape: tuple[int, int]) -> "SparseMatrix":
        """From entries in any order. A row keeps the order of its own."""
        order, starts = stable_order(rows), starts_of(np.bincount(rows, minlength=shape[0]))
        return cls(
            starts, columns[order].astype(np.int32, copy=False), shape[1], values[order].astype(np.float32, copy=False)
        )

    @classmethod
    def stacked(cls, matrices: Sequence["SparseMatrix"]) -> "SparseMatrix":
        """One below the other."""
        if len(matrices) == 1:
            return matrices[0]
        lengths, columns, values = (
            np.concatenate([getattr(matrix, name) for matrix in matrices]) for name in ("lengths", "columns", "values")
        )
        return cls(starts_of(lengths), columns, matrices[0].width, values)

    @classmethod
    def side_by_side(cls, matrices: Sequence["SparseMatrix"]) -> "SparseMatrix":
        if len(matrices) == 1:
            return matrices[0]
        offsets = starts_of(np.array([matrix.width for matrix in matrices]))
        rows = np.concatenate([matrix.rows for matrix in matrices])
        columns = np.concatenate([matrix.columns + np.int32(at) for matrix, at in zip(matrices, offsets, strict=False)])
        values = np.concatenate([matrix.values for matrix in matrices])
        return cls.of_entries(rows, columns, values, (matrices[0].height, int(offsets[-1])))

    def __len__(self) -> int:
        """The number of entries."""
        return len(self.columns)

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @cached_property
    def lengths(self) -> Rows:
        """Each row's number of entries."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def rows(self) -> Rows:
        """Each entry's row. Computed on every use, as it is as large as the matrix."""
        return np.arange(self.height, dtype=np.int32).repeat(self.lengths)

    @property
    def arrays(self) -> tuple[Rows, Rows, Floats]:
        """As kernels take it."""
        return self.starts, self.columns, self.values

    def holds(self, columns: Rows) -> Mask:
        """For a table with a row of columns for each of these rows, which have an entry. A negative one has none."""
        width = np.int64(self.width)
        keys = np.arange(self.height)[:, None] * width + columns
        return np.isin(keys, self.rows * width + self.columns) & (columns >= 0)

    def row_sums(self) -> Floats:
        sums, filled = np.zeros(self.height, np.float32), self.lengths > 0
        sums[filled] = np.add.reduceat(self.values, self.starts[:-1][filled], dtype=np.float64)
        return sums

    def column_sums(self) -> Floats:
        return sums_by(self.columns, self.values, self.width).astype(np.float32)

    def with_values(self, values: Floats) -> "SparseMatrix":
        return replace(self, values=values.astype(np.float32, copy=False))

    def over_row_sums(self, power: float) -> "SparseMatrix":
        """Each row divided by a power of its sum."""
        return self.with_values(self.values * ((self.row_sums() + 1e-9) ** -power).repeat(self.lengths))

    def take(self, keep: Mask) -> "SparseMatrix":
        """Some of the entries."""
        kept = np.flatnonzero(keep)
        return SparseMatrix(np.searchsorted(kept, self.starts), self.columns[kept], self.width, self.values[kept])

    def take_rows(self, rows: Rows) -> "SparseMatrix":
        lengths = self.starts[rows + 1] - self.starts[rows]
        entries = runs_of(self.starts[rows], lengths)
        return SparseMatrix(starts_of(lengths), self.columns[entries], self.width, self.values[entries])

    def some_rows(self, share: float, generator: np.random.Generator) -> "SparseMatrix":
        """A random sample of the rows, each with that probability."""
        return self if share >= 1 else self.take_rows(np.flatnonzero(generator.random(self.height) < share))

    def take_columns(self, keep: Mask) -> "SparseMatrix":
        """Some of the columns, renumbered in order."""
        kept = self.take(keep[self.columns])
        return replace(kept, columns=(np.cumsum(keep, dtype=np.int32) - 1)[kept.columns], width=int(keep.sum()))

    def transposed(self) -> "SparseMatrix":
        return SparseMatrix.of_entries(self.columns, self.rows, self.values, (self.width, self.height))

    def to_scipy(self) -> "csr_array[Any, Any]":
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts.astype(np.int32)), shape=self.shape)

    def __matmul__(self, right: "SparseMatrix") -> "SparseMatrix":
        product = self.to_scipy() @ right.to_scipy()
        return SparseMatrix(
            product.indptr.astype(np.int64), product.indices.astype(np.int32), right.width, product.data
        )
