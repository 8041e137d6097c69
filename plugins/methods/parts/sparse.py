"""Threaded sparse algebra in a fixed order of sums. A matrix is a `Ratings`, whose users are its rows."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import (
    LANES,
    Context,
    Floats,
    Ratings,
    Rows,
    for_kernel,
    kernel,
    lanes,
    padded,
    runs_of,
    spans,
    stable_order,
    starts_of,
)

JOBS = 64
_NONE = np.zeros(0, np.int32)


def parts_of(matrix: Ratings) -> tuple[Rows, Rows, Floats]:
    """Without values, the third is empty."""
    return matrix.starts, matrix.items, np.zeros(0, np.float32) if matrix.values is None else matrix.values


def row_sums(matrix: Ratings) -> Floats:
    return np.bincount(matrix.users, matrix.values, matrix.user_count).astype(np.float32)


def column_sums(matrix: Ratings) -> Floats:
    return np.bincount(matrix.items, matrix.values, matrix.item_count).astype(np.float32)


def rows_scaled(matrix: Ratings, power: float) -> Ratings:
    """Each row divided by a power of its sum."""
    return matrix.with_values(matrix.rated * np.repeat((row_sums(matrix) + 1e-9) ** -power, matrix.counts("users")))


def some_rows(matrix: Ratings, rows: Rows) -> Ratings:
    counts = matrix.starts[rows + 1] - matrix.starts[rows]
    entries = runs_of(matrix.starts[rows], counts)
    values = None if matrix.values is None else matrix.values[entries]
    return Ratings(starts_of(counts), matrix.items[entries], matrix.item_count, values)


def stacked(matrices: Sequence[Ratings]) -> Ratings:
    """One below the other."""
    counts, items, values = (
        np.concatenate(part) for part in zip(*((m.counts("users"), m.items, m.rated) for m in matrices), strict=True)
    )
    return Ratings(starts_of(counts), items, matrices[0].item_count, values)


def side_by_side(matrices: Sequence[Ratings]) -> Ratings:
    if len(matrices) == 1:
        return matrices[0]
    offsets = starts_of(np.array([matrix.item_count for matrix in matrices]))
    order = stable_order(np.concatenate([matrix.users for matrix in matrices]))
    items = np.concatenate([matrix.items + np.int32(offset) for matrix, offset in zip(matrices, offsets, strict=False)])
    values = np.concatenate([matrix.rated for matrix in matrices])
    return Ratings(
        np.sum([matrix.starts for matrix in matrices], axis=0), items[order], int(offsets[-1]), values[order]
    )


def times(matrix: Ratings, dense: Floats, context: Context) -> Floats:
    """The product with a dense matrix."""
    whole = dense.shape[1] % LANES == 0
    right = for_kernel(dense, np.float32) if whole else padded(dense)
    product = np.zeros((matrix.user_count, right.shape[1]), np.float32)
    context.map(
        lambda span: _times(span.start, span.stop, *parts_of(matrix), right, product),
        spans(len(product), len(product) // JOBS + 256),
    )
    return product[:, : dense.shape[1]]


def product(left: Ratings, right: Ratings) -> Ratings:
    """The product of two sparse matrices."""
    found = left.matrix(left.rated) @ right.matrix(right.rated)
    return Ratings(found.indptr.astype(np.int64), found.indices.astype(np.int32), right.item_count, found.data)


def product_rows(left: Ratings, right: Ratings, context: Context) -> Floats:
    """The product of two sparse matrices, as a dense one."""
    product = np.zeros((left.user_count, right.item_count), np.float32)
    context.map(
        lambda span: _product(
            span.start, span.stop, *parts_of(left), *parts_of(right), left.starts[:0], _NONE, product
        ),
        spans(len(product), len(product) // JOBS + 64),
    )
    return product


def product_entries(left: Ratings, right: Ratings, wanted: Ratings) -> Floats:
    """The entries of the product that are at `wanted`'s pairs."""
    found = np.zeros((1, right.item_count + len(wanted)), np.float32)
    _product(0, left.user_count, *parts_of(left), *parts_of(right), wanted.starts, wanted.items, found)
    return found[0, right.item_count :]


@kernel
def _times(first: int, last: int, starts: Rows, columns: Rows, values: Floats, dense: Floats, product: Floats) -> None:
    width = dense.shape[1]
    for row in range(first, last):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value, at = lanes.splat(values[entry] if len(values) else np.float32(1)), columns[entry] * width
            for lane in range(0, width, LANES):
                total = lanes.multiply_add(value, lanes.load(dense, at + lane), lanes.load(product, row * width + lane))
                lanes.store(product, row * width + lane, total)


@kernel
def _product(
    first: int,
    last: int,
    starts: Rows,
    middles: Rows,
    values: Floats,
    right_starts: Rows,
    columns: Rows,
    right_values: Floats,
    wanted_starts: Rows,
    wanted: Rows,
    product: Floats,
) -> None:
    """With wanted pairs, `product` is one row of scratch followed by their entries."""
    answers = product.shape[1] - len(wanted)
    for row in range(first, last):
        sums = product[0 if len(wanted_starts) else row]
        for entry in range(starts[row], starts[row + 1]):
            value, middle = values[entry], middles[entry]
            for other in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                sums[np.uint32(columns[other])] += value * right_values[other]
        if len(wanted_starts):
            for query in range(wanted_starts[row], wanted_starts[row + 1]):
                sums[answers + query] = sums[wanted[query]]
            for entry in range(starts[row], starts[row + 1]):
                for other in range(
                    np.uint64(right_starts[middles[entry]]), np.uint64(right_starts[middles[entry] + 1])
                ):
                    sums[np.uint32(columns[other])] = 0
