"""Threaded products of sparse matrices. Every sum has a fixed order, so the thread count changes no digit."""

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import LANES, SparseMatrix, add_row, for_kernel, kernel, lanes, prefetch_row, spans

JOBS = 64
_AHEAD = 8


def times_dense(matrix: SparseMatrix, dense: Floats, context: Context, out: Floats | None = None) -> Floats:
    """`matrix @ dense`, written into `out` if that is given."""
    dense = for_kernel(dense, np.float32)
    product = np.empty((matrix.height, dense.shape[1]), np.float32) if out is None else out
    context.map(
        lambda span: _times_dense(span.start, span.stop, *matrix.arrays, dense, product),
        spans(len(product), len(product) // JOBS + 256),
    )
    return product


def dense_product(left: SparseMatrix, right: SparseMatrix, context: Context) -> Floats:
    """`left @ right` as a dense matrix."""
    product = np.zeros((left.height, right.width), np.float32)
    context.map(
        lambda span: _dense_product(span.start, span.stop, *left.arrays, *right.arrays, product),
        spans(len(product), len(product) // JOBS + 64),
    )
    return product


@kernel
def _times_dense(
    first: int, last: int, starts: Rows, columns: Rows, values: Floats, dense: Floats, product: Floats
) -> None:
    """The rows of `dense` are scattered over more memory than a cache holds, so each is fetched ahead of its turn."""
    width = dense.shape[1]
    for row in range(first, last):
        if width == LANES:  # The sums fit in a register.
            sums = lanes.splat(0)
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                sums = lanes.multiply_add(lanes.splat(values[entry]), lanes.load(dense, columns[entry] * LANES), sums)
            lanes.store(product, row * LANES, sums)
        else:
            product[row] = 0
            for entry in range(starts[row], starts[row + 1]):
                prefetch_row(dense, columns[min(entry + _AHEAD, len(columns) - 1)])
                add_row(product, row, values[entry], dense, columns[entry])


@kernel
def _dense_product(
    first: int,
    last: int,
    starts: Rows,
    middles: Rows,
    values: Floats,
    right_starts: Rows,
    columns: Rows,
    right_values: Floats,
    product: Floats,
) -> None:
    for row in range(first, last):
        sums = product[row]
        for entry in range(starts[row], starts[row + 1]):
            value, middle = values[entry], middles[entry]
            for other in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                sums[np.uint32(columns[other])] += value * right_values[other]
