"""Kernels that propose a user's candidates and join the proposals.

They work on rows of scores with a cell for every item, but visit only the blocks of LANES cells that a user touches.
"""

import numpy as np

from tastebridge.core import Floats, Rows
from tastebridge.core.kernels import LANES, inline_kernel, kernel, lanes
from tastebridge.plugins.methods.shared.pairs import add_neighbours

_CLOSED = np.float32(-1e30)
_POSITIVE, _ANY = np.float32(1e-35), np.float32(-1e29)
_HALVINGS = 18

Space = tuple[Floats, Rows, Rows, Floats, Rows]
"""A row of scores and a flag for each of its blocks, both zero between users; and room for a list of blocks, of values
and of columns."""
_Packed = tuple[Rows, Rows, Floats, int]


@inline_kernel
def _set_open(allowed: Rows, had_starts: Rows, had: Rows, place: int, is_open: bool) -> None:
    """An allowed item that is closed for now is -1."""
    for entry in range(had_starts[place], had_starts[place + 1]):
        if had[entry] >= 0 and allowed[had[entry]]:
            allowed[had[entry]] = 1 if is_open else -1


@inline_kernel
def _cut(values: Floats, count: int, keep: int) -> tuple[np.float32, np.float32]:
    """Two near numbers: at least `keep` of the first `count` values reach the lower one, and fewer the higher."""
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for place in range(count):
        low, high = min(low, values[place]), max(high, values[place])
    lanes.store(values, count, lanes.splat(-np.inf))
    high = np.nextafter(high, np.float32(np.inf))
    for _ in range(_HALVINGS):
        middle, reaching = low + (high - low) * np.float32(0.5), 0
        for at in range(0, count, LANES):
            reaching += lanes.count_at_least(lanes.load(values, at), lanes.splat(middle))
        low, high = (middle, high) if reaching >= keep else (low, middle)
    return low, high


@kernel
def _select(
    row: Floats, blocks: Rows, count: int, allowed: Rows, least: np.float32, values: Floats, columns: Rows, best: Rows
) -> int:
    """Put in `best` the open columns with the highest scores, of at least `least`, in the first `count` of `blocks`.

    The cells are dealt into a few times as many groups as are wanted. A cut among the groups' maxima lets through
    hardly more cells than are wanted, and a second cut picks among those. Gives their number.
    """
    keep, one, closed = len(best), lanes.splat(1), lanes.splat(_CLOSED)
    groups = (keep // 6 + 1) * LANES
    if count * LANES > groups:
        for at in range(0, groups, LANES):
            lanes.store(values, at, closed)
        group = 0
        for place in range(count):
            at = blocks[place] * LANES
            scores = lanes.multiply_add(one - lanes.load(allowed, at), closed, lanes.load(row, at))
            lanes.store(values, group, lanes.maximum(scores, lanes.load(values, group)))
            group = group + LANES if group + LANES < groups else 0
        filled = 0
        for group in range(groups):
            values[filled] = values[group]
            filled += values[group] >= least
        if filled >= keep:
            least = _cut(values, filled, keep)[0]
    found = 0
    for place in range(count):
        at = blocks[place] * LANES
        scores = lanes.multiply_add(one - lanes.load(allowed, at), closed, lanes.load(row, at))
        reaching = lanes.which_at_least(scores, lanes.splat(least))
        while reaching:
            columns[found] = column = at + lanes.lowest_bit(reaching)
            values[found] = row[column]
            found, reaching = found + 1, reaching & (reaching - 1)
    low, high = _cut(values, found, keep) if found > keep else (least, least)
    size = 0
    for place in range(found):
        best[min(size, keep - 1)] = columns[place] if values[place] >= high else best[min(size, keep - 1)]
        size += values[place] >= high
    for place in range(found):
        if size < keep and low <= values[place] < high:
            best[size] = columns[place]
            size += 1
    return size


@kernel
def _sum_row(
    starts: Rows, met: Rows, weights: Floats, user: int, neighbours: _Packed, width: int, space: Space
) -> tuple[int, float]:
    """Add a user's neighbours to the row. Gives how many blocks they touch, now listed, and the weights' sum."""
    row, touched, blocks, _, _ = space
    total, count = add_neighbours(starts, met, weights, user, neighbours, np.float32(1), row, touched), 0
    words = touched.view(np.uint64)
    for word in range(width // LANES // 8 + 1):
        if words[word]:
            for block in range(word * 8, word * 8 + 8):
                blocks[count] = block
                count += touched[block]
            words[word] = 0
    return count, total


@inline_kernel
def _clear(space: Space, count: int) -> None:
    for place in range(count):
        lanes.store(space[0], space[2][place] * LANES, lanes.splat(0))


@kernel
def best_of_product(
    starts: Rows,
    met: Rows,
    weights: Floats,
    neighbours: _Packed,
    users: Rows,
    had_starts: Rows,
    had: Rows,
    allowed: Rows,
    space: Space,
    best: Rows,
) -> None:
    row, _, blocks, values, columns = space
    for place, user in enumerate(users):
        count = _sum_row(starts, met, weights, user, neighbours, len(allowed), space)[0]
        _set_open(allowed, had_starts, had, place, False)
        _select(row, blocks, count, allowed, _POSITIVE, values, columns, best[place])
        _set_open(allowed, had_starts, had, place, True)
        _clear(space, count)


@kernel
def best_of_scores(
    scores: Floats, items: Rows, had_starts: Rows, had: Rows, allowed: Rows, space: Space, best: Rows
) -> None:
    (row, _, blocks, values, columns), count = space, len(allowed) // LANES
    for block in range(count):
        blocks[block] = block
    for place in range(len(scores)):
        for column in range(len(items)):
            row[column] = scores[place, column]
        _set_open(allowed, had_starts, had, place, False)
        for slot in range(_select(row, blocks, count, allowed, _ANY, values, columns, best[place])):
            best[place, slot] = items[best[place, slot]]
        _set_open(allowed, had_starts, had, place, True)
    _clear(space, count)


@kernel
def first_of_orders(orders: Rows, choices: Rows, had_starts: Rows, had: Rows, allowed: Rows, best: Rows) -> None:
    for place in range(len(best)):
        _set_open(allowed, had_starts, had, place, False)
        size = 0
        for item in orders[choices[place]]:
            if allowed[item] > 0:
                best[place, size] = item
                size += 1
                if size == best.shape[1]:
                    break
        _set_open(allowed, had_starts, had, place, True)


@kernel
def union(
    users: Rows,
    proposed: Rows,
    met_starts: Rows,
    met: Rows,
    had_starts: Rows,
    had: Rows,
    allowed: Rows,
    repeats: bool,
    marks: Floats,
    starts: Rows,
    liked: Rows,
    weights: Floats,
    first_matrix: _Packed,
    second_matrix: _Packed,
    keep: int,
    first_space: Space,
    second_space: Space,
) -> tuple[Rows, Rows, Floats, Floats]:
    """`marks` is zero before and after."""
    size = proposed.size + 2 * keep * len(users)
    for user in users:
        size += met_starts[user + 1] - met_starts[user]
    pair_starts, items = np.zeros(len(users) + 1, np.int64), np.empty(size + 1, np.int32)
    sums, totals = np.empty((2, size), np.float32), np.zeros((2, len(users)))
    best, counts, size = np.empty(2 * keep, np.int32), np.zeros(2, np.int64), 0
    products = (first_matrix, first_space), (second_matrix, second_space)
    for place, user in enumerate(users):
        _set_open(allowed, had_starts, had, place, False)
        found = 0
        for number in range(2 if keep else 0):
            matrix, space = products[number]
            counts[number], totals[number, place] = _sum_row(starts, liked, weights, user, matrix, len(allowed), space)
            row, _, blocks, values, columns = space
            found += _select(
                row, blocks, counts[number], allowed, _POSITIVE, values, columns, best[found : found + keep]
            )
        if repeats:
            _set_open(allowed, had_starts, had, place, True)
        for source in (best[:found], proposed[place], met[met_starts[user] : met_starts[user + 1]]):
            for item in source:
                if 0 <= item < len(allowed):
                    is_taken = (allowed[item] > 0) & (marks[item] == 0)
                    items[size] = item
                    marks[item] += is_taken
                    size += is_taken
        _set_open(allowed, had_starts, had, place, True)
        for pair in range(pair_starts[place], size):
            item = np.uint32(items[pair])
            marks[item], sums[0, pair], sums[1, pair] = 0, first_space[0][item], second_space[0][item]
        _clear(first_space, counts[0])
        _clear(second_space, counts[1])
        pair_starts[place + 1] = size
    return pair_starts, items[:size], sums[:, :size], totals
