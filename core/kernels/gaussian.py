"""Bayesian least squares for each row of a sparse matrix: the step behind fold-in and Gibbs sampling."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, for_kernel
from tastebridge.core.base.context import Context
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.deferred import lanes
from tastebridge.core.kernels.layout import LANES, padded
from tastebridge.core.kernels.sparse import SparseMatrix

_CHUNK = 64  # Ratings gathered at a time, few enough to stay in the nearest cache.
_TILE = 4
_WORK_PER_JOB, _RATINGS_PER_SOLVE = 1 << 16, 48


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
    precision = padded(prior_precision, size + 1)
    shifts = for_kernel(np.broadcast_to(prior_means @ precision[:, :size], (count, size)), np.float32)
    weights = for_kernel(np.broadcast_to(row_weights, count), np.float32)
    noise = np.zeros((0, size), np.float32) if draws is None else draws
    found = np.empty((2, count, size), np.float32)
    squares = np.empty(count, np.float32)
    data = firsts, ends, ratings.columns, ratings.values
    work = np.cumsum(ends - firsts + _RATINGS_PER_SOLVE) // _WORK_PER_JOB
    edges = [0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), count]
    context.map(
        lambda job: _solve(edges[job], edges[job + 1], *data, table, weights, precision, shifts, noise, found, squares),
        range(len(edges) - 1),
    )
    return Posteriors(found[0], found[1], squares)


@inline_kernel
def _add_products(chunk: Floats, count: int, size: int, gram: Floats) -> None:
    width = chunk.shape[1]
    for row in range(0, size + 1, _TILE):
        for lane in range(row // LANES * LANES, width, LANES):
            at = row * width + lane
            a, b = lanes.load(gram, at), lanes.load(gram, at + width)
            c, d = lanes.load(gram, at + 2 * width), lanes.load(gram, at + 3 * width)
            for start in range(0, count * width, width):
                x = lanes.load(chunk, start + lane)
                a = lanes.multiply_add(lanes.splat_from(chunk, start + row), x, a)
                b = lanes.multiply_add(lanes.splat_from(chunk, start + row + 1), x, b)
                c = lanes.multiply_add(lanes.splat_from(chunk, start + row + 2), x, c)
                d = lanes.multiply_add(lanes.splat_from(chunk, start + row + 3), x, d)
            lanes.store(gram, at, a)
            lanes.store(gram, at + width, b)
            lanes.store(gram, at + 2 * width, c)
            lanes.store(gram, at + 3 * width, d)


@inline_kernel
def _dot_from(matrix: Floats, row: int, vector: Floats, at: int) -> float:
    """Over the row's part of the upper triangle, in whole blocks of lanes."""
    width, products = matrix.shape[1], lanes.splat(0)
    for lane in range(row // LANES * LANES, width, LANES):
        products = lanes.multiply_add(lanes.load(matrix, row * width + lane), lanes.load(vector, at + lane), products)
    total: float = lanes.total(products)
    return total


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
    size, width = len(precision), table.shape[1]
    gram, system = np.zeros((width, width), np.float32), np.zeros((width, width), np.float32)
    chunk, inverses = np.zeros((_CHUNK, width), np.float32), np.zeros(width, np.float32)
    for row in range(first, last):
        for at in range(0, width * width, LANES):
            lanes.store(gram, at, lanes.splat(0))
        for start in range(firsts[row], ends[row], _CHUNK):
            count = min(_CHUNK, ends[row] - start)
            for entry in range(count):
                column = np.uint32(columns[np.uint64(start + entry)])
                for lane in range(0, width, LANES):
                    lanes.store(chunk, entry * width + lane, lanes.load(table, np.int64(column) * width + lane))
                chunk[entry, np.uint32(size)] += values[np.uint64(start + entry)] * table[column, np.uint32(size - 1)]
            _add_products(chunk, count, size, gram)

        weight = lanes.splat(weights[row])
        for at in range(0, size * width, LANES):
            lanes.store(system, at, lanes.multiply_add(weight, lanes.load(gram, at), lanes.load(precision, at)))
        for pivot in range(size):
            system[pivot, size] += shifts[row, pivot]
        # Elimination leaves D U of the symmetric system's U' D U, in the upper triangle.
        for pivot in range(size):
            inverse = inverses[pivot] = np.float32(1) / max(system[pivot, pivot], np.float32(1e-12))
            for below in range(pivot + 1, size):
                factor = lanes.splat(-inverse * system[np.uint32(pivot), np.uint32(below)])
                for lane in range(below // LANES * LANES, width, LANES):
                    above, at = lanes.load(system, pivot * width + lane), below * width + lane
                    lanes.store(system, at, lanes.multiply_add(factor, above, lanes.load(system, at)))

        for pivot in range(size - 1, -1, -1):
            mean = sample = system[pivot, size]
            for later in range(size - 1, pivot, -1):
                coefficient = system[np.uint32(pivot), np.uint32(later)]
                mean -= coefficient * chunk[0, np.uint32(later)]
                sample -= coefficient * chunk[1, np.uint32(later)]
            perturbation = draws[row, pivot] * np.sqrt(inverses[pivot]) if len(draws) else np.float32(0)
            found[0, row, pivot] = chunk[0, pivot] = mean * inverses[pivot]
            found[1, row, pivot] = chunk[1, pivot] = sample * inverses[pivot] + perturbation

        chunk[1, size], total = -1, 0.0
        for pivot in range(size + 1):
            # Products outside the diagonal blocks stand for their mirror images too.
            block = pivot // LANES * LANES
            own = lanes.total(lanes.load(gram, pivot * width + block) * lanes.load(chunk, width + block))
            total += chunk[1, pivot] * (2 * _dot_from(gram, pivot, chunk, width) - own)
        squares[row] = max(total, 0)
