"""Names for the array types that pass between stages, and the sorting and grouping of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def for_kernel(array: Array, dtype: type[np.generic]) -> Array:
    """The array as kernels take it: contiguous and writable, since numba compiles again for any other kind."""
    contiguous = np.ascontiguousarray(array, dtype)
    return contiguous if contiguous.flags.writeable else contiguous.copy()


def stable_order(keys: Rows, then: Rows | None = None) -> Rows:
    """A stable argsort of non-negative 32-bit keys, with ties going by `then`.

    Sorting keys and position as one number is several times faster.
    """
    tagged, position_bits = keys.astype(np.int64), len(keys).bit_length()
    if then is not None:
        width = int(then.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * width >> (63 - position_bits):
            order = stable_order(then)
            return order[stable_order(keys[order])]
        tagged *= width
        tagged += then
    tagged <<= position_bits
    tagged |= np.arange(len(keys), dtype=np.uint32)
    tagged.sort()
    tagged &= (1 << position_bits) - 1
    return tagged.astype(np.int32)


def highest(scores: Array, count: int) -> Rows:
    """The places of the `count` highest of at least as many scores, in no order. Ties go to the lower place."""
    least = np.partition(scores, -count)[-count]
    return np.append(np.flatnonzero(scores > least), np.flatnonzero(scores == least))[:count]


def sums_by(keys: Rows, values: Array | None, count: int) -> Array:
    """`np.bincount(keys, values, count)` in pieces, as that first copies all its input to 64 bits."""
    sums, step = np.zeros(count, np.int64 if values is None else np.float64), max(1 << 16, 4 * count)
    for start in range(0, len(keys), step):
        sums += np.bincount(keys[start : start + step], None if values is None else values[start : start + step], count)
    return sums


def starts_of(counts: Rows | Mask) -> Rows:
    """Where each group begins when groups of these sizes lie end to end, and where the last one ends."""
    starts = np.empty(len(counts) + 1, np.int64)
    starts[0], starts[1:] = 0, counts
    return np.cumsum(starts, out=starts)


def runs_of(starts: Rows, counts: Rows) -> Rows:
    """The ranges `start:start + count`, end to end."""
    rows: Rows = np.repeat(starts - starts_of(counts)[:-1], counts) + np.arange(counts.sum())
    return rows


def sample_by_count(counts: Rows, size: int) -> Rows:
    """A systematic sample of rows, each as likely as its count."""
    by_count = np.argsort(-counts, kind="stable").astype(np.int32)
    totals = np.cumsum(counts[by_count])
    sample: Rows = by_count[np.searchsorted(totals, (np.arange(size) + 0.5) / size * totals[-1])]
    return sample
