"""Sparse matrix products that keep only each row's largest entries, so that memory stays linear."""

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows, kernel, spans, starts_of
from tastebridge.plugins.methods.parts.sparse import JOBS, parts_of


def pruned_product(left: Ratings, right: Ratings, keep: int, context: Context) -> Ratings:
    """Of positive matrices. A row keeps at most `keep` entries, in no particular order."""
    operands = (*parts_of(left), *parts_of(right), right.item_count, min(keep, right.item_count))
    jobs = spans(left.user_count, left.user_count // JOBS + 64)
    blocks = context.map(lambda span: _multiply(span.start, span.stop, *operands), jobs)
    counts, columns, values = map(np.concatenate, zip(*blocks, strict=True))
    return Ratings(starts_of(counts), columns, right.item_count, values)


def cut_of(pruned: Ratings, keep: int) -> Floats:
    """For each row, what an entry must reach to have been kept."""
    cuts, full = np.zeros(pruned.user_count, np.float32), pruned.counts("users") == keep
    cuts[full] = pruned.rated[np.repeat(full, pruned.counts("users"))].reshape(-1, keep).min(axis=1)
    return cuts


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
    keep: int,
) -> tuple[Rows, Rows, Floats]:
    sums, met = np.zeros(width, np.float32), np.zeros(width + 1, np.uint32)
    bits, histogram = sums.view(np.uint32), np.zeros(1 << 12, np.int32)
    counts, size = np.zeros(last - first, np.int32), 0
    indices, data = np.empty((last - first) * keep, np.int32), np.empty((last - first) * keep, np.float32)
    for row in range(first, last):
        count = 0
        for entry in range(starts[row], starts[row + 1]):
            value, middle = values[entry], middles[entry]
            for other in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                column = met[np.uint32(count)] = np.uint32(columns[other])
                count += sums[column] == 0
                sums[column] += value * right_values[other] + np.float32(1e-30)
        # A float's leading bits order it to within a sixteenth of an octave, which is near enough for a cut.
        cut, room = 0, keep
        if count > keep:
            top = 0
            for entry in range(count):
                histogram[bits[met[entry]] >> np.uint32(19)] += 1
                top = max(top, np.int32(bits[met[entry]] >> np.uint32(19)))  # type: ignore[assignment]
            cut = top
            while histogram[cut] < room:
                room, cut = room - histogram[cut], cut - 1
        for entry in range(count):
            column = met[entry]
            level = np.int64(bits[column] >> np.uint32(19))
            histogram[level] = 0
            if level > cut or (level == cut and room > 0):
                room -= level == cut
                indices[size], data[size] = column, sums[column]
                counts[row - first], size = counts[row - first] + 1, size + 1
            sums[column] = 0
    return counts, indices[:size].copy(), data[:size].copy()
