"""The gradients of the pooled model's sampled softmax.

An example is an entry of the sequences, whose item is to be told from the entries after it, which are earlier events.
Examples come in runs of consecutive entries, which share most of their histories, so each vector is fetched once a run.
"""

import numpy as np

from tastebridge.core import Floats, Rows
from tastebridge.core.kernels import LANES, add_row, inline_kernel, kernel, lanes, multiply, prefetch_row, random_below

SHARPNESS = 10.0
"""Tuned on validation parts of the public event logs."""
_AHEAD = 8


@kernel
def gradients(
    vectors: Floats, positions: Floats, items: Rows, runs: Rows, negatives: Rows, masks: Floats, seed: int
) -> tuple[Rows, Floats, Floats, float]:
    """Of the summed loss, -log softmax(SHARPNESS * cosine(user, item)) at the right item among it and the negatives.

    `runs` is runs x 3: the first example, the entry after the last, and the entry after the history. The number of
    `negatives` is a multiple of LANES.

    Gives rows of `vectors`, some of them several times; a gradient for each; the gradient of `positions`; and the loss.
    A row in the second half of `vectors` stands for that item's row in the first half too.
    """
    half, width = len(vectors) // 2, vectors.shape[1]
    examples = histories = 0
    for first, stop, end in runs:
        examples, histories = examples + stop - first, histories + end - first - 1
    rows, row_masks = np.empty(examples + len(negatives) + histories, np.int32), np.empty(histories, np.int32)
    compared_rows, history_rows = rows[: examples + len(negatives)], rows[examples + len(negatives) :]
    windows = np.empty((examples, 2), np.int64)  # Where an example's history begins in `history_rows`, and its length.
    example = place = 0
    for first, stop, end in runs:
        for entry in range(first, stop):
            compared_rows[example] = items[entry] + half
            windows[example, 0], windows[example, 1] = place + entry - first, min(end - entry - 1, len(positions))
            example += 1
        for entry in range(first + 1, end):
            history_rows[place], row_masks[place] = items[entry], random_below(seed, entry, len(masks))
            place += 1
    for place, item in enumerate(negatives):
        compared_rows[examples + place] = item + half

    compared, kept = _gathered(vectors, compared_rows), _gathered(vectors, history_rows)
    _drop_out(kept, masks, row_masks)
    users = _pooled(kept, positions, windows)
    user_lengths, lengths = _make_unit(users), _make_unit(compared)
    by_row = np.zeros((len(rows), width), np.float32)
    by_compared, by_kept = by_row[: len(compared)], by_row[len(compared) :]
    by_user, loss = _softmax_gradients(users, compared, by_compared)
    _before_unit(by_user, users, user_lengths)
    _before_unit(by_compared, compared, lengths)
    by_position = _before_pooling(by_user, kept, positions, windows, by_kept)
    _drop_out(by_kept, masks, row_masks)
    return rows, by_row, by_position, loss


@inline_kernel
def rows_meant(vectors: Floats, row: int) -> range:
    """The row itself, and for one in the second half also its item's row in the first."""
    return range(row, -1, -(len(vectors) // 2))


@inline_kernel
def prefetch_ahead(vectors: Floats, rows: Rows, place: int) -> None:
    for row in rows_meant(vectors, rows[min(place + _AHEAD, len(rows) - 1)]):
        prefetch_row(vectors, row)


@inline_kernel
def row_product(left: Floats, left_row: int, right: Floats, right_row: int) -> np.float32:
    width, sums = left.shape[1], lanes.splat(0)
    for lane in range(0, width, LANES):
        own = lanes.load(left, left_row * width + lane)
        sums = lanes.multiply_add(own, lanes.load(right, right_row * width + lane), sums)
    total: np.float32 = lanes.total(sums)
    return total


@inline_kernel
def _scale_row(matrix: Floats, row: int, factor: np.float32) -> None:
    for at in range(row * matrix.shape[1], (row + 1) * matrix.shape[1], LANES):
        lanes.store(matrix, at, lanes.load(matrix, at) * lanes.splat(factor))


@inline_kernel
def _gathered(vectors: Floats, rows: Rows) -> Floats:
    found = np.zeros((len(rows), vectors.shape[1]), np.float32)
    for place in range(len(rows)):
        prefetch_ahead(vectors, rows, place)
        for row in rows_meant(vectors, rows[place]):
            add_row(found, place, np.float32(1), vectors, row)
    return found


@inline_kernel
def _drop_out(matrix: Floats, masks: Floats, row_masks: Rows) -> None:
    width = matrix.shape[1]
    for row in range(len(matrix)):
        for lane in range(0, width, LANES):
            at = row * width + lane
            lanes.store(matrix, at, lanes.load(matrix, at) * lanes.load(masks, row_masks[row] * width + lane))


@inline_kernel
def _pooled(kept: Floats, positions: Floats, windows: Rows) -> Floats:
    pooled = np.zeros((len(windows), kept.shape[1]), np.float32)
    for example in range(len(windows)):
        for step in range(windows[example, 1]):
            add_row(pooled, example, positions[step], kept, windows[example, 0] + step)
    return pooled


@inline_kernel
def _before_pooling(by_user: Floats, kept: Floats, positions: Floats, windows: Rows, by_kept: Floats) -> Floats:
    """Adds to `by_kept`, and gives the gradient of the positions."""
    by_position = np.zeros(len(positions), np.float32)
    for example in range(len(windows)):
        for step in range(windows[example, 1]):
            add_row(by_kept, windows[example, 0] + step, positions[step], by_user, example)
            by_position[step] += row_product(by_user, example, kept, windows[example, 0] + step)
    return by_position


@inline_kernel
def _make_unit(matrix: Floats) -> Floats:
    """Gives the lengths that the rows had."""
    lengths = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        lengths[row] = np.sqrt(row_product(matrix, row, matrix, row)) + np.float32(1e-6)
        _scale_row(matrix, row, np.float32(1) / lengths[row])
    return lengths


@inline_kernel
def _before_unit(gradient: Floats, units: Floats, lengths: Floats) -> None:
    """The chain rule through x / |x|, in place."""
    for row in range(len(gradient)):
        add_row(gradient, row, -row_product(gradient, row, units, row), units, row)
        _scale_row(gradient, row, np.float32(1) / lengths[row])


@inline_kernel
def _odds(cosine: np.float32) -> np.float32:
    """exp(SHARPNESS * cosine) to a part in 10,000, as the 16th power of a Taylor series, which vectorises."""
    small, odds = cosine * np.float32(SHARPNESS / 16), np.float32(1)
    for order in range(6, 0, -1):
        odds = lanes.multiply_add_one(odds * np.float32(1 / order), small, np.float32(1))
    for _ in range(4):
        odds *= odds
    return odds


@inline_kernel
def _transposed(matrix: Floats) -> Floats:
    transposed = np.empty((matrix.shape[1], len(matrix)), np.float32)
    for column in range(matrix.shape[1]):
        for row in range(len(matrix)):
            transposed[column, row] = matrix[row, column]
    return transposed


@inline_kernel
def _softmax_gradients(users: Floats, compared: Floats, by_compared: Floats) -> tuple[Floats, float]:
    """Fills `by_compared`, and gives the users' gradients and the loss.

    `compared` has each user's right item, and then the negatives.
    """
    wrong, sharpness, loss = compared[len(users) :], np.float32(SHARPNESS), 0.0
    odds, by_user = np.empty((len(users), len(wrong)), np.float32), np.empty_like(users)
    multiply(users, _transposed(wrong), odds, False)
    cells = odds.reshape(-1)
    for cell in range(len(cells)):
        cells[cell] = _odds(cells[cell])
    multiply(odds, wrong, by_user, False)
    scaled_users, ones = np.zeros_like(users), np.ones((1, len(wrong)), np.float32)
    for user in range(len(users)):
        right = _odds(row_product(users, user, compared, user))
        total = row_product(odds, user, ones, 0) + right
        scale, right_slope = sharpness / total, sharpness * (right / total - np.float32(1))
        _scale_row(by_user, user, scale)
        add_row(by_user, user, right_slope, compared, user)
        add_row(by_compared, user, right_slope, users, user)
        add_row(scaled_users, user, scale, users, user)
        loss += np.log(total / right)
    multiply(odds, scaled_users, by_compared[len(users) :], True)
    return by_user, loss
