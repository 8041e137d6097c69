"""The kernel of user CF: one user's similarities at a time, for every column of ratings in one walk."""

from typing import Any

import numpy as np

from tastebridge.core import Floats, Rows
from tastebridge.core.kernels import inline_kernel, kernel, lanes

_FEW = 4  # After a user who met under one rater in this many, only those raters' sums are cleared.


@inline_kernel
def _similarity(n: float, x: float, y: float, xy: float, xx: float, yy: float, plain: bool, shrinkage: float) -> float:
    """Pearson's correlation. Residuals are centred already, so only plain ratings are centred on the common items."""
    least = 1e-5 * (xx + yy) + 1e-9
    if plain:
        xy, xx, yy = xy - x * y / n, xx - x * x / n, yy - y * y / n
    correlation: float = xy / np.sqrt(xx * yy) * (n - 1) / (n - 1 + shrinkage)
    # No branches: the processor could not guess them.
    return correlation if (n >= 1.5) & (xy > least) & (xx > least) & (yy > least) else 0.0


@inline_kernel
def _similarity_at(products: Floats, totals: Floats, at: Any, plain: bool, shrinkage: float) -> float:
    n, xy, xx, yy = products[4 * at], products[4 * at + 1], products[4 * at + 2], products[4 * at + 3]
    x, y = (totals[2 * at], totals[2 * at + 1]) if plain else (n, n)  # Not read unless plain.
    return _similarity(n, x, y, xy, xx, yy, plain, shrinkage)


@inline_kernel
def _mean_of_nearest(
    similarities: Floats, deviations: Floats, count: int, most: int, spare: Floats, damping: float
) -> float:
    """The weighted mean over the `most` highest similarities; of equal ones, the earlier count."""
    threshold, places = np.float32(0), 0
    if count > most:
        # Quickselect without branches: each pass keeps the side of the pivot that holds the last neighbour.
        size, places, half = count, most, len(spare) // 2
        for entry in range(count):
            spare[entry] = similarities[entry]
        while True:
            threshold, above, below = spare[size >> 1], 0, 0
            for entry in range(size):
                value = spare[np.uint32(entry)]
                spare[np.uint32(above)] = spare[np.uint32(half + below)] = value
                above += value > threshold
                below += value < threshold
            if above >= places:
                size = above
            elif size - below >= places:
                places -= above
                break
            else:
                places, size = places - (size - below), below
                for entry in range(size):
                    spare[entry] = spare[half + entry]
    total, weighted = np.float32(damping), np.float32(0)
    for entry in range(count):
        value = similarities[entry]
        if value == threshold and places > 0:
            places -= 1
        else:
            value = value if value > threshold else np.float32(0)
        total += value
        weighted += value * deviations[entry]
    return float(weighted / total) if total > 0 else 0.0


@kernel
def neighbour_means(
    users: Rows,
    query_starts: Rows,
    query_items: Rows,
    starts: Rows,
    items: Rows,
    own: Floats,
    rater_starts: Rows,
    raters: Rows,
    theirs: Floats,
    rater_count: int,
    is_rater: bool,
    shifts: Floats,
    settings: Floats,
    means: Floats,
) -> None:
    """Fill `means` with the neighbours' mean deviation, for `users[k]` and `query_items[query_starts[k]:...]`.

    `own` (by user) and `theirs` (by item) are deviations, rows x columns, with NaN for a blank. With `shifts`, the
    queries are the users' own rows, each predicted as if it had not been rated: shifts[row] says how far the user's
    other deviations and the item's other deviations would then move.
    """
    most, plain, shrinkage, damping = int(settings[0]), settings[1] > 0, settings[2], settings[3]
    columns, longest = own.shape[1], 1
    for item in range(len(rater_starts) - 1):
        longest = max(longest, rater_starts[item + 1] - rater_starts[item] + 1)
    # For each column and rater, over the common items: the sums of 1, xy, xx and yy; and of x and y.
    cells, needs_totals = columns * rater_count, plain or len(shifts) > 0
    products, totals = np.zeros(4 * cells, np.float32), np.zeros(2 * cells, np.float32)
    known, met = np.zeros(cells, np.float32), np.zeros(cells // _FEW + 1, np.uint32)
    similarities, deviations = np.zeros(longest, np.float32), np.zeros(longest, np.float32)
    spare = np.zeros(2 * longest, np.float32)
    for position in range(len(users)):
        user, met_count = users[position], 0
        for row in range(starts[user], starts[user + 1]):
            first, last = np.uint64(rater_starts[items[row]]), np.uint64(rater_starts[items[row] + 1])
            for column in range(columns):
                x, base = own[row, column], column * rater_count
                if np.isnan(x):
                    continue
                for entry in range(first, last):
                    y, at = theirs[entry, np.uint32(column)], base + np.int64(np.uint32(raters[entry]))
                    if not np.isnan(y):
                        lanes.add_four(products, 4 * at, (np.float32(1), x * y, x * x, y * y))
                        if needs_totals:
                            totals[np.uint64(2 * at)] += x
                            totals[np.uint64(2 * at + 1)] += y
                met_before, met_count = met_count, met_count + rater_starts[items[row] + 1] - rater_starts[items[row]]
                for place in range(met_before, met_count if met_count < len(met) else 0):
                    met[place] = base + raters[np.int64(first) + place - met_before]
        for column in range(columns * is_rater):
            products[4 * (column * rater_count + user)] = 0
        # With many queries, such as for a list, each similarity is worked out once beforehand.
        wanted = 0
        for query in range(query_starts[position], query_starts[position + 1]):
            wanted += rater_starts[query_items[query] + 1] - rater_starts[query_items[query]]
        beforehand = wanted > rater_count and not len(shifts)
        for each in range(cells * beforehand):
            known[each] = _similarity_at(products, totals, each, plain, shrinkage)

        for query in range(query_starts[position], query_starts[position + 1]):
            first, last = np.uint64(rater_starts[query_items[query]]), np.uint64(rater_starts[query_items[query] + 1])
            for column in range(columns):
                count = 0
                for entry in range(first, last):
                    cell, y = np.uint32(column * rater_count + raters[entry]), theirs[entry, np.uint32(column)]
                    if beforehand:
                        similarity = known[cell]
                    elif not len(shifts):
                        similarity = np.float32(_similarity_at(products, totals, cell, plain, shrinkage))
                    else:
                        x, shift = own[query, column], shifts[query, 0, column]
                        n = products[4 * cell] - (not np.isnan(x))
                        x, out = 0 if np.isnan(x) else x, 0 if np.isnan(x) else y
                        xs, ys = totals[2 * cell] - x, totals[2 * cell + 1] - out
                        xy = products[4 * cell + 1] - x * out + shift * ys
                        xx = products[4 * cell + 2] - x * x + shift * (2 * xs + n * shift)
                        yy = products[4 * cell + 3] - out * out
                        similarity = _similarity(n, xs + n * shift, ys, xy, xx, yy, plain, shrinkage)
                        y += shifts[query, 1, column]
                    similarities[np.uint32(count)], deviations[np.uint32(count)] = similarity, y
                    count += (similarity > 0) & (y == y)
                means[query, column] = _mean_of_nearest(similarities, deviations, count, most, spare, damping)

        if met_count < len(met):
            for cell in met[:met_count]:
                totals[2 * cell] = totals[2 * cell + 1] = 0
                products[4 * cell] = products[4 * cell + 1] = products[4 * cell + 2] = products[4 * cell + 3] = 0
        else:
            for each in range(len(products)):
                products[each] = 0
            for each in range(len(totals) * needs_totals):
                totals[each] = 0
