"""What is being picked now, how old each item is, and how long each user has been away."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix, added_field, storable
from tastebridge.core.scoring import (
    DAY,
    Events,
    FreshCounts,
    decayed_counts_by,
    latest_time,
    trend_of,
    up_to,
    without_bursts,
)
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.shared.pairs import Pairs
from tastebridge.plugins.methods.shared.sequences import times_of

_PRIORS = {0.5: 0.1, 3: 0.3, 14: 0.3, 60: 0.3, 365: 0}
"""By half-life in days. Tuned on validation parts of the public event logs."""
_NAME = "trend over {:g} days"
_SHORT = _NAME.format(3)
_DRIFT, _NEW_ITEM_LEAD = np.float32(0.3), np.float32(0.5)  # Tuned on validation parts of the public event logs.
_AGE, _LAST = "age", "days since last picked"
_LEAST_TOTAL = 1e-3
_LONGEST_DAYS = 20 * 365
_WEEK, _RISEN, _FEWEST_RISING = 7, 2, 3


@storable
@dataclass(frozen=True, eq=False)
class Trends(Signal):
    """trend[h][j] = log(1 + count[j] / the items' mean count), where an event counts 2^(-age in days / h).

    Relative counts, because the weights are learnt at an earlier time, when there may have been fewer events a day.
    """

    label = "trends"
    per_user = ("absences",)

    now: float
    best: str
    """The feature whose half-life is nearest to that of `trending`."""
    totals: Floats
    """For each half-life, the mean decayed count of an item."""
    items: dict[str, Floats]
    rising: Mask
    absences: Floats
    """log(1 + the days since each user's last event)."""
    at_fit: Floats | None = added_field(None)
    """After fresh events, the trend over three days as it was at the fit."""

    @classmethod
    def learn(cls, data: Dataset) -> Self:
        events = without_bursts(data.target.events)
        # The target's own: from the end of a source that goes on for years, no item would have a trend left.
        now = latest_time([times_of(events)])
        counts = decayed_counts_by(events := up_to(events, now), now, _PRIORS)
        totals = _totals_of(counts)
        chosen = trend_of(data.target)[1] or max(_PRIORS)
        best = _NAME.format(min(_PRIORS, key=lambda half_life: abs(np.log(half_life / chosen))))
        return cls(now, best, totals, *_of_items(events, now, counts, totals), _absences(data, now))

    def priors(self) -> dict[str, float]:
        return dict(zip(self.items, [*_PRIORS.values(), 0, 0], strict=True)) | {"days away": 0}

    def item_features(self) -> dict[str, Floats]:
        return self.items

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        return [*map(pairs.of_items, self.items.values()), pairs.of_users(self.absences)]

    def notes(self, items: Rows) -> list[str]:
        return ["rising this week" if rising else "" for rising in self.rising[items]]

    def with_fresh_events(self, fresh: FreshCounts) -> Self:
        """The features then cover the new items too."""
        names, days = [_NAME.format(half_life) for half_life in _PRIORS], np.float32(fresh.elapsed)
        counts = [
            fresh.added_to(fresh.padded(np.expm1(self.items[name]) * np.float32(total)), half_life)
            for name, half_life, total in zip(names, _PRIORS, self.totals, strict=True)
        ]
        relative = _relative(counts, totals := _totals_of(counts))
        items = {name: np.log1p(each) for name, each in zip(names, relative, strict=True)}

        never = np.log1p(np.float32(_LONGEST_DAYS))
        ages, pauses = fresh.padded(self.items[_AGE]), fresh.padded(self.items[_LAST], never)
        since_first, since_last = np.log1p(fresh.days_since(len(ages)), dtype=np.float32)
        items[_AGE] = np.where(pauses < never, _older(ages, days), np.nan_to_num(since_first, posinf=0))
        items[_LAST] = np.minimum(np.minimum(_older(pauses, days), since_last), never)
        is_busy = fresh.decayed(_WEEK, len(ages)).round() >= _FEWEST_RISING
        is_busy[: len(self.rising)] |= self.rising & (days < _WEEK)
        absences, at_fit = _older(self.absences, days), self.items[_SHORT]
        rising, now = is_busy & _has_risen(relative), self.now + fresh.elapsed * DAY
        return replace(self, now=now, totals=totals, items=items, rising=rising, absences=absences, at_fit=at_fit)

    def drift(self, items: Rows) -> Floats | float:
        """What to add to items' scores. Vectors and neighbours keep some of the trends that they were fitted under."""
        return 0.0 if self.at_fit is None else _DRIFT * (self.items[_SHORT][items] - self.at_fit[items])

    def drift_of_new(self, items: Rows, stand_ins: SparseMatrix) -> Floats:
        """A new item's features are its stand-ins', which lack the evidence for it that a fit would find."""
        assert self.at_fit is not None, "there are new items only after fresh events"
        theirs = stand_ins.with_values(stand_ins.values * self.at_fit[stand_ins.columns]).row_sums()
        return _DRIFT * (self.items[_SHORT][items] - theirs) + _NEW_ITEM_LEAD

    def with_users(self, history: Dataset) -> Self:
        return replace(self, absences=_absences(history, self.now))

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        events = without_bursts(history.target.events)
        if events.times is None:
            events = replace(events, times=np.full(len(events), self.now))
        items, rising = _of_items(events, self.now, decayed_counts_by(events, self.now, _PRIORS), self.totals)
        return replace(self, items=items, rising=rising)


def _days_before(now: float, times: Floats) -> Floats:
    days: Floats = np.log1p(np.clip((now - times) / DAY, 0, _LONGEST_DAYS)).astype(np.float32)
    return days


def _totals_of(counts: list[Floats]) -> Floats:
    return np.array([each.mean() + _LEAST_TOTAL for each in counts])


def _relative(counts: list[Floats], totals: Floats) -> list[Floats]:
    return [each / np.float32(total) for each, total in zip(counts, totals, strict=True)]


def _of_items(events: Events, now: float, counts: list[Floats], totals: Floats) -> tuple[dict[str, Floats], Mask]:
    """The features, and which items' share of the last week's events is twice their share of the last months'."""
    assert events.times is not None
    relative = _relative(counts, totals)
    features = {_NAME.format(half_life): np.log1p(each) for half_life, each in zip(_PRIORS, relative, strict=True)}
    first, last = np.full(events.item_count, now), np.full(events.item_count, -np.inf)
    np.minimum.at(first, events.items, events.times)
    np.maximum.at(last, events.items, events.times)
    features |= {_AGE: _days_before(now, first), _LAST: _days_before(now, last)}
    this_week = np.bincount(events.items[events.times > now - _WEEK * DAY], minlength=events.item_count)
    return features, (this_week >= _FEWEST_RISING) & _has_risen(relative)


def _has_risen(relative: list[Floats]) -> Mask:
    return relative[1] > _RISEN * relative[3]


def _older(log_days: Floats, days: np.float32) -> Floats:
    older: Floats = np.log(np.exp(log_days) + days)
    return older


def _absences(data: Dataset, now: float) -> Floats:
    last = np.full(data.target.user_count, -np.inf)
    for domain in data.domains if data.shared == "users" else data.domains[:1]:
        if domain.events.times is not None:
            np.maximum.at(last, domain.events.users, domain.events.times)
    return _days_before(now, last)
