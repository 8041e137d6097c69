"""What happened in one domain, by row number: `Events`, and `Ratings`, their view with a row per pair."""

import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Mask, Rows, stable_order, starts_of, sums_by
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.data.attributes import Attributes
from tastebridge.core.data.clock import has_order
from tastebridge.core.data.values import dislike_threshold
from tastebridge.core.kernels.sparse import SparseMatrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Side = Literal["users", "items"]
Scale = tuple[float, float]
SIDES: tuple[Side, Side] = ("users", "items")
_COLUMNS = ("items", "values", "times", "parts", "quantities", "types")
_ROWS_WORTH_THREADS = 1 << 20


def other(side: Side) -> Side:
    return "items" if side == "users" else "users"


def _is_last_of_pair(items: Rows, starts: Rows) -> Mask:
    """For rows sorted by user and item."""
    is_last = np.ones(len(items), bool)
    is_last[:-1] = items[1:] != items[:-1]
    is_last[starts[starts > 0] - 1] = True
    return is_last


def _gathered(column: Array, rows: Rows | Mask) -> Array:
    """`column[rows]`, on threads if there are many."""
    if rows.dtype == bool or len(rows) < _ROWS_WORTH_THREADS:
        return column[rows]
    column, result = np.ascontiguousarray(column), np.empty(len(rows), column.dtype)
    # In any mode but "raise", `take` writes straight to its output.
    Context().map(lambda span: column.take(rows[span], out=result[span], mode="clip"), spans(len(rows), 1 << 17))
    return result


@storable
@dataclass(frozen=True, eq=False)
class Events:
    """A row per event, sorted by user, item and time. User `u` has the rows `starts[u]:starts[u + 1]`."""

    starts: Rows
    items: Rows
    item_count: int
    values: Floats | None = None
    """The ratings: NaN for an event without one, and None if no event has one."""
    criteria: dict[str, Floats] = field(default_factory=dict)
    """NaN is a blank."""
    times: Floats | None = None
    parts: Rows | None = None
    """With an evaluator that names files: 0 for the dataset's own rows, then 1, 2... for each file's."""
    declared_scale: Scale | None = None
    criterion_scales: dict[str, Scale] = field(default_factory=dict)
    quantities: Floats | None = added_field(None)
    """How much a row stands for, such as plays or hours; without them, one each."""
    types: Rows | None = added_field(None)
    """Positions in `type_names`."""
    type_names: tuple[str, ...] = added_field(())
    goal: tuple[str, ...] = added_field(())
    """The event types that lists should predict; by default all."""
    name: str = added_field("")
    """The domain's, if it was given one."""
    user_attributes: Attributes | None = added_field(None)
    item_attributes: Attributes | None = added_field(None)

    @classmethod
    def from_rows(
        cls, users: Rows, items: Rows, shape: tuple[int, int], values: Floats | None = None, **columns: Any
    ) -> "Events":
        """Sort rows given in any order. Those of one pair go by time, then by position."""
        values = None if values is None else np.asarray(values, np.float32)
        unsorted = Events(np.zeros(0, np.int64), items.astype(np.int32, copy=False), int(shape[1]), values, **columns)
        counts = sums_by(users, None, shape[0])
        order = unsorted._with_repeats_in_order(users, counts, stable_order(users, then=items))
        return unsorted._rearranged(order, counts)

    def _with_repeats_in_order(self, users: Rows, counts: Rows, order: Rows) -> Rows:
        keys: list[Array] = []
        keys += [] if self.times is None else [self.times]
        # A training row goes after a held-out file's and so wins: a pair that was learnt must not be tested.
        keys += [] if self.parts is None else [-self.parts]
        if keys:
            repeats = ~_is_last_of_pair(self.items[order], starts_of(counts))
            places = np.flatnonzero(repeats | np.roll(repeats, 1))
            rows = order[places]
            within_pair = [np.nan_to_num(key[rows], nan=-np.inf) for key in keys]
            order[places] = rows[np.lexsort([*within_pair, self.items[rows], users[rows]])]
        return order

    def _rearranged(self, rows: Rows | Mask, counts: Rows) -> Self:
        present = {name: column for name in _COLUMNS if (column := getattr(self, name)) is not None}
        moved = [_gathered(column, rows) for column in (*present.values(), *self.criteria.values())]
        columns: dict[str, Any] = dict(zip(present, moved, strict=False))
        criteria = dict(zip(self.criteria, moved[len(present) :], strict=True))
        return replace(self, starts=starts_of(counts), criteria=criteria, **columns)

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows, {self.user_count:,} users, {self.item_count:,} items>"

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
        """How many rows each user or item has."""
        return self._user_counts if side == "users" else self._item_counts

    @cached_property
    def _user_counts(self) -> Rows:
        return np.diff(self.starts)

    @cached_property
    def _item_counts(self) -> Rows:
        return sums_by(self.items, None, self.item_count)

    def attributes(self, side: Side) -> Attributes | None:
        return self.user_attributes if side == "users" else self.item_attributes

    def pair_keys(self) -> Rows:
        """A number for each row's (user, item) pair. They ascend."""
        keys: Rows = self.users * np.int64(self.item_count) + self.items
        return keys

    def take(self, keep: Mask) -> Self:
        """Some of the rows, with users and items numbered as before."""
        return self._rearranged(keep, np.diff(np.searchsorted(np.flatnonzero(keep), self.starts)))

    def by(self, side: Side) -> Self:
        """These rows with `side` in the users' place."""
        if side == "users":
            return self
        attributes: dict[str, Any] = {"user_attributes": self.item_attributes, "item_attributes": self.user_attributes}
        swapped = replace(self, items=self.users, item_count=self.user_count, **attributes)
        return swapped._rearranged(stable_order(self.items), self.counts("items"))

    def without_unused(self, users: Mask, items: Mask) -> Self:
        """Keep only these users and items, renumbered in order. The others must have no rows."""
        return replace(
            self,
            starts=starts_of(self.counts("users")[users]),
            items=self.items if items.all() else (np.cumsum(items, dtype=np.int32) - 1)[self.items],
            item_count=int(items.sum()),
            user_attributes=self.user_attributes and self.user_attributes.take(users),
            item_attributes=self.item_attributes and self.item_attributes.take(items),
        )

    def with_more_items(self, count: int) -> Self:
        """The same rows among `count` items. What has been computed from the rows is kept."""
        added, wider, table = count - self.item_count, copy.copy(self), self.item_attributes
        vars(wider).update(
            item_count=count,
            item_attributes=table and table.with_blank_rows(count),
            _item_counts=np.pad(self.counts("items"), (0, added)),
            goals=self.goals.with_more_items(count) if self.goals is not self else wider,
        )
        return wider

    def renumbered(self, rows: dict[Side, Rows], counts: dict[Side, int]) -> "Events":
        """For each side in `rows`, number `n` becomes `rows[side][n]`, of `counts[side]` in all."""
        numbers = {side: self.rows_of(side) for side in SIDES}
        sizes = dict(zip(SIDES, self.shape, strict=True))
        columns = {each.name: getattr(self, each.name) for each in fields(Events)[3:]}
        for side, new in rows.items():
            numbers[side], sizes[side] = new[numbers[side]], counts[side]
            if attributes := self.attributes(side):
                columns[f"{side[:-1]}_attributes"] = attributes.at_rows(new, counts[side])
        return Events.from_rows(numbers["users"], numbers["items"], (sizes["users"], sizes["items"]), **columns)

    def sparse(self, values: Floats | None = None) -> SparseMatrix:
        """A users x items matrix of `values`, one per row; by default of ones."""
        entries = np.ones(len(self), np.float32) if values is None else values
        return SparseMatrix(self.starts, self.items, self.item_count, entries)

    def of_users(self, users: Rows) -> SparseMatrix:
        """These users' rows of `sparse()`, at a cost that does not grow with the other users' events."""
        return self.sparse(np.broadcast_to(np.float32(1), len(self))).take_rows(users)

    def matrix(self, values: Floats | None = None) -> "csr_array[Any, Any]":
        """`sparse` as scipy's type."""
        return self.sparse(values).to_scipy()

    @property
    def is_goal(self) -> Mask:
        """Which rows are of a type that lists should predict."""
        if self.types is None or not self.goal:
            return np.ones(len(self), bool)
        return np.isin(self.type_names, self.goal)[self.types]

    @cached_property
    def commonest_type(self) -> int:
        """A position in `type_names`."""
        return 0 if self.types is None else int(np.bincount(self.types, minlength=1).argmax())

    @property
    def goals(self) -> "Events":
        """The events of the goal's types. A user has had these items, so lists leave them out."""
        return self if self._fewer_goals is None else self._fewer_goals

    @cached_property
    def _fewer_goals(self) -> "Events | None":
        """None if every event is of the goal, since keeping `self` here would be a reference cycle."""
        return None if not self.goal or (is_goal := self.is_goal).all() else self.take(is_goal)

    @property
    def ratings(self) -> "Ratings":
        """The goal's events with a row per pair, where the latest counts and quantities add up.

        If any event has a rating, only those that have one count.
        """
        counted = self.goals
        if counted.values is not None and (unrated := np.isnan(counted.values)).any():
            counted = replace(counted, values=None) if unrated.all() else counted.take(~unrated)
        pairs = counted.latest_of_pairs()
        columns = {each.name: getattr(pairs, each.name) for each in fields(Events)}
        return Ratings(**columns, log=None if len(pairs) == len(self) else self)

    def latest_of_pairs(self) -> "Events":
        """Each pair's last event, with the sum of the pair's quantities."""
        is_last = _is_last_of_pair(self.items, self.starts)
        if is_last.all():
            return self
        latest = self.take(is_last)
        if self.quantities is None:
            return latest
        return replace(latest, quantities=np.add.reduceat(self.quantities, np.flatnonzero(np.roll(is_last, 1))))


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Events):
    """A row per (user, item) pair. Every row has a rating, or else `values` is None."""

    log: Events | None = added_field(None)
    """The events that these rows sum up, if there are more of them than rows. Read `events`."""

    @classmethod
    def from_rows(
        cls, users: Rows, items: Rows, shape: tuple[int, int], values: Floats | None = None, **columns: Any
    ) -> "Ratings":
        return Events.from_rows(users, items, shape, values, **columns).ratings

    @property
    def events(self) -> Events:
        """All that happened: repeats, events without a rating, and those of other types than the goal's."""
        return self if self.log is None else self.log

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
        pieces = (self.rated[span] - np.float32(mean) for span in spans(len(self), 1 << 16))  # Spares two full copies.
        squares = sum(float(np.square(piece).sum(dtype=np.float64)) for piece in pieces)
        return mean, float((squares / max(len(self), 1)) ** 0.5) or 1.0

    def take(self, keep: Mask) -> "Ratings":
        """Some of the pairs. The others lose their goal's events, and all that came at or after the first of those.

        A view that follows a held-out purchase would give it away. An earlier one stays, as does one without a time.
        """
        kept, log = super().take(keep), self.log
        if log is None:
            return kept
        keys, event_keys = np.append(self.pair_keys(), -1), log.pair_keys()
        rows = np.searchsorted(keys[:-1], event_keys)
        in_pair = keys[rows] == event_keys
        has_row = in_pair & log.is_goal
        stays = np.append(keep, True)[rows] | ~has_row
        if log.goal and log.times is not None and has_order(log.times):
            first_hidden = np.full(len(keys), np.nan)
            np.fmin.at(first_hidden, rows[~stays], log.times[~stays])
            stays &= ~(in_pair & (log.times >= first_hidden[rows]))
        if log.parts is not None and self.parts is not None:
            stays &= log.parts == np.where(has_row, np.append(self.parts, 0)[rows], 0)
        return replace(kept, log=log.take(stays))

    def by(self, side: Side) -> "Ratings":
        """These pairs with `side` in the users' place. Swapped, they have no further events."""
        return self if side == "users" else replace(super().by(side), log=None)

    def without_unused(self, users: Mask, items: Mask) -> "Ratings":
        log = None if self.log is None else self.log.without_unused(users, items)
        return replace(super().without_unused(users, items), log=log)

    def with_more_items(self, count: int) -> "Ratings":
        wider = super().with_more_items(count)
        vars(wider).update(log=None if self.log is None else self.log.with_more_items(count))
        return wider

    def with_values(self, values: Floats | None, scale: Scale | None = None) -> "Ratings":
        """The same pairs with other values and nothing else."""
        values = None if values is None else values.astype(np.float32, copy=False)
        return Ratings(self.starts, self.items, self.item_count, values, declared_scale=scale)

    def without(self, *names: str) -> "Ratings":
        """The same, and the same events, less some of `criteria`, `times` and `parts`."""
        blanks: dict[str, Any] = {name: {} if name == "criteria" else None for name in names}
        return replace(self, log=None if self.log is None else replace(self.log, **blanks), **blanks)
