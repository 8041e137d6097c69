"""Scores for chosen (user, item) pairs, from the users' histories and what was learnt about items.

A `history` is a sparse matrix of every user x the items of every domain, the target's first. A positive entry is a
liked item with its weight, and a negative one a dislike.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tastebridge.core import Context, Floats, Mask, Rows
from tastebridge.core.kernels import (
    LANES,
    Array,
    SparseMatrix,
    add_row,
    for_kernel,
    inline_kernel,
    kernel,
    lanes,
    spans,
    stable_order,
    starts_of,
)
from tastebridge.plugins.methods.shared.compact import Neighbours, Vectors

PAIRS_PER_JOB = 1 << 13
"""Few enough that their features stay in the processor's second cache."""
_AHEAD = 16
_scratch = threading.local()


@dataclass(frozen=True)
class Pairs:
    """User `users[k]` is paired with the items `items[starts[k]:starts[k + 1]]`."""

    users: Rows
    starts: Rows
    items: Rows
    known_sums: Mapping[tuple[SparseMatrix, Neighbours], tuple[Floats, Floats]] = field(default_factory=dict)
    """By a history and neighbours, the very objects: their product at the pairs, and each user's sum of weights."""

    @classmethod
    def of_matrix(cls, users: Rows, items: Rows) -> "Pairs":
        """From a row of items for each user."""
        starts = np.arange(len(users) + 1) * items.shape[1]
        return cls(for_kernel(users, np.int32), starts, for_kernel(items, np.int32).reshape(-1))

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def lengths(self) -> Rows:
        return self.starts[1:] - self.starts[:-1]

    def take(self, keep: Mask) -> "Pairs":
        known = {key: (sums[keep], totals) for key, (sums, totals) in self.known_sums.items()}
        return Pairs(self.users, starts_of(keep)[self.starts], self.items[keep], known)

    def ordered_by(self, scores: Floats) -> "Pairs":
        """With each user's items in falling order of these scores."""
        order = np.argsort(-scores)
        owners = np.arange(len(self.users), dtype=np.int32).repeat(self.lengths)
        return Pairs(self.users, self.starts, self.items[order[stable_order(owners[order])]])

    def of_items(self, by_item: Floats) -> Floats:
        """For each pair, its item's entry of an array over all items."""
        return by_item.take(self._item_indices)

    @cached_property
    def _item_indices(self) -> Rows:
        """numpy would otherwise convert them for every array."""
        return self.items.astype(np.intp)

    def of_users(self, by_user: Floats) -> Floats:
        """For each pair, its user's entry of an array over all users."""
        return by_user[self.users].repeat(self.lengths)


Scorer = Callable[[Pairs], Floats]


def score_pairs(score: Scorer, users: Rows, items: Rows, context: Context) -> Floats:
    """`score` for pairs in any order, a block at a time."""
    order, scores = stable_order(users), np.empty(len(users), np.float32)

    def fill(span: slice) -> None:
        asking, counts = np.unique(users[order[span]], return_counts=True)
        scores[order[span]] = score(
            Pairs(asking.astype(np.int32), starts_of(counts), items[order[span]].astype(np.int32))
        )

    context.map(fill, spans(len(users), PAIRS_PER_JOB))
    return scores


def score_rows(score: Scorer, users: Rows, item_count: int, context: Context) -> Floats:
    """`score` for these users x every item, a block at a time."""
    scores, everything = np.empty((len(users), item_count), np.float32), np.arange(item_count, dtype=np.int32)

    def fill(span: slice) -> None:
        pairs = Pairs.of_matrix(users[span], np.tile(everything, (len(users[span]), 1)))
        scores[span] = score(pairs).reshape(-1, item_count)

    context.map(fill, spans(len(users), PAIRS_PER_JOB // item_count + 1))
    return scores


def scratch_row(width: int, use: str = "sums") -> Floats:
    """This thread's own working space, at first zero. Allocating it each time would cost more than a list."""
    if len(getattr(_scratch, use, ())) < width:
        setattr(_scratch, use, np.zeros(width, np.float32))
    row: Floats = getattr(_scratch, use)
    return row


def entries_at(matrix: SparseMatrix, pairs: Pairs) -> Floats:
    """Of a matrix of users x items; 0 where it has none."""
    entries = np.empty(len(pairs), np.float32)
    _entries_at(*matrix.arrays, pairs.users, pairs.starts, pairs.items, scratch_row(matrix.width), entries)
    return entries


def neighbour_sums(
    history: SparseMatrix, neighbours: Neighbours, pairs: Pairs, power: float = 0, *, dislikes: bool = False
) -> Floats:
    """For each pair (u, j): sum_i history[u, i] * neighbours[i, j] / (sum_i history[u, i])^power.

    `i` runs over the liked items, or else the disliked ones, that `neighbours` has a row for.
    """
    found = None if dislikes else pairs.known_sums.get((history, neighbours))
    if found is None:
        found = np.empty(len(pairs), np.float32), np.empty(len(pairs.users))
        sign = np.float32(-1 if dislikes else 1)
        room = scratch_row(neighbours.width), scratch_row(neighbours.width // LANES + 1, "flags").view(np.uint8)
        _neighbour_sums(*history.arrays, neighbours.arrays, pairs.users, pairs.starts, pairs.items, sign, *room, *found)
    sums, totals = found
    return sums * (np.maximum(totals, 1e-30) ** -power).astype(np.float32).repeat(pairs.lengths) if power else sums


def mean_directions(history: SparseMatrix, users: Rows, vectors: Vectors, first_item: int = 0) -> tuple[Floats, Floats]:
    """Each user's weighted sum of their liked items' vectors, at unit length; and the sum of those weights.

    `vectors` has rows for the items from `first_item` on. Other items do not count.
    """
    directions, weights = np.zeros((len(users), vectors.width), np.float32), np.zeros(len(users), np.float32)
    _mean_directions(*history.arrays, users, vectors.codes, vectors.scales, first_item, directions, weights)
    return directions, weights


def dot_products(user_vectors: Floats, item_vectors: Vectors, pairs: Pairs) -> Floats:
    """`user_vectors` has a row for each of `pairs.users`. Further columns of `item_vectors` do not count."""
    products = np.empty(len(pairs), np.float32)
    # The length of a tuple is part of its type, so the kernel is compiled for this width, with its loops unrolled.
    theirs, lane_blocks = (item_vectors.codes, item_vectors.scales), (0,) * (user_vectors.shape[1] // LANES)
    _dot_products(for_kernel(user_vectors, np.float32), *theirs, pairs.starts, pairs.items, lane_blocks, products)
    return products


@kernel
def _entries_at(
    starts: Rows,
    met: Rows,
    values: Floats,
    users: Rows,
    pair_starts: Rows,
    items: Rows,
    by_item: Floats,
    entries: Floats,
) -> None:
    for place, user in enumerate(users):
        for pair in range(pair_starts[place], pair_starts[place + 1]):
            by_item[items[pair]] = 0
        for entry in range(starts[user], starts[user + 1]):
            by_item[met[entry]] = values[entry]
        for pair in range(pair_starts[place], pair_starts[place + 1]):
            entries[pair] = by_item[items[pair]]


@inline_kernel
def add_neighbours(
    starts: Rows,
    met: Rows,
    weights: Floats,
    user: int,
    neighbours: tuple[Rows, Rows, Floats, int],
    sign: np.float32,
    by_item: Floats,
    touched: Rows,
) -> float:
    """Add up the neighbours of a user's items whose weights have this sign, and give the sum of those weights.

    `touched` gets a 1 for each block of LANES cells that was added to.
    """
    neighbour_starts, entries, scales, mask = neighbours
    total = 0.0
    for entry in range(starts[user], starts[user + 1]):
        item, weight = met[entry], weights[entry] * sign
        if entry + 1 < starts[user + 1] and met[entry + 1] < len(scales):
            for link in range(neighbour_starts[met[entry + 1]], neighbour_starts[met[entry + 1] + 1], LANES):
                lanes.prefetch(entries, link)
        if weight > 0 and item < len(scales):
            total += weight
            scale = weight * scales[item]
            for link in range(np.uint64(neighbour_starts[item]), np.uint64(neighbour_starts[item + 1])):
                column = np.uint32(entries[link] & mask)
                by_item[column] += scale * np.float32(entries[link])
                touched[column // np.uint32(LANES)] = 1
    return total


@kernel
def _neighbour_sums(
    starts: Rows,
    met: Rows,
    weights: Floats,
    neighbours: tuple[Rows, Rows, Floats, int],
    users: Rows,
    pair_starts: Rows,
    items: Rows,
    sign: np.float32,
    by_item: Floats,
    touched: Rows,
    sums: Floats,
    totals: Floats,
) -> None:
    for place in range(len(users)):
        first, last = np.uint64(pair_starts[place]), np.uint64(pair_starts[place + 1])
        # Only the cells that will be read are cleared, so the cost does not grow with the catalogue.
        for pair in range(first, last):
            by_item[np.uint32(items[pair])] = 0
        totals[place] = add_neighbours(starts, met, weights, users[place], neighbours, sign, by_item, touched)
        for pair in range(first, last):
            sums[pair] = by_item[np.uint32(items[pair])]


@kernel
def _mean_directions(
    starts: Rows,
    met: Rows,
    weights: Floats,
    users: Rows,
    vectors: Array,
    scales: Floats,
    first_item: int,
    directions: Floats,
    totals: Floats,
) -> None:
    for place in range(len(users)):
        for entry in range(starts[users[place]], starts[users[place] + 1]):
            item = met[entry] - first_item
            if weights[entry] > 0 and 0 <= item < len(vectors):
                totals[place] += weights[entry]
                add_row(directions, place, weights[entry] * scales[item], vectors, item)
        squares = np.float32(0)
        for column in range(directions.shape[1]):
            squares += directions[place, column] * directions[place, column]
        scale = np.float32(1) / (np.sqrt(squares) + np.float32(1e-12))
        for column in range(directions.shape[1]):
            directions[place, column] *= scale


@kernel
def _dot_products(
    user_vectors: Floats,
    item_vectors: Array,
    scales: Floats,
    starts: Rows,
    items: Rows,
    lane_blocks: tuple[int, ...],
    products: Floats,
) -> None:
    width, stride = user_vectors.shape[1], item_vectors.shape[1]
    whole = len(lane_blocks) * LANES
    for place in range(len(user_vectors)):
        for pair in range(np.uint64(starts[place]), np.uint64(starts[place + 1])):
            ahead = np.int64(items[min(int(np.int64(pair)) + _AHEAD, len(items) - 1)]) * stride
            lanes.prefetch(item_vectors, ahead)
            lanes.prefetch(item_vectors, ahead + width - 1)
            item, sums = np.int64(np.uint32(items[pair])), lanes.splat(0)
            for lane in range(0, whole, LANES):
                own = lanes.load(user_vectors, place * width + lane)
                sums = lanes.multiply_add(own, lanes.load(item_vectors, item * stride + lane), sums)
            total = lanes.total(sums)
            for column in range(whole, width):
                total += user_vectors[place, column] * item_vectors[item, column]
            products[pair] = total * scales[item]
