"""The kernel of user CF: one user's similarities at a time, for every column of ratings in one walk."""

import numpy as np

from tastebridge.core import Floats, Rows, inline_kernel, kernel

_SUMS = 6  # For a pair of users and a column: the count and the sums of x, y, xy, xx and yy over common items.


@inline_kernel
def _similarity(n: float, x: float, y: float, xy: float, xx: float, yy: float, plain: bool, shrinkage: float) -> float:
    """Pearson's correlation. Residuals are centred already, so only plain ratings are centred on the common items."""
    if n < 1.5:
        return 0.0
    least = 1e-5 * (xx + yy) + 1e-9
    if plain:
        xy, xx, yy = xy - x * y / n, xx - x * x / n, yy - y * y / n
    if xy <= least or xx <= least or yy <= least:
        return 0.0
    correlation: float = xy / np.sqrt(xx * yy)
    return correlation * (n - 1) / (n - 1 + shrinkage)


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
    sums = np.zeros((rater_count * columns, _SUMS), np.float32)
    known, seen = np.zeros((columns, rater_count), np.float32), np.zeros(rater_count, np.bool_)
    met = np.zeros(rater_count + 1, np.uint32)
    similarities, deviations = np.zeros(longest, np.float32), np.zeros(longest, np.float32)
    spare = np.zeros(2 * longest, np.float32)
    for position in range(len(users)):
        user, met_count = users[position], 0
        for row in range(starts[user], starts[user + 1]):
            for entry in range(np.uint64(rater_starts[items[row]]), np.uint64(rater_starts[items[row] + 1])):
                rater = met[np.uint32(met_count)] = np.uint32(raters[entry])
                met_count += not seen[rater]
                seen[rater] = True
                for column in range(columns):
                    x, y, at = own[np.uint64(row), column], theirs[entry, column], np.uint32(rater * columns + column)
                    if not np.isnan(x * y):
                        sums[at, 0] += np.float32(1)
                        sums[at, 1] += x
                        sums[at, 2] += y
                        sums[at, 3] += x * y
                        sums[at, 4] += x * x
                        sums[at, 5] += y * y
        for own_sums in range(user * columns, (user + is_rater) * columns):
            sums[own_sums, 0] = 0
        for entry in range(0 if len(shifts) else met_count):
            for column in range(columns):
                at = np.uint32(met[entry] * columns + column)
                known[column, met[entry]] = _similarity(
                    sums[at, 0], sums[at, 1], sums[at, 2], sums[at, 3], sums[at, 4], sums[at, 5], plain, shrinkage
                )

        for query in range(query_starts[position], query_starts[position + 1]):
            first, last = np.uint64(rater_starts[query_items[query]]), np.uint64(rater_starts[query_items[query] + 1])
            for column in range(columns):
                count = 0
                for entry in range(first, last):
                    rater, y = np.uint32(raters[entry]), theirs[entry, column]
                    similarity = known[column, rater]
                    if len(shifts):
                        at, x, shift = np.uint32(rater * columns + column), own[query, column], shifts[query, 0, column]
                        n, x, out = sums[at, 0] - (not np.isnan(x)), 0 if np.isnan(x) else x, 0 if np.isnan(x) else y
                        xs, ys = sums[at, 1] - x, sums[at, 2] - out
                        xy, xx = sums[at, 3] - x * out + shift * ys, sums[at, 4] - x * x + shift * (2 * xs + n * shift)
                        similarity = _similarity(
                            n, xs + n * shift, ys, xy, xx, sums[at, 5] - out * out, plain, shrinkage
                        )
                        y += shifts[query, 1, column]
                    similarities[np.uint32(count)], deviations[np.uint32(count)] = similarity, y
                    count += (similarity > 0) & (y == y)
                means[query, column] = _mean_of_nearest(similarities, deviations, count, most, spare, damping)

        for entry in range(met_count):
            seen[met[entry]] = False
            for column in range(columns):
                known[column, met[entry]] = 0
                for part in range(_SUMS):
                    sums[met[entry] * columns + column, part] = 0
