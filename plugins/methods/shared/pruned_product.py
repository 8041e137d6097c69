"""Sparse matrix products that keep only each row's largest entries, so that memory stays linear."""

from collections.abc import Callable

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, inline_kernel, kernel, lanes, spans, starts_of
from tastebridge.plugins.methods.shared.products import JOBS

_HEAD = 50_000
_AHEAD = 4


def pruned_product(left: SparseMatrix, right: SparseMatrix, keep: int | Rows, context: Context) -> SparseMatrix:
    """`left @ right`, for positive matrices. A row keeps at most `keep` entries, or its own of them, in any order."""
    keep = np.full(left.height, keep) if isinstance(keep, int) else keep
    return by_blocks(_multiply, (*left.arrays, *right.arrays), keep, right.width, context)


def by_blocks(
    rows_of: Callable[..., tuple[Rows, Rows, Floats]],
    operands: tuple[object, ...],
    keep: Rows,
    width: int,
    context: Context,
) -> SparseMatrix:
    """`rows_of(first, last, *operands, width, keep)` gives those rows' lengths, columns and values."""
    keep = np.minimum(keep, width)
    jobs = spans(len(keep), len(keep) // JOBS + 64)
    blocks = context.map(lambda span: rows_of(span.start, span.stop, *operands, width, keep), jobs)
    lengths, columns, values = map(np.concatenate, zip(*blocks, strict=True))
    return SparseMatrix(starts_of(lengths), columns, width, values)


def fewer_in_the_tail(keep: int, popularity: Floats | Rows) -> Rows:
    """How many neighbours each item keeps. Those of a large catalogue's rare items are mostly there by chance."""
    if len(popularity) <= _HEAD:
        return np.full(len(popularity), keep)
    return np.where(popularity > np.partition(popularity, -_HEAD)[-_HEAD], keep, tail_length(keep))


def tail_length(keep: int) -> int:
    return -(-keep // 4)


def least_kept(pruned: SparseMatrix, keep: int) -> Floats:
    """For each row, what an entry must reach to have been kept."""
    least, full = np.full(pruned.height, np.inf, np.float32), pruned.lengths == keep
    full |= (pruned.height > _HEAD) & (pruned.lengths == tail_length(keep))
    np.minimum.at(least, pruned.rows, pruned.values)
    return np.where(full, least, np.float32(0))


@kernel
def _multiply(
    first: int,
    last: int,
    starts: Rows,
    middles: Rows,
    values: Floats,
    right_starts: Rows,
    columns: Rows,
    right_values: Floats,
    width: int,
    keep: Rows,
) -> tuple[Rows, Rows, Floats]:
    sums, met, histogram, indices, data = workspace(width, keep[first:last].sum())
    counts, size = np.zeros(last - first, np.int32), 0
    for row in range(first, last):
        count = 0
        for entry in range(starts[row], starts[row + 1]):
            value, middle = values[entry], middles[entry]
            if entry + _AHEAD < len(middles):
                ahead = right_starts[middles[entry + _AHEAD]]
                lanes.prefetch(columns, ahead)
                lanes.prefetch(right_values, ahead)
            for other in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                column = met[np.uint32(count)] = np.uint32(columns[other])
                count += sums[column] == 0
                sums[column] += value * right_values[other] + np.float32(1e-30)
        counts[row - first] = keep_largest(sums, met, count, histogram, indices[size : size + keep[row]], data[size:])
        size += counts[row - first]
    return counts, indices[:size].copy(), data[:size].copy()


@inline_kernel
def workspace(width: int, room: int) -> tuple[Floats, Rows, Rows, Rows, Floats]:
    """The arrays that `keep_largest` takes, with `room` for the kept entries of a block of rows."""
    sums, met, histogram = np.zeros(width, np.float32), np.zeros(width + 1, np.uint32), np.zeros(1 << 12, np.int32)
    return sums, met, histogram, np.empty(room, np.int32), np.empty(room, np.float32)


@inline_kernel
def keep_largest(sums: Floats, met: Rows, count: int, histogram: Rows, columns: Rows, values: Floats) -> int:
    """Of the positive `sums[met[:count]]`, copy out as many of the largest as `columns` holds, and give their number.

    It leaves those sums and the 4,096 cells of `histogram` at zero. A float's leading bits order it to within a
    sixteenth of an octave, which is near enough for a cut.
    """
    bits, cut, room, size = sums.view(np.uint32), 0, len(columns), 0
    if count > room:
        for entry in range(count):
            level = np.int64(bits[met[entry]] >> np.uint32(19))
            histogram[level] += 1
            cut = max(cut, int(level))
        while histogram[cut] < room:
            room, cut = room - histogram[cut], cut - 1
    for entry in range(count):
        column = met[entry]
        level = np.int64(bits[column] >> np.uint32(19))
        histogram[level] = 0
        if level > cut or (level == cut and room > 0):
            room -= level == cut
            columns[size], values[size] = column, sums[column]
            size += 1
        sums[column] = 0
    return size
