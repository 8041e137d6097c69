"""What a user has done with the very item: events of each type, and coming back to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask
from tastebridge.core.kernels import SparseMatrix, added_field, storable
from tastebridge.core.scoring import DAY, Events, FreshCounts
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.auto.signals.recency import fading, recencies
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.shared.pairs import Pairs, entries_at, neighbour_sums

_MOST_TYPES = 6
_PRIOR_USERS = 5  # An item's rate is drawn toward everyone's as if by this many users.


def _totals(events: Events) -> SparseMatrix:
    """Users x items: the number of events, or the sum of their counts."""
    ones = np.ones(len(events), np.float32)
    pairs = replace(events, quantities=ones if events.quantities is None else events.quantities).latest_of_pairs()
    return pairs.sparse(pairs.quantities)


def _log_rates(pairs: SparseMatrix, successes: Floats | Mask, usual: float) -> Floats:
    """For each item, the log of the share of its entries that are successes."""
    tries, wins = (np.bincount(pairs.columns, weights, pairs.width) for weights in (None, successes))
    rates: Floats = np.log((wins + _PRIOR_USERS * usual) / (tries + _PRIOR_USERS) / usual).astype(np.float32)
    return rates


@storable
@dataclass(frozen=True, eq=False)
class EventTypes(Signal):
    """For each type: how much and how lately the user did that with the item, or near it, and how many users have.

    A type that is no goal also has the item's conversion rate: the share of those users who reached the goal.
    """

    label = "event types"
    per_user = ("by_type", "own")

    by_type: dict[str, SparseMatrix]
    """Users x known items."""
    own: list[SparseMatrix]
    """Users x the items that are recommended: `by_type` as logs, and then the `recencies` of each type."""
    items: dict[str, Floats]
    usual_rates: dict[str, float]
    now: float | None
    faded: float = added_field(1.0)
    """What the recencies by date are to be multiplied with, as `now` has moved on since they were found."""

    @classmethod
    def learn(cls, data: Dataset, whole: Events, now: float | None) -> Self:
        """The types are the commonest in `whole`, which `data` may be a part of."""
        assert whole.types is not None
        events, commonest = data.target.events, np.argsort(-np.bincount(whole.types), kind="stable")[:_MOST_TYPES]
        by_type, own = _by_type(events, [whole.type_names[place] for place in commonest], now)
        usual_rates = {
            name: (float(_converted(pairs, events).sum()) + 1) / (len(pairs) + 1)
            for name, pairs in by_type.items()
            if events.goal and name not in events.goal
        }
        return cls(by_type, own, _of_items(events, by_type, usual_rates), usual_rates, now)

    def priors(self) -> dict[str, float]:
        own = {f"own {name}": 1.0 * (name in self.usual_rates) for name in self.by_type}
        own |= {
            f"last {name}, by {how}": 1.0 * (name in self.usual_rates)
            for name in self.by_type
            for how in ("order", "date")
        }
        return own | {f"step from {name}": 0 for name in self.by_type} | dict.fromkeys(self.items, 0)

    def item_features(self) -> dict[str, Floats]:
        return self.items

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        own = [entries_at(matrix, pairs) for matrix in self.own]
        for by_date in own[len(self.by_type) + 1 :: 2]:
            by_date *= np.float32(self.faded)
        return [
            *own,
            *(np.log(1 + 100 * neighbour_sums(matrix, graph.steps, pairs, 1)) for matrix in self.by_type.values()),
            *map(pairs.of_items, self.items.values()),
        ]

    def with_users(self, history: Dataset) -> Self:
        by_type, own = _by_type(history.target.events, list(self.by_type), self.now)
        return replace(self, by_type=by_type, own=own, faded=1.0)

    def with_fresh_events(self, fresh: FreshCounts) -> Self:
        return replace(self, now=self.now and self.now + fresh.elapsed * DAY, faded=fading(fresh.elapsed))

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        by_type, own = _by_type(history.target.events, list(self.by_type), self.now)
        return replace(self, own=own, items=_of_items(history.target.events, by_type, self.usual_rates))


def _by_type(events: Events, names: list[str], now: float | None) -> tuple[dict[str, SparseMatrix], list[SparseMatrix]]:
    """`by_type` and `own`. An event without a type is of the goal's, or else of the commonest."""
    if events.types is None:
        usual = next((name for name in names if name in events.goal), names[0])
        events = replace(events, types=np.zeros(len(events), np.int16), type_names=(usual,))
    groups = [(np.array(events.type_names) == name)[events.types] for name in names]
    totals = [_totals(events.take(group)) for group in groups]
    logs = [matrix.with_values(np.log1p(matrix.values)) for matrix in totals]
    return dict(zip(names, totals, strict=True)), [*logs, *recencies(events, groups, now)]


def _converted(pairs: SparseMatrix, events: Events) -> Floats:
    return np.isin(pairs.rows * np.int64(pairs.width) + pairs.columns, events.goals.pair_keys()).astype(np.float32)


def _of_items(events: Events, by_type: dict[str, SparseMatrix], usual_rates: dict[str, float]) -> dict[str, Floats]:
    counts = {
        f"users with {name}": np.log1p(np.bincount(pairs.columns, minlength=pairs.width), dtype=np.float32)
        for name, pairs in by_type.items()
    }
    return counts | {
        f"conversion from {name}": _log_rates(by_type[name], _converted(by_type[name], events), usual)
        for name, usual in usual_rates.items()
    }


@storable
@dataclass(frozen=True, eq=False)
class Repeats(Signal):
    """For an item that the user has had: how much, how lately, and how many of its users came back to it."""

    label = "repeats"
    per_user = ("totals", "recency")
    FEATURES = ("had", "how much", "rate of return", "last had, by order", "last had, by date")

    totals: SparseMatrix
    recency: list[SparseMatrix]
    rates: Floats
    usual_rate: float
    now: float | None
    faded: float = added_field(1.0)

    @staticmethod
    def are_in(events: Events) -> bool:
        return bool((_totals(events).values > 1).any())

    @classmethod
    def learn(cls, data: Dataset, now: float | None) -> Self:
        totals, recency = _had(data, now)
        usual_rate = (np.count_nonzero(totals.values > 1) + 1) / (len(totals) + 1)
        return cls(totals, recency, _log_rates(totals, totals.values > 1, usual_rate), usual_rate, now)

    def priors(self) -> dict[str, float]:
        return dict(zip(self.FEATURES, (float(np.log(self.usual_rate)), 1, 1, 0, 0), strict=True))

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        totals = entries_at(self.totals, pairs)
        had = np.sign(totals)
        by_order, by_date = (entries_at(each, pairs) for each in self.recency)
        return [had, np.log(1 + totals), had * pairs.of_items(self.rates), by_order, by_date * np.float32(self.faded)]

    def with_users(self, history: Dataset) -> Self:
        totals, recency = _had(history, self.now)
        return replace(self, totals=totals, recency=recency, faded=1.0)

    def with_fresh_events(self, fresh: FreshCounts) -> Self:
        return replace(self, now=self.now and self.now + fresh.elapsed * DAY, faded=fading(fresh.elapsed))

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        totals, recency = _had(history, self.now)
        return replace(
            self, totals=totals, recency=recency, rates=_log_rates(totals, totals.values > 1, self.usual_rate)
        )


def _had(data: Dataset, now: float | None) -> tuple[SparseMatrix, list[SparseMatrix]]:
    events = data.target.events
    return _totals(events.goals), recencies(events, [events.is_goal], now)
