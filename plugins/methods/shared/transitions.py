"""Which items tend to come shortly after, or before, each item."""

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, kernel, lanes, stable_order, starts_of
from tastebridge.plugins.methods.shared.pruned_product import by_blocks, fewer_in_the_tail, keep_largest, workspace

# Tuned on validation parts of the public event logs.
_WEIGHTS = 0.6 ** np.arange(8, dtype=np.float32)
_FROM_POWER, _TO_POWER, _KEPT = 0.7, 0.3, 100
_AHEAD = 8


def transitions(sequences: SparseMatrix, item_count: int, context: Context) -> list[SparseMatrix]:
    """What follows, and what precedes: each items x the first `item_count` items, with a row's largest entries.

    following[i, j] = sum of 0.6^(steps between) over each j within 8 steps after an i, / (count_i^0.7 count_j^0.3)

    `sequences` is as `sequences_of` gives them, and an item's count is its number of events, plus one.
    """
    # A gap of no item between users, so that a walk along the events needs no bounds.
    gap, no_item = len(_WEIGHTS), np.int32(sequences.width)
    places = np.arange(len(sequences), dtype=np.int32) + (sequences.rows + 1) * gap
    line = np.full(len(sequences) + (sequences.height + 1) * gap, no_item)
    line[places] = sequences.columns
    starts = starts_of(np.bincount(sequences.columns, minlength=sequences.width))
    counts = np.diff(starts).astype(np.float32) + 1
    events = starts, places[stable_order(sequences.columns)], line
    scales = counts ** np.float32(-_FROM_POWER), counts[:item_count] ** np.float32(-_TO_POWER)
    keep = fewer_in_the_tail(_KEPT, counts)
    return [by_blocks(_near, (*events, *scales, direction), keep, item_count, context) for direction in (-1, 1)]


@kernel
def _near(
    first: int,
    last: int,
    starts: Rows,
    places: Rows,
    line: Rows,
    from_scales: Floats,
    to_scales: Floats,
    direction: int,
    width: int,
    keep: Rows,
) -> tuple[Rows, Rows, Floats]:
    """Item `i` is at `places[starts[i]:starts[i + 1]]` in the `line` of events. Direction -1 is forward in time."""
    sums, met, histogram, columns, values = workspace(width, keep[first:last].sum())
    lengths, size = np.zeros(last - first, np.int32), 0
    for item in range(first, last):
        count = 0
        for event in range(starts[item], starts[item + 1]):
            lanes.prefetch(line, places[min(event + _AHEAD, len(places) - 1)] + 4 * direction)
            for step in range(len(_WEIGHTS)):
                other = line[places[event] + direction * (step + 1)]
                if other < width:
                    met[np.uint32(count)] = other
                    count += sums[other] == 0
                    sums[other] += _WEIGHTS[step] * from_scales[item] * to_scales[other]
        lengths[item - first] = keep_largest(
            sums, met, count, histogram, columns[size : size + keep[item]], values[size:]
        )
        size += lengths[item - first]
    return lengths, columns[:size].copy(), values[:size].copy()
