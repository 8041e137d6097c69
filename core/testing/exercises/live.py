"""What a method must do to be served: take in fresh events, and let go of forgotten users."""

import copy
import dataclasses
from collections.abc import Iterator

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Rows
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context
from tastebridge.core.base.packing import pack
from tastebridge.core.data.clock import DAY
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.erasure import Erasure
from tastebridge.core.scoring.fresh_counts import FreshCounts
from tastebridge.core.stages.method import Method
from tastebridge.core.testing.exercises.base import Observations, Output, Rule, is_close
from tastebridge.core.testing.samples import COLD, first_rows

Table = Array | SparseMatrix | Events


def with_fresh_events(method: Method, data: Dataset, context: Context) -> Observations:
    """The events are on two fitted items, and on one that the fit did not have."""
    target, new_item = data.target, data.target.item_count
    counts, before = FreshCounts(target.events.times), _all_scores(method, data, context)
    items, yes = np.array([0, 1, 1, new_item], np.int32).repeat(5), np.ones(20, bool)
    times = (1.7e9 if target.times is None else target.times.max()) + DAY * np.linspace(0, 1, 20)

    counts.add(items, times, yes, yes)
    refreshed = method.with_fresh_events(counts)
    yield Rule(isinstance(refreshed, Method), "with_fresh_events gives no method")
    scores = _all_scores(refreshed, data, context)
    yield Output("score after with_fresh_events", scores, before.shape, blanks=True)
    rows = refreshed.score_all(np.arange(target.user_count, dtype=np.int32), target.item_count, context)
    yield Output("score_all after with_fresh_events", rows, target.shape, blanks=True)
    yield Rule(is_close(rows.ravel(), scores), "score_all and score disagree after with_fresh_events")

    users = np.arange(COLD, COLD + 3, dtype=np.int32)
    stand_ins = SparseMatrix(np.arange(4) * 2, np.tile(np.arange(2, dtype=np.int32), 3), 2, np.full(6, 0.5, np.float32))
    if (found := refreshed.score_new_items(users, np.full_like(users, new_item), stand_ins, context)) is not None:
        yield Output("score_new_items", found, users.shape, blanks=True)

    # A server goes on counting while earlier copies answer.
    counts.add(items, times + DAY, yes, yes)
    method.with_fresh_events(counts)
    yield Rule(is_close(_all_scores(method, data, context), before), "with_fresh_events changed the method itself")
    yield Rule(
        is_close(_all_scores(refreshed, data, context), scores),
        "the copy from with_fresh_events changed with later events; it must not keep the FreshCounts",
    )


def without_users(method: Method, data: Dataset, context: Context) -> Observations:
    users = np.arange(COLD + 1, COLD + 4, dtype=np.int32)
    before, state = _all_scores(method, data, context), copy.deepcopy(dict(tables_in(method)))
    erased = Erasure([users] * len(data.domains), data.domains, {}).of(method)
    yield Rule(type(erased) is type(method), "without_users gives no method of its own class")
    yield Output("score after without_users", _all_scores(erased, data, context), before.shape, blanks=True)
    yield Rule(is_close(_all_scores(method, data, context), before), "without_users changed the method itself")
    pack(erased)  # `forget` stores it.

    count = data.target.user_count
    kept = [path for path, table in tables_in(erased) if _keeps_rows(table, state.get(path), users, count)]
    if kept:  # It may be chance that something has as many rows as there are users.
        fewer = dict(tables_in(_fitted_without_last_user(method, data, context)))
        kept = [path for path in kept if path in fewer and fewer[path].shape[:1] == (count - 1,)]
    yield Rule(
        not kept,
        f"a forgotten user's row stays in {', '.join(kept)}; name it in `per_user`, or define `without_users`",
    )


def tables_in(value: object, path: str = "") -> Iterator[tuple[str, Table]]:
    """Every array, matrix and set of events in fitted state, with the names that lead to it."""
    if isinstance(value, np.ndarray | SparseMatrix | Events):
        yield path, value
        return
    if isinstance(value, Component):
        value = value.state()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict | list | tuple):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tables_in(entry, f"{path}.{key}" if path else str(key))


def _keeps_rows(table: Table, before: Table | None, users: Rows, user_count: int) -> bool:
    """Whether it has a row for each user, and these users' rows still say something of them."""
    if table.shape[:1] != (user_count,):
        return False
    if not isinstance(table, np.ndarray):
        return bool(np.diff(table.starts)[users].any())
    if not isinstance(before, np.ndarray) or before.shape != table.shape:
        return False
    rows, earlier = np.nan_to_num(table[users]), np.nan_to_num(before)
    return bool(np.array_equal(rows, earlier[users]) and rows.any() and (earlier != earlier[0]).any())


def _fitted_without_last_user(method: Method, data: Dataset, context: Context) -> Method:
    shorter = data.domains if data.shared == "users" else data.domains[:1]
    target, *sources = (first_rows(domain, data.target.user_count - 1) for domain in shorter)
    other = type(method)(method.config)
    other.fit(Dataset(target, tuple(sources) or data.sources, data.shared), context)
    return other


def _all_scores(method: Method, data: Dataset, context: Context) -> Floats:
    users, items = np.indices(data.target.shape, np.int32).reshape(2, -1)
    return method.score(users, items, context).copy()
