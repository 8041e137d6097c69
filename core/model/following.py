"""Keeps a fitted model up to date with the events that are stored for it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, stable_order, starts_of
from tastebridge.core.base.context import Context
from tastebridge.core.data.stored_events import StoredEvents
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.model.event_log import EventLog, LogView
from tastebridge.core.model.event_numbering import numbered_events
from tastebridge.core.model.history_events import NumberedRows, events_of
from tastebridge.core.model.model import Model
from tastebridge.core.scoring.biases import Biases
from tastebridge.core.scoring.fresh_counts import FreshCounts
from tastebridge.core.scoring.stand_ins import StandIns
from tastebridge.core.scoring.trends import MOST_PER_PAIR
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.predictor import ATTRIBUTES, WARM
from tastebridge.core.stages.refreshed import Refreshed
from tastebridge.core.stages.with_new_items import WithNewItems

_LOOK_BACK = 200
"""Of a user's fresh events, the latest, from which stand-ins are found."""
_FANS_KEPT = 32
_USERS_FOR_LEVELS = 12


class Follower:
    """For one target. `take` and `model` belong to one thread, and the models that it gives to any.

    Taking events costs time by their number and their own users' earlier events, and `model` by the number of items.
    Neither grows with anyone else's events.
    """

    def __init__(self, fitted: Model, stored_at: float) -> None:
        """`stored_at` is when the model was put in the store, in seconds since 1970."""
        self._fitted, self._stored_at, predictor = fitted, stored_at, fitted.predictor
        self._data, self._items = predictor.data, fitted.labels.items
        self._log = EventLog(list(predictor.method.criterion_weights()))
        self._counts = FreshCounts(
            predictor.data.target.events.times, sample.share if (sample := fitted.labels.sample) else 1
        )
        self._has_events = np.zeros(len(self._items), bool)
        self._lacked_events: Mask = predictor.item_basis(np.arange(len(self._items))) >= ATTRIBUTES
        self._fans: dict[int, deque[str]] = {}
        """For each new item, the latest users who liked it."""
        self._residuals = np.zeros((2, len(self._items)))
        """For each new item, the sum of its ratings less their users' baselines, and their number."""

    def take(self, events: StoredEvents) -> None:
        users, rows, self._items = numbered_events(events, self._fitted, self._items, self._stored_at)
        if not users:
            return
        added = len(self._items) - len(self._has_events)
        self._has_events = np.pad(self._has_events, (0, added))
        self._lacked_events = np.pad(self._lacked_events, (0, added), constant_values=True)
        self._residuals = np.pad(self._residuals, ((0, 0), (0, added)))
        self._count(users, rows.take(rows.places == 0))
        self._log.append([users[user] for user in rows.users.tolist()], rows)

    def _count(self, users: Sequence[str], rows: NumberedRows) -> None:
        """Take in some events of the target, before the log has them."""
        target, fitted_users = self._fitted.predictor.data.target, self._fitted.labels.users.rows(users)
        is_goal, repeats = self._is_goal(rows), self._repeats(users, rows)
        had, width = events_of(target.events.goals, fitted_users), np.int64(len(self._items))
        is_first = is_goal & (repeats == 0) & ~np.isin(rows.users * width + rows.items, had.users * width + had.items)
        counted = repeats < MOST_PER_PAIR
        assert rows.times is not None
        self._counts.add(rows.items[counted], rows.times[counted], is_goal[counted], is_first[counted])
        self._has_events[rows.items] = True

        of_new = self._lacked_events[rows.items] & (repeats == 0)
        for row in np.flatnonzero(of_new & ~(rows.values < target.dislike_threshold)).tolist():
            self._fans.setdefault(int(rows.items[row]), deque(maxlen=_FANS_KEPT)).append(users[rows.users[row]])
        if biases := self._fitted.predictor.biases:
            rated = rows.take(of_new & ~np.isnan(rows.values))
            baselines = biases.predict(fitted_users[rated.users], np.full(len(rated.users), -1))
            np.add.at(self._residuals[0], rated.items, rated.values - baselines)
            np.add.at(self._residuals[1], rated.items, 1)

    def _is_goal(self, rows: NumberedRows) -> Mask:
        events = self._data.target.events
        return np.isin(events.type_names, events.goal)[rows.types] if events.goal else np.ones(len(rows.users), bool)

    def _repeats(self, users: Sequence[str], rows: NumberedRows) -> Rows:
        """For each row, how many earlier fresh events its user has on its item, of the goal if it is."""

        def keys(rows: NumberedRows) -> Rows:
            own: Rows = (rows.users * np.int64(len(self._items)) + rows.items) * 2 + self._is_goal(rows)
            return own

        every = keys(rows)
        if len(self._log):
            earlier = self._log.rows_on(users, rows.items)
            every = np.append(keys(earlier)[earlier.places == 0], every)
        order = np.argsort(every, kind="stable")
        repeats = np.empty(len(every), int)
        repeats[order] = np.arange(len(every)) - np.searchsorted(every[order], every[order])
        return repeats[len(every) - len(rows.users) :]

    def _latest(self, users: Sequence[str]) -> NumberedRows:
        rows = self._log.rows_of(users, len(self._log), _LOOK_BACK)
        return rows.take(rows.places == 0)

    def model(self, context: Context) -> Model:
        """The model with all the events taken so far, and without filters."""
        if not len(self._log):
            return self._fitted
        original, count = self._fitted.predictor, len(self._items)
        self._data = self._data.with_more_items(count)
        data = self._data.later(self._counts.elapsed)
        method, biases = original.method.with_fresh_events(self._counts), self._biases()
        fitted_trend = np.pad(original.popularity.items[:, 0], (0, count - original.data.target.item_count))
        trend = self._counts.added_to(fitted_trend, original.half_life, goals_only=True)
        if (self._lacked_events & self._has_events).any():
            stand_ins = self._stand_ins(method, trend, biases, context)
            method = WithNewItems(method, stand_ins, len(self._fitted.labels.items), count, original.scores_are_ratings)
        changes: dict[str, Any] = {"method": method, "data": data, "biases": biases, "trend": trend}
        predictor = Refreshed(
            **original.fields() | changes, original=original, has_fresh_events=self._has_events.copy()
        )
        labels = replace(self._fitted.labels, items=self._items)
        fresh = LogView(self._log, len(self._log))
        return replace(self._fitted, predictor=predictor, labels=labels, fresh=fresh).with_filters(None)

    def _biases(self) -> Biases | None:
        if (biases := self._fitted.predictor.biases) is None:
            return None
        sums, counts = self._residuals
        fitted = np.pad(biases.items, (0, len(sums) - len(biases.items)))
        return replace(biases, items=(fitted + sums / (counts + biases.item_shrinkage)).astype(np.float32))

    def _stand_ins(self, method: Method, trend: Floats, biases: Biases | None, context: Context) -> StandIns:
        warm = np.flatnonzero(self._fitted.predictor.bases["users"] == WARM).astype(np.int32)
        users = warm[np.linspace(0, len(warm) - 1, _USERS_FOR_LEVELS + 2).astype(int)[1:-1]]

        def levels_of(items: Rows) -> Floats:
            scores = method.score(users.repeat(len(items)), np.tile(items, len(users)), context)
            levels: Floats = np.ma.masked_invalid(scores.reshape(len(users), -1)).mean(axis=0).filled(0)
            return levels

        user_counts = self._data.target.counts("items") + self._counts.users(len(trend))
        statistics = np.array([trend, user_counts, np.zeros(len(trend)) if biases is None else biases.items])
        is_new = self._lacked_events & self._has_events
        return StandIns.find(is_new, ~self._lacked_events, statistics, levels_of, self._histories_of_fans)

    def _histories_of_fans(self, items: Rows) -> tuple[SparseMatrix, SparseMatrix]:
        fans = [self._fans.get(item, ()) for item in items.tolist()]
        place_of = {user: place for place, user in enumerate(dict.fromkeys(user for each in fans for user in each))}
        columns = np.array([place_of[user] for each in fans for user in each], np.int32)
        starts = starts_of(np.array([*map(len, fans)]))
        by_item = SparseMatrix(starts, columns, len(place_of), np.ones(len(columns), np.float32))

        users = list(place_of)
        stored, fresh = events_of(self._data.target.events, self._fitted.labels.users.rows(users)), self._latest(users)
        owners, had = np.append(stored.users, fresh.users), np.append(stored.items, fresh.items)
        order, counts = stable_order(owners), np.bincount(owners, minlength=len(users))
        return by_item, SparseMatrix(starts_of(counts), had[order], len(self._items), np.ones(len(had), np.float32))
