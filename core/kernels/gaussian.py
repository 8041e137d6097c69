"""Bayesian least squares for each row of a sparse matrix: the step behind fold-in and Gibbs sampling."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, for_kernel
from tastebridge.core.base.context import Context
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.deferred import lanes
from tastebridge.core.kernels.layout import LANES, padded
from tastebridge.core.kernels.sparse import SparseMatrix

_DIAGONALS = LANES // 2 + 1
"""A symmetric matrix of LANES columns is given by this many diagonals, if they wrap around at its edge."""
_LOOK_AHEAD = 16
_WORK_PER_JOB, _RATINGS_PER_SOLVE = 1 << 18, 48


@dataclass(frozen=True)
class Posteriors:
    means: Floats
    samples: Floats
    """Equal to the means unless draws were given."""
    squares: Floats
    """Each row's squared errors under its sample, weighted by column."""


def row_posteriors(
    ratings: SparseMatrix,
    partners: Floats,
    prior_means: Floats,
    prior_precision: Floats,
    context: Context,
    *,
    rows: Rows | None = None,
    row_weights: Floats | float = 1,
    column_weights: Floats | float = 1,
    draws: Floats | None = None,
) -> Posteriors:
    """The vector of each user of `ratings`, given the items' vectors. In both, the last column is the bias.

    A rating's noise has the precision `row_weights[user] * column_weights[item]`. `draws` are standard normal.
    With `rows`, only those users are solved, and whatever is given per user is given for them alone.
    """
    firsts, ends = (edge if rows is None else edge[rows] for edge in (ratings.starts[:-1], ratings.starts[1:]))
    count, size = len(firsts), partners.shape[1]
    # With the rating as one more column, one Gram matrix holds both sides of the equations and the error.
    table = padded(partners, size + 1)
    table[:, size], table[:, size - 1] = -partners[:, -1], 1
    table *= np.sqrt(column_weights, dtype=np.float32).reshape(-1, 1)
    precision = for_kernel(prior_precision, np.float32)
    shifts = for_kernel(np.broadcast_to(prior_means @ precision, (count, size)), np.float32)
    weights = for_kernel(np.broadcast_to(row_weights, count), np.float32)
    noise = np.zeros((0, size), np.float32) if draws is None else draws
    found = np.empty((2, count, size), np.float32)
    squares = np.empty(count, np.float32)
    data = firsts, ends, ratings.columns, for_kernel(ratings.values, np.float32)
    work = np.cumsum(ends - firsts + _RATINGS_PER_SOLVE) // _WORK_PER_JOB
    edges = [0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), count]
    context.map(
        lambda job: _solve(edges[job], edges[job + 1], *data, table, weights, precision, shifts, noise, found, squares),
        range(len(edges) - 1),
    )
    return Posteriors(found[0], found[1], squares)


@inline_kernel
def _sum_products(
    first: int, end: int, columns: Rows, values: Floats, table: Floats, size: int, is_rating: Floats, sums: Floats
) -> None:
    """The Gram matrix of one row's inputs x, as wrapped diagonals of blocks of LANES columns.

    sums[block, other block, d, i] = the sum of x[block][i] * x[other block][(i + d) % LANES].
    """
    width, at, last = table.shape[1], 0, len(columns) - 1
    for left in range(0, width, LANES):
        for right in range(0, width, LANES):
            in_left, in_right = lanes.load(is_rating, left), lanes.load(is_rating, right)
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = lanes.splat(0)
            for entry in range(first, end):
                lanes.prefetch(table, columns[np.uint64(min(entry + _LOOK_AHEAD, last))] * width + right)
                start = columns[np.uint64(entry)] * width
                rating = lanes.splat_from(values, entry) * lanes.splat_from(table, start + size - 1)
                x = y = lanes.multiply_add(rating, in_left, lanes.load(table, start + left))
                if right != left:
                    y = lanes.multiply_add(rating, in_right, lanes.load(table, start + right))
                s0 = lanes.multiply_add(x, y, s0)
                s1 = lanes.multiply_add(x, lanes.rotated(y, 1), s1)
                s2 = lanes.multiply_add(x, lanes.rotated(y, 2), s2)
                s3 = lanes.multiply_add(x, lanes.rotated(y, 3), s3)
                s4 = lanes.multiply_add(x, lanes.rotated(y, 4), s4)
                s5 = lanes.multiply_add(x, lanes.rotated(y, 5), s5)
                s6 = lanes.multiply_add(x, lanes.rotated(y, 6), s6)
                s7 = lanes.multiply_add(x, lanes.rotated(y, 7), s7)
                s8 = lanes.multiply_add(x, lanes.rotated(y, 8), s8)
            for diagonal in (s0, s1, s2, s3, s4, s5, s6, s7, s8):
                lanes.store(sums, at, diagonal)
                at += LANES


@inline_kernel
def _upper_triangle(order: int, blocks: int) -> tuple[Rows, Rows]:
    """For each cell of a Gram matrix's upper triangle, its place in the flattened matrix and in `_sum_products`."""
    cells, sources = np.empty(order * (order + 1) // 2, np.uint32), np.empty(order * (order + 1) // 2, np.uint32)
    count = 0
    for row in range(order):
        for column in range(row, order):
            i, j = (row, column) if (column - row) % LANES < _DIAGONALS else (column, row)
            diagonal = (i // LANES * blocks + j // LANES) * _DIAGONALS + (j - i) % LANES
            cells[count], sources[count] = row * order + column, diagonal * LANES + i % LANES
            count += 1
    return cells, sources


@inline_kernel
def _at(row: int, column: int, order: int) -> int:
    """The offset of a cell in an array of rows x `order` x LANES."""
    return (row * order + column) * LANES


@inline_kernel
def _eliminate(
    gram: Floats, weights: Floats, precision: Floats, system: Floats, inverses: Floats, work: Floats
) -> None:
    """Factor precision + weight * gram as U' D U, and leave D U in the upper triangle of `system`.

    The last column of `system` comes with the prior's part of the right-hand side. `inverses` gets 1 / D.
    """
    size, order, weight = len(precision), len(precision) + 1, lanes.load(weights, 0)
    for pivot in range(size):
        for above in range(pivot):
            factor = lanes.load(system, _at(above, pivot, order)) * lanes.load(inverses, above * LANES)
            lanes.store(work, above * LANES, lanes.splat(0) - factor)
        for column in range(pivot, order):
            at = _at(pivot, column, order)
            prior = lanes.splat_from(precision, pivot * size + column) if column < size else lanes.load(system, at)
            cell = lanes.multiply_add(weight, lanes.load(gram, at), prior)
            for above in range(pivot):
                factor = lanes.load(work, above * LANES)
                cell = lanes.multiply_add(factor, lanes.load(system, _at(above, column, order)), cell)
            lanes.store(system, at, cell)
        diagonal = lanes.maximum(lanes.load(system, _at(pivot, pivot, order)), lanes.splat(1e-12))
        lanes.store(inverses, pivot * LANES, lanes.splat(1) / diagonal)


@inline_kernel
def _substitute(system: Floats, inverses: Floats, means: Floats, samples: Floats) -> None:
    """Solve from the last unknown up. `samples` comes with standard normal draws."""
    size, order = len(system), len(system) + 1
    for pivot in range(size - 1, -1, -1):
        mean = sample = lanes.load(system, _at(pivot, size, order))
        for later in range(size - 1, pivot, -1):
            coefficient = lanes.load(system, _at(pivot, later, order))
            mean = mean - coefficient * lanes.load(means, later * LANES)
            sample = sample - coefficient * lanes.load(samples, later * LANES)
        inverse, at = lanes.load(inverses, pivot * LANES), pivot * LANES
        lanes.store(means, at, mean * inverse)
        lanes.store(samples, at, sample * inverse + lanes.load(samples, at) * lanes.root(inverse))


@inline_kernel
def _squared_errors(gram: Floats, samples: Floats, errors: Floats) -> None:
    """v' gram v, where v is a sample followed by -1."""
    order, total = len(gram), lanes.splat(0)
    lanes.store(samples, (order - 1) * LANES, lanes.splat(-1))
    for row in range(order):
        own, mirrored = lanes.load(samples, row * LANES), lanes.splat(0)
        for column in range(row + 1, order):
            other = lanes.load(samples, column * LANES)
            mirrored = lanes.multiply_add(lanes.load(gram, _at(row, column, order)), other, mirrored)
        total = total + own * (own * lanes.load(gram, _at(row, row, order)) + mirrored + mirrored)
    lanes.store(errors, 0, lanes.maximum(total, lanes.splat(0)))


@inline_kernel
def _aligned_zeros(rows: int, columns: int) -> Floats:
    """Rows x columns x LANES, where each vector of lanes is one cache line."""
    memory = np.zeros((rows * columns + 1) * LANES, np.float32)
    start = -np.int64(memory.ctypes.data) // 4 % LANES
    return memory[start : start + rows * columns * LANES].reshape(rows, columns, LANES)


@kernel
def _solve(
    first: int,
    last: int,
    firsts: Rows,
    ends: Rows,
    columns: Rows,
    values: Floats,
    table: Floats,
    weights: Floats,
    precision: Floats,
    shifts: Floats,
    draws: Floats,
    found: Floats,
    squares: Floats,
) -> None:
    """LANES rows at a time, each in a lane of its own, so that no step of the elimination waits for a single row."""
    size, blocks = len(precision), table.shape[1] // LANES
    gram, system = _aligned_zeros(size + 1, size + 1), _aligned_zeros(size, size + 1)
    vectors = _aligned_zeros(5, size + 1)
    inverses, means, samples, work, per_row = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4, 0]
    sums, gram_cells = _aligned_zeros(blocks * blocks, _DIAGONALS).reshape(-1), gram.reshape(-1, LANES)
    cells, sources = _upper_triangle(size + 1, blocks)
    is_rating = np.zeros(table.shape[1], np.float32)
    is_rating[size] = 1
    for start in range(first, last, LANES):
        count = min(LANES, last - start)
        for lane in range(np.uint64(count)):
            row = np.uint64(start) + lane
            _sum_products(firsts[row], ends[row], columns, values, table, size, is_rating, sums)
            for cell in range(len(cells)):
                gram_cells[cells[cell], lane] = sums[sources[cell]]
            per_row[lane] = weights[row]
            for pivot in range(size):
                system[pivot, size, lane] = shifts[row, pivot]
                samples[pivot, lane] = draws[row, pivot] if len(draws) else np.float32(0)
        _eliminate(gram, per_row, precision, system, inverses, work)
        _substitute(system, inverses, means, samples)
        _squared_errors(gram, samples, per_row)
        for lane in range(np.uint64(count)):
            row = np.uint64(start) + lane
            squares[row] = per_row[lane]
            for pivot in range(size):
                found[0, row, pivot], found[1, row, pivot] = means[pivot, lane], samples[pivot, lane]
