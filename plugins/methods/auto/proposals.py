"""Kernels that propose a user's candidates and join the proposals."""

import numpy as np

from tastebridge.core import Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix, kernel
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.shared.pairs import Pairs, scratch_row
from tastebridge.plugins.methods.shared.pruned_product import keep_largest

NONE = -1


def best_of_product(
    history: SparseMatrix, neighbours: SparseMatrix, users: Rows, had: SparseMatrix, allowed: Mask, keep: int
) -> Rows:
    """Users x `keep`: the columns of the largest entries of `history @ neighbours`, from the positive ones of both.

    `had` has a row for each of `users`, whose items are passed over. NONE fills a short row.
    """
    best, width = np.full((len(users), keep), NONE, np.int32), neighbours.width
    sums, met = scratch_row(width, "zeros"), scratch_row(width + 1, "met").view(np.uint32)
    _best_of_product(*history.arrays, *neighbours.arrays, users, had.starts, had.columns, allowed, sums, met, best)
    return best


def union(users: Rows, proposed: Rows, met: Events, had: SparseMatrix, allowed: Mask, repeats: bool) -> Pairs:
    """Each user's proposed items and the allowed ones that they have met, once each; those had only with `repeats`."""
    marks = scratch_row(len(allowed), "zeros")
    return Pairs(
        users, *_union(users, proposed, met.starts, met.items, had.starts, had.columns, allowed, repeats, marks)
    )


@kernel
def _best_of_product(
    starts: Rows,
    items: Rows,
    weights: Floats,
    neighbour_starts: Rows,
    neighbours: Rows,
    strengths: Floats,
    users: Rows,
    had_starts: Rows,
    had: Rows,
    allowed: Mask,
    sums: Floats,
    met: Rows,
    best: Rows,
) -> None:
    """`sums` is zero before and after."""
    histogram, values = np.zeros(1 << 12, np.int32), np.empty(best.shape[1], np.float32)
    for place, user in enumerate(users):
        count = 0
        for entry in range(starts[user], starts[user + 1]):
            item, weight = items[entry], weights[entry]
            if weight > 0 and item < len(neighbour_starts) - 1:
                for link in range(np.uint64(neighbour_starts[item]), np.uint64(neighbour_starts[item + 1])):
                    column = met[np.uint32(count)] = np.uint32(neighbours[link])
                    count += sums[column] == 0
                    sums[column] += max(weight * strengths[link], np.float32(1e-30))
        for entry in range(had_starts[place], had_starts[place + 1]):
            sums[had[entry]] = 0
        open_count = 0
        for entry in range(count):
            column = met[np.uint32(open_count)] = met[entry]
            sums[column] *= allowed[column]
            open_count += sums[column] > 0
        keep_largest(sums, met, open_count, histogram, best[place], values)


@kernel
def _union(
    users: Rows,
    proposed: Rows,
    met_starts: Rows,
    met: Rows,
    had_starts: Rows,
    had: Rows,
    allowed: Mask,
    repeats: bool,
    marks: Floats,
) -> tuple[Rows, Rows]:
    """`marks` is zero before and after."""
    size = proposed.size
    for user in users:
        size += met_starts[user + 1] - met_starts[user]
    starts, items, size = np.zeros(len(users) + 1, np.int64), np.empty(size, np.int32), 0
    for place, user in enumerate(users):
        left_out = had[had_starts[place] : had_starts[place] if repeats else had_starts[place + 1]]
        for item in left_out:
            marks[item] = 1
        for source in (proposed[place], met[met_starts[user] : met_starts[user + 1]]):
            for item in source:
                if 0 <= item < len(allowed) and allowed[item] and not marks[item]:
                    marks[item], items[size] = 1, item
                    size += 1
        for source in (left_out, items[starts[place] : size]):
            for item in source:
                marks[item] = 0
        starts[place + 1] = size
    return starts, items[:size]
