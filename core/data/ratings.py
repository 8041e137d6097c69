"""One domain's ratings, by row number."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tastebridge.core.arrays import Array, Floats, Mask, Rows
from tastebridge.core.data.values import dislike_threshold
from tastebridge.core.packing import storable
from tastebridge.core.reading import Scale

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Side = Literal["users", "items"]


def other(side: Side) -> Side:
    return "items" if side == "users" else "users"


def stable_order(keys: Rows, then: Rows | None = None) -> Rows:
    """A stable argsort of non-negative 32-bit keys, with ties going by `then`.

    Sorting keys and position as one number is several times faster.
    """
    tagged, position_bits = keys.astype(np.int64), len(keys).bit_length()
    if then is not None:
        width = int(then.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * width >> (63 - position_bits):
            order = stable_order(then)
            return order[stable_order(keys[order])]
        tagged *= width
        tagged += then
    tagged <<= position_bits
    tagged |= np.arange(len(keys), dtype=np.uint32)
    tagged.sort()
    tagged &= (1 << position_bits) - 1
    return tagged.astype(np.int32)


def starts_of(counts: Rows | Mask) -> Rows:
    """Where each group begins when groups of these sizes lie end to end, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


def runs_of(starts: Rows, counts: Rows) -> Rows:
    """The ranges `start:start + count`, end to end."""
    rows: Rows = np.repeat(starts - starts_of(counts)[:-1], counts) + np.arange(counts.sum())
    return rows


@storable
@dataclass(frozen=True, eq=False)
class Ratings:
    """A row per (user, item) pair, sorted by user and then item. User `u` has rows `starts[u]:starts[u + 1]`."""

    starts: Rows
    items: Rows
    item_count: int
    values: Floats | None = None
    """None for implicit feedback."""
    criteria: dict[str, Floats] = field(default_factory=dict)
    """NaN is a blank."""
    times: Floats | None = None
    parts: Rows | None = None
    """With an evaluator that names files: 0 for the dataset's own rows, then 1, 2... for each file's."""
    declared_scale: Scale | None = None
    criterion_scales: dict[str, Scale] = field(default_factory=dict)

    @classmethod
    def from_rows(
        cls, users: Rows, items: Rows, shape: tuple[int, int], values: Floats | None = None, **fields: Any
    ) -> "Ratings":
        """Sort rows given in any order. Of a repeated pair the latest counts: by time, then by position."""
        order = stable_order(users, then=items)
        values = None if values is None else np.asarray(values, np.float32)
        unsorted = cls(np.zeros(0, np.int64), items.astype(np.int32, copy=False), int(shape[1]), values, **fields)
        order = unsorted._without_repeats(users, order)
        kept = users if len(order) == len(users) else users[order]
        return unsorted._rearranged(order, np.bincount(kept, minlength=shape[0]))

    def _without_repeats(self, users: Rows, order: Rows) -> Rows:
        outdated = np.zeros(len(order), bool)
        outdated[:-1] = (np.diff(self.items[order]) == 0) & (np.diff(users[order]) == 0)
        if not outdated.any():
            return order
        repeated = np.flatnonzero(outdated | np.roll(outdated, 1))
        rows = order[repeated]
        # A training row wins over a held-out file's, which would otherwise be tested on what was learnt.
        keys: list[Array] = [] if self.times is None else [np.nan_to_num(self.times[rows], nan=-np.inf)]
        keys += [] if self.parts is None else [-self.parts[rows]]
        order[repeated] = rows[np.lexsort([*keys, self.items[rows], users[rows]])]
        return order[~outdated]

    def _rearranged(self, rows: Rows | Mask, counts: Rows) -> "Ratings":
        def pick(column: Array | None) -> Array | None:
            return None if column is None else column[rows]

        return replace(
            self,
            starts=starts_of(counts),
            items=self.items[rows],
            values=pick(self.values),
            times=pick(self.times),
            parts=pick(self.parts),
            criteria={name: column[rows] for name, column in self.criteria.items()},
        )

    def __len__(self) -> int:
        return len(self.items)

    @property
    def user_count(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.user_count, self.item_count

    @property
    def users(self) -> Rows:
        """Each row's user. Computed on every use, as it is as large as the data."""
        return np.repeat(np.arange(self.user_count, dtype=np.int32), self.counts("users"))

    def rows_of(self, side: Side) -> Rows:
        return self.users if side == "users" else self.items

    def counts(self, side: Side) -> Rows:
        """How many ratings each user or item has."""
        return self._user_counts if side == "users" else self._item_counts

    @cached_property
    def _user_counts(self) -> Rows:
        return np.diff(self.starts)

    @cached_property
    def _item_counts(self) -> Rows:
        return np.bincount(self.items, minlength=self.item_count)

    @property
    def rated(self) -> Floats:
        """The values, for code that has checked that there are some."""
        assert self.values is not None, "implicit feedback has no values"
        return self.values

    @cached_property
    def scale(self) -> Scale:
        """The declared scale, or else the range of these rows: held-out rows have no say in it."""
        return self.declared_scale or (float(self.rated.min()), float(self.rated.max()))

    @cached_property
    def dislike_threshold(self) -> float:
        """Ratings below this are dislikes. It is minus infinity for counts, and without values."""
        return -np.inf if self.values is None else dislike_threshold(self.values, self.declared_scale)

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation, which is 1 if all the values are equal."""
        mean = float(self.rated.mean(dtype=np.float64))
        return mean, float(np.square(self.rated - np.float32(mean)).mean(dtype=np.float64) ** 0.5) or 1.0

    def take(self, keep: Mask) -> "Ratings":
        """Some of the rows, with users and items numbered as before."""
        return self._rearranged(keep, np.diff(starts_of(keep).take(self.starts)))

    def with_values(self, values: Floats | None, scale: Scale | None = None) -> "Ratings":
        """The same pairs with other values and nothing else."""
        values = None if values is None else values.astype(np.float32, copy=False)
        return Ratings(self.starts, self.items, self.item_count, values, declared_scale=scale)

    def by(self, side: Side) -> "Ratings":
        """These ratings with `side` in the users' place."""
        if side == "users":
            return self
        swapped = replace(self, items=self.users, item_count=self.user_count)
        return swapped._rearranged(stable_order(self.items), self.counts("items"))

    def without_unused(self, users: Mask, items: Mask) -> "Ratings":
        """Keep only these users and items, renumbered in order. The others must have no rows."""
        renumbered = self.items if items.all() else (np.cumsum(items, dtype=np.int32) - 1)[self.items]
        return replace(
            self, starts=starts_of(self.counts("users")[users]), items=renumbered, item_count=int(items.sum())
        )

    def matrix(self, values: Floats | None = None) -> "csr_array[Any, Any]":
        """A sparse users x items matrix of `values`, one per row; by default of ones."""
        from scipy.sparse import csr_array

        entries = np.ones(len(self), np.float32) if values is None else values
        return csr_array((entries, self.items, self.starts.astype(np.int32)), shape=self.shape)
