"""BPR's training triples (user, better item, worse item), drawn from within one job's rows of the grid."""

import numpy as np

from tastebridge.core import Mask, Rows
from tastebridge.core.kernels import inline_kernel, kernel, random_below, random_bits, stable_order, starts_of

_TRIES = 8
_BITS_PER_ROW = 32


@inline_kernel
def _slot(user: int, item: int | np.uint32, salt: np.uint64, slots: int) -> np.uint64:
    half = np.uint64(32)
    hashed = (np.uint64(user) << half | np.uint64(item)) * salt >> half
    return hashed * np.uint64(slots) >> half


@kernel
def unobserved_pairs(rows: Rows, ranges: Rows, in_use: Mask, seed: int) -> Rows:
    """For each row, an item from the two `ranges` of places that its user has not rated.

    Rated pairs are marked in a hashed bit table. A collision only turns down a valid draw, and other ones each time.
    A user who has rated nearly everything runs out of tries and is skipped.
    """
    salt = random_bits(seed, -1) | np.uint64(1)
    slots = min(len(rows) * _BITS_PER_ROW + 1024, 1 << 31)
    rated = np.zeros(slots // 8, np.uint8)
    for row in range(len(rows)):
        slot = _slot(rows[row, 0], rows[row, 1], salt, slots)
        rated[slot >> np.uint64(3)] |= np.uint8(1) << (slot & np.uint64(7))
    first_size, gap = ranges[0, 1] - ranges[0, 0], ranges[1, 0] - ranges[0, 1]
    choices = first_size + ranges[1, 1] - ranges[1, 0]
    triples, waiting, count = rows.copy(), np.arange(len(rows), dtype=np.uint32), len(rows)
    # One try for every waiting row at a time, since a branch on each draw would often be mispredicted.
    for attempt in range(_TRIES):
        tried, count = count, 0
        for place in range(tried):
            row = waiting[place]
            pick = random_below(seed, row * _TRIES + attempt, choices)
            item = np.uint32(ranges[0, 0] + pick + (pick >= first_size) * gap)
            slot = _slot(rows[row, 0], item, salt, slots)
            triples[row, 2], waiting[np.uint32(count)] = item, row
            count += int((rated[slot >> np.uint64(3)] >> (slot & np.uint64(7)) & np.uint8(1)) | (not in_use[item]))
    for place in range(count - 1, -1, -1):
        triples[waiting[place]] = triples[-1]
        triples = triples[:-1]
    return triples


def lower_rated_pairs(rows: Rows, seed: int) -> Rows:
    """For each row, another of its user's rows; the higher rating is the better item, and equal ones are dropped."""
    users, values = rows[:, 0] - rows[:, 0].min(initial=np.iinfo(np.int32).max), rows[:, 2].view(np.float32)
    counts = np.bincount(users)
    partners = stable_order(users)[starts_of(counts)[users] + np.random.default_rng(seed).integers(counts[users])]
    triples = np.column_stack([rows[:, 0], rows[:, 1], rows[partners, 1]])
    reversed_ = values < values[partners]
    triples[reversed_, 1:] = triples[reversed_, :0:-1]
    different: Rows = triples[values != values[partners]]
    return different


class RatingPairs:
    """Draws evenly from all (user, item, item that the user rated lower), without listing them.

    A user with n ratings is drawn in proportion to n^2, then two of their rows; equal ratings are dropped.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows, counts = rows[stable_order(rows[:, 0])], np.bincount(rows[:, 0])
        self.starts, squares = starts_of(counts), np.square(counts, dtype=np.float64)
        self.shares = squares / squares.sum()

    def draw(self, seed: int) -> Rows:
        """One epoch's triples, from as many draws as there are ratings."""
        draws = np.random.default_rng(seed).multinomial(len(self.rows), self.shares)
        return _draw_pairs(self.rows, self.starts, draws, seed)


@kernel
def _draw_pairs(rows: Rows, starts: Rows, draws: Rows, seed: int) -> Rows:
    values, triples, count, counter = rows.view(np.float32), np.empty((len(rows), 3), np.int32), 0, 0
    for user in range(len(draws)):
        first, length = starts[user], starts[user + 1] - starts[user]
        for _ in range(draws[user]):
            counter += 3
            better, worse = first + random_below(seed, counter, length), first + random_below(seed, counter + 1, length)
            if values[better, 2] == values[worse, 2]:
                continue
            if values[better, 2] < values[worse, 2]:
                better, worse = worse, better
            # Shuffled as they are made: the new triple takes a random place, whose triple goes to the end.
            place = random_below(seed, counter + 2, count + 1)
            for column in range(3):
                triples[count, column] = triples[place, column]
            triples[place, 0], triples[place, 1], triples[place, 2] = user, rows[better, 1], rows[worse, 1]
            count += 1
    return triples[:count]
