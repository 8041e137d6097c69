"""Ratings cut into blocks that threads can train on at once without sharing a user or an item."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Mask, Ratings, Rows
from tastebridge.core.kernels import Array, kernel, random_below, starts_of

ROWS_PER_BLOCK = 12_000
MOST_USER_GROUPS = 16


@dataclass(frozen=True)
class GridSide:
    """Users or items, shuffled into places and cut into groups of about equal work. A group's places are adjacent."""

    places: Rows
    groups: Rows
    edges: Rows

    @classmethod
    def of(cls, counts: Rows, group_count: int, context: Context) -> "GridSide":
        order = context.rng().permutation(len(counts))
        places = np.empty(len(counts), np.int32)
        places[order] = np.arange(len(counts))
        group_at = np.minimum(starts_of(counts[order])[:-1] * group_count // max(counts.sum(), 1), group_count - 1)
        return cls(places, group_at[places].astype(np.int32), starts_of(np.bincount(group_at, minlength=group_count)))

    def placed(self, by_row: Array) -> Floats:
        by_place = np.empty(by_row.shape, np.float32)
        by_place[self.places] = by_row
        return by_place


class Grid:
    """`rows` holds (user place, item place, float32 value) block by block, shuffled, with the held-out rows last.

    The layout depends on the data and the seed alone, so the order of updates is the same at any thread count.
    """

    def __init__(
        self,
        ratings: Ratings,
        values: Floats,
        held_out: Mask,
        item_groups_per_job: int,
        context: Context,
        most_groups: int = MOST_USER_GROUPS,
    ) -> None:
        self.size = int(min(2 ** int(np.log2(max(len(ratings) / ROWS_PER_BLOCK, 1)) / 2), most_groups))
        self._columns = self.size * item_groups_per_job
        self.users = GridSide.of(ratings.counts("users"), self.size, context.child("users"))
        self.items = GridSide.of(ratings.counts("items"), self._columns, context.child("items"))
        self.rows, self._starts = _sort_into_blocks(
            ratings.starts, ratings.items, values.view(np.int32), held_out,
            self.users.places, self.users.groups, self.items.places, self.items.groups, self.size, self._columns,
        )  # fmt: skip
        seed = context.child("order").seed
        context.map(lambda block: _shuffle(self._rows_of(block), seed + block), range(self.size * self._columns))

    def _rows_of(self, block: int) -> Rows:
        return self.rows[self._starts[block] : self._starts[block + 1]]

    def block(self, user_group: int, item_group: int) -> Rows:
        return self._rows_of(user_group * self._columns + item_group)

    @property
    def held_out(self) -> Rows:
        return self._rows_of(self.size * self._columns)

    def rounds(self, context: Context) -> list[list[tuple[int, list[int]]]]:
        """One epoch. A round is jobs (user group, item groups) that share nothing; item groups pair anew each time."""
        generator = context.rng()
        item_groups = generator.permutation(self._columns).reshape(self.size, -1).tolist()
        return [
            [(group, item_groups[(group + shift) % self.size]) for group in range(self.size)]
            for shift in range(self.size)
        ]


@kernel
def _sort_into_blocks(
    user_starts: Rows,
    items: Rows,
    values: Rows,
    held_out: Mask,
    user_places: Rows,
    user_groups: Rows,
    item_places: Rows,
    item_groups: Rows,
    height: int,
    width: int,
) -> tuple[Rows, Rows]:
    rows = np.empty((len(items), 3), np.int32)
    starts = np.zeros(height * width + 3, np.int64)
    for user in range(len(user_places)):
        for row in range(user_starts[user], user_starts[user + 1]):
            starts[2 + (height * width if held_out[row] else user_groups[user] * width + item_groups[items[row]])] += 1
    for block in range(1, len(starts)):
        starts[block] += starts[block - 1]
    for user in range(len(user_places)):
        for row in range(user_starts[user], user_starts[user + 1]):
            cursor = 1 + (height * width if held_out[row] else user_groups[user] * width + item_groups[items[row]])
            place = starts[cursor]
            starts[cursor] += 1
            rows[place, 0], rows[place, 1], rows[place, 2] = user_places[user], item_places[items[row]], values[row]
    return rows, starts


@kernel
def _shuffle(rows: Rows, seed: int) -> None:
    for row in range(1, len(rows)):
        partner = random_below(seed, row, row + 1)
        for column in range(3):
            rows[row, column], rows[partner, column] = rows[partner, column], rows[row, column]
