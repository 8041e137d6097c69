"""Ratings cut into blocks that threads can train on at once without sharing a user or an item."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Mask, Ratings, Rows
from tastebridge.core.kernels import Array, kernel, random_below, starts_of

ROWS_PER_BLOCK = 12_000
MOST_USER_GROUPS = 16
_WINDOW = 4096
"""Large data is shuffled within windows of this many rows, whose users then stay in the processor's cache."""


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
        self.rows, bits = np.empty((len(ratings), 3), np.int32), values.view(np.int32)
        held = np.flatnonzero(held_out)
        held_users = np.searchsorted(ratings.starts, held, "right") - 1
        self.held_out = self.rows[len(ratings) - len(held) :]
        self.held_out.T[:] = self.users.places[held_users], self.items.places[ratings.items[held]], bits[held]
        group_rows = np.bincount(self.users.groups, ratings.counts("users"), self.size).astype(np.int64)
        edges = starts_of(group_rows - np.bincount(self.users.groups[held_users], minlength=self.size))
        seed, is_large = context.child("order").seed, self.size == MOST_USER_GROUPS
        window = _WINDOW if is_large else len(ratings) + 1

        def blocks_of(group: int) -> list[Rows]:
            rows, users = self.rows[edges[group] : edges[group + 1]], np.flatnonzero(self.users.groups == group)
            if is_large:  # So that a window's users are adjacent in memory.
                users = users[np.argsort(self.users.places[users])]
            starts = _sort_into_blocks(
                users, ratings.starts, ratings.items, bits, held_out,
                self.users.places, self.items.places, self.items.groups, self._columns, rows,
            )  # fmt: skip
            blocks: list[Rows] = np.split(rows, starts[1:])
            for column, block in enumerate(blocks):
                _shuffle(block, seed + group * self._columns + column, window)
            return blocks

        self._blocks = context.map(blocks_of, range(self.size))

    def block(self, user_group: int, item_group: int) -> Rows:
        return self._blocks[user_group][item_group]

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
    users: Rows,
    user_starts: Rows,
    items: Rows,
    values: Rows,
    held_out: Mask,
    user_places: Rows,
    item_places: Rows,
    item_groups: Rows,
    group_count: int,
    rows: Rows,
) -> Rows:
    """Fill `rows` with these users' training rows, by item group, and return where each group starts."""
    cursors = np.zeros(group_count + 1, np.int64)
    for user in users:
        for row in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
            cursors[np.uint32(item_groups[np.uint32(items[row])] + 1)] += not held_out[row]
    for before in range(group_count):
        cursors[before + 1] += cursors[before]
    starts = cursors[:-1].copy()
    for user in users:
        user_place = user_places[user]
        for row in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
            if not held_out[row]:
                item = np.uint32(items[row])
                group = np.uint32(item_groups[item])
                place = np.uint64(cursors[group])
                cursors[group] += 1
                rows[place, 0], rows[place, 1], rows[place, 2] = user_place, item_places[item], values[row]
    return starts


@kernel
def _shuffle(rows: Rows, seed: int, window: int) -> None:
    for first in range(0, len(rows), window):
        for row in range(first + 1, min(first + window, len(rows))):
            partner = first + random_below(seed, row, row - first + 1)
            for column in range(3):
                rows[row, column], rows[partner, column] = rows[partner, column], rows[row, column]
