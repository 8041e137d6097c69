"""Takes some users out of fitted state. Their rows stay, empty, so that nothing is numbered anew."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from tastebridge.core.base.arrays import Array, Rows
from tastebridge.core.base.component import Component
from tastebridge.core.data.events import Events, Ratings
from tastebridge.core.kernels.sparse import SparseMatrix

T = TypeVar("T")


class Erasure:
    """A component or a storable record names, in `per_user`, its attributes that have a row for each target user.

    Such an attribute is an array, a `SparseMatrix` or `Events`, or a list or dict of them. One whose state is laid out
    in another way defines `without_users(erasure)`. A domain is given by its place, and 0 is the target.
    """

    def __init__(self, users: Sequence[Rows], domains: Sequence[Ratings], made: dict[int, Array]) -> None:
        """`users` has their rows in each of the `domains` that were fitted. `made` keeps shared arrays shared."""
        self._users, self.domains, self._made = users, domains, made

    def of(self, value: T, domain: int = 0) -> T:
        """Any value, with the users out of every component and record in it."""
        erasure = Erasure(self._users[domain:], self.domains[domain:], self._made) if domain else self
        erased: T = value
        if isinstance(value, list | tuple | dict):
            erased = _each(value, erasure.of)
        elif hasattr(value, "without_users"):
            erased = value.without_users(erasure)
        elif isinstance(value, Component) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
            erased = erasure.inside(value)
        return erased

    def inside(self, owner: T, **seen_to: object) -> T:
        """A copy of a component or record: `seen_to` replaces some attributes, and the users leave the rest."""
        state: dict[str, Any] = owner.state() if isinstance(owner, Component) else _fields(owner)
        per_user = getattr(owner, "per_user", ())
        state = {
            name: seen_to[name] if name in seen_to else self.rows(value) if name in per_user else self.of(value)
            for name, value in state.items()
        }
        if not isinstance(owner, Component):
            return _replaced(owner, state)
        erased = copy.copy(owner)
        erased.restore(state)
        return erased

    def rows(self, value: T, domain: int = 0, axis: int = 0) -> T:
        """A matrix or events lose the users' entries. In an array, their rows along `axis` become the mean row."""
        users, count, erased = self._users[domain], self.domains[domain].user_count, None
        if isinstance(value, list | tuple | dict):
            erased = _each(value, lambda each: self.rows(each, domain, axis))
        elif isinstance(value, np.ndarray) and value.shape[axis] == count and len(users):
            erased = self._made.get(id(value))
            erased = self._made.setdefault(id(value), _with_mean_rows(value, users, axis) if erased is None else erased)
        elif isinstance(value, SparseMatrix) and value.height == count:
            erased = self._sharing(value, value.take(~np.isin(value.rows, users)))
        elif isinstance(value, Events) and value.user_count == count:
            erased = self._events(value, users)
        return value if erased is None else erased

    def kept(self, users: Rows) -> Array:
        """For entries that each belong to one of the target's users: which stay."""
        return ~np.isin(users, self._users[0])

    def _events(self, events: Events, users: Rows) -> Events:
        table = events.user_attributes
        changes: dict[str, Any] = {"user_attributes": table and table.without_rows(users)}
        erased = self._sharing(events, Events.take(events, ~np.isin(events.users, users)))
        if isinstance(events, Ratings) and events.log is not None:
            changes["log"] = self._events(events.log, users)
        if isinstance(events, Ratings) and events.values is not None and len(events) and not len(erased):
            changes["declared_scale"] = events.scale
        return dataclasses.replace(erased, **changes)

    def _sharing(self, before: T, after: T) -> T:
        arrays = {name: old for name, old in _fields(before).items() if isinstance(old, np.ndarray)}
        shared = {name: self._made.setdefault(id(old), getattr(after, name)) for name, old in arrays.items()}
        return _replaced(after, shared)


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _replaced(record: T, changes: dict[str, Any]) -> T:
    return cast(T, dataclasses.replace(cast(Any, record), **changes))


def _each(values: Any, change: Any) -> Any:
    if isinstance(values, dict):
        return {key: change(value) for key, value in values.items()}
    return values if values and isinstance(values[0], str) else type(values)(map(change, values))


def _with_mean_rows(array: Array, rows: Rows, axis: int) -> Array:
    erased = array.copy()
    by_user = np.moveaxis(erased, axis, 0)
    others = np.ones(len(by_user), bool)
    others[rows] = False
    by_user[rows] = by_user[others].mean(axis=0) if array.dtype.kind == "f" and others.any() else 0
    return erased
