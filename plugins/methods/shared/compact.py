"""What is stored for each item, in a quarter to a half of the usual bytes. Kernels read these forms as they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core import Floats, Rows
from tastebridge.core.kernels import Array, SparseMatrix, kernel, runs_of, starts_of, storable

_LARGEST_CODE = 127
_LARGEST_ENTRY = 2.0**30


@storable
@dataclass(frozen=True, eq=False)
class Vectors:
    """Row `r` is `codes[r] * scales[r]`. Rounding to a byte moves a cosine by about 0.001."""

    codes: Array
    """Items x width: int8, or float32 if they are not rounded."""
    scales: Floats

    @classmethod
    def rounded(cls, matrix: Floats) -> "Vectors":
        codes, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
        _round_rows(np.ascontiguousarray(matrix, np.float32), codes, scales)
        return cls(codes, scales)

    @classmethod
    def exact(cls, matrix: Floats) -> "Vectors":
        return cls(np.ascontiguousarray(matrix, np.float32), np.ones(len(matrix), np.float32))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def width(self) -> int:
        return int(self.codes.shape[1])

    def __getitem__(self, rows: Rows | slice) -> Floats:
        """Some rows as float32; `[:]` gives all."""
        vectors: Floats = self.codes[rows] * self.scales[rows, None]
        return vectors

    def lengths(self, width: int | None = None) -> Floats:
        """Of the rows, in their first `width` columns."""
        codes = self.codes[:, :width]
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32)) * self.scales
        return lengths


@storable
@dataclass(frozen=True, eq=False)
class Neighbours:
    """A sparse matrix with one 32-bit number for each entry. Row `r` has the entries `starts[r]:starts[r + 1]`.

    An entry's low bits are its column, and the whole of it, times the row's scale, is its value. That is exact to a
    part in 2^30 / width of the row's largest value: one in 2,000 with half a million items.
    """

    starts: Rows
    entries: Rows
    scales: Floats
    width: int

    @classmethod
    def of(cls, matrix: SparseMatrix) -> "Neighbours":
        entries, scales = np.empty(len(matrix), np.int32), np.empty(matrix.height, np.float32)
        _pack_rows(*matrix.arrays, _mask_for(matrix.width) + 1, entries, scales)
        return cls(matrix.starts, entries, scales, matrix.width)

    @property
    def height(self) -> int:
        return len(self.scales)

    @cached_property
    def lengths(self) -> Rows:
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def arrays(self) -> tuple[Rows, Rows, Floats, int]:
        """As kernels take it. The last is the mask that gives an entry's column."""
        return self.starts, self.entries, self.scales, _mask_for(self.width)

    def unpacked(self, rows: Rows | None = None) -> SparseMatrix:
        """These rows, or all."""
        rows = np.arange(self.height) if rows is None else rows
        lengths = self.starts[rows + 1] - self.starts[rows]
        entries = self.entries[runs_of(self.starts[rows], lengths)]
        values = entries.astype(np.float32) * self.scales[rows].repeat(lengths)
        return SparseMatrix(starts_of(lengths), entries & np.int32(_mask_for(self.width)), self.width, values)

    def __matmul__(self, right: SparseMatrix) -> "Neighbours":
        return Neighbours.of(self.unpacked() @ right)


def _mask_for(width: int) -> int:
    return (1 << max(width - 1, 1).bit_length()) - 1


@kernel
def _round_rows(matrix: Floats, codes: Rows, scales: Floats) -> None:
    for row in range(len(matrix)):
        largest = np.float32(0)
        for column in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[row, column]))
        scales[row] = largest / _LARGEST_CODE
        inverse = np.float32(_LARGEST_CODE / largest if largest > 1e-30 else 0)
        for column in range(matrix.shape[1]):
            codes[row, column] = np.int8(np.rint(matrix[row, column] * inverse))


@kernel
def _pack_rows(starts: Rows, columns: Rows, values: Floats, step: int, entries: Rows, scales: Floats) -> None:
    """Each entry is the number nearest to its value that has its column in the low bits, and its value's sign."""
    for row in range(len(scales)):
        largest = 1e-25
        for entry in range(starts[row], starts[row + 1]):
            largest = max(largest, abs(values[entry]))
        scales[row], inverse = largest / _LARGEST_ENTRY, _LARGEST_ENTRY / largest
        for entry in range(starts[row], starts[row + 1]):
            steps = int(np.rint((values[entry] * inverse - columns[entry]) / step))
            steps = max(steps, int(columns[entry] == 0)) if values[entry] > 0 else min(steps, -1)
            entries[entry] = steps * step + columns[entry]
