"""Products of small dense matrices. Each sum runs in order, so a row's digits do not depend on the other rows."""

from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Array, Floats
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.deferred import lanes
from tastebridge.core.kernels.layout import LANES

GROUP = 6
"""Rows multiplied at once: 6 x 16 sums fill twelve of AVX2's sixteen registers."""
_Pair = tuple[Any, Any]


@inline_kernel
def vectors_at_once() -> int:
    """With AVX-512, one vector of sums for each of six rows would leave the processor waiting for their results."""
    return 2 if lanes.fit_one_register() else 1


@inline_kernel
def _add_products(left: Floats, at: int, columns: _Pair, sums: _Pair) -> _Pair:
    weight = lanes.splat_from(left, at)
    return lanes.multiply_add(weight, columns[0], sums[0]), lanes.multiply_add(weight, columns[1], sums[1])


@inline_kernel
def group_products(
    left: Floats, rows: tuple[int, ...], right: Array, columns: _Pair, steps: _Pair, count: int, start: _Pair
) -> tuple[_Pair, ...]:
    """For GROUP rows and two vectors of columns: start + the sum over k < count of left[row, k] * right[k, columns].

    `rows` and `columns` are where those begin in the flat arrays, and `steps` how far each moves with k. Where the
    second sums are never used, the compiler leaves them out.
    """
    a = b = c = d = e = f = start
    for k in range(count):
        at, pair = (
            k * steps[0],
            (lanes.load(right, columns[0] + k * steps[1]), lanes.load(right, columns[1] + k * steps[1])),
        )
        a = _add_products(left, rows[0] + at, pair, a)
        b = _add_products(left, rows[1] + at, pair, b)
        c = _add_products(left, rows[2] + at, pair, c)
        d = _add_products(left, rows[3] + at, pair, d)
        e = _add_products(left, rows[4] + at, pair, e)
        f = _add_products(left, rows[5] + at, pair, f)
    return a, b, c, d, e, f


@inline_kernel
def store_group(target: Floats, at: int, row_step: int, second: int, sums: tuple[_Pair, ...]) -> None:
    """What `group_products` gave. A row's second vector goes `second` cells after its first."""
    for vector in range(vectors_at_once()):
        first = at + vector * second
        lanes.store(target, first, sums[0][vector])
        lanes.store(target, first + row_step, sums[1][vector])
        lanes.store(target, first + 2 * row_step, sums[2][vector])
        lanes.store(target, first + 3 * row_step, sums[3][vector])
        lanes.store(target, first + 4 * row_step, sums[4][vector])
        lanes.store(target, first + 5 * row_step, sums[5][vector])


@inline_kernel
def add_row(totals: Floats, row: int, weight: float | np.float32, dense: Array, added: int) -> None:
    """totals[row] += weight * dense[added]."""
    width = dense.shape[1]
    whole, weights = width - width % LANES, lanes.splat(weight)
    for lane in range(0, whole, LANES):
        at = row * width + lane
        lanes.store(
            totals, at, lanes.multiply_add(weights, lanes.load(dense, added * width + lane), lanes.load(totals, at))
        )
    for column in range(whole, width):
        totals[row, column] = lanes.multiply_add_one(weight, dense[added, column], totals[row, column])


@inline_kernel
def prefetch_row(matrix: Floats, row: int) -> None:
    """Start to fetch a row that will soon be needed."""
    for lane in range(0, matrix.shape[1], LANES):
        lanes.prefetch(matrix, row * matrix.shape[1] + lane)


@kernel
def multiply(left: Floats, right: Array, product: Floats, transposes_left: bool) -> None:
    """product = left @ right, or left.T @ right. `right` is float32 or int8."""
    (height, width), count, zero = product.shape, len(right), lanes.splat(0)
    down, along = (1, height) if transposes_left else (count, 1)
    if height < GROUP or width < LANES:
        product[:] = 0
        for row in range(height):
            for k in range(count):
                add_row(product, row, left[k, row] if transposes_left else left[row, k], right, k)
        return
    # The last group of rows, and of columns, overlaps the one before.
    for next_column in range(0, width, LANES * vectors_at_once()):
        columns = min(next_column, width - LANES), min(next_column + LANES, width - LANES)
        for next_row in range(0, height, GROUP):
            row = min(next_row, height - GROUP)
            at = row * down
            rows = at, at + down, at + 2 * down, at + 3 * down, at + 4 * down, at + 5 * down
            sums = group_products(left, rows, right, columns, (along, width), count, (zero, zero))
            store_group(product, row * width + columns[0], width, columns[1] - columns[0], sums)
