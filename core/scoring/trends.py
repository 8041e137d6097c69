"""Counts of events in which the recent ones weigh most."""

from collections.abc import Iterable

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Rows, highest, sums_by
from tastebridge.core.data.clock import DAY, is_clock, latest_time
from tastebridge.core.data.events import Events, Ratings

HALF_LIVES = (1.0, 2.0, 4.0, 7.0, 14.0, 30.0, 60.0, 120.0, 365.0)
_VALIDATION_SHARE = 0.1
_MOST_EVENTS_TO_CHOOSE_ON = 500_000
_PLACES = 50_000
"""Of a ranking, those that count toward its merit."""
MOST_PER_PAIR = 3


def without_bursts(events: Events) -> Events:
    """Of each user's events on one item, the last three, so that no one user can make a trend."""
    if isinstance(events, Ratings):
        return events
    keys, keep = events.pair_keys(), np.ones(len(events), bool)
    keep[:-MOST_PER_PAIR] = keys[:-MOST_PER_PAIR] != keys[MOST_PER_PAIR:]
    return events if keep.all() else events.take(keep)


def up_to(events: Events, now: float) -> Events:
    """Without the events after `now`, since a wild time does not say that an event is recent."""
    assert events.times is not None, "only events with dates have an age"
    keep = events.times <= now
    return events if keep.all() else events.take(keep)


def decayed_counts(events: Events, now: float, half_life: float) -> Floats:
    """For each item, the sum over its events of 2^(-age in days / half_life). An event after `now` has the age 0."""
    return decayed_counts_by(events, now, [half_life])[0]


def decayed_counts_by(events: Events, now: float, half_lives: Iterable[float]) -> list[Floats]:
    """`decayed_counts` for each of the half-lives."""
    assert events.times is not None, "only events with dates have an age"
    ages = np.maximum((now - events.times).astype(np.float32), 0)
    ages[np.isnan(ages)] = np.inf

    def counts(half_life: float) -> Floats:
        weights = np.exp2(ages / np.float32(-DAY * half_life))
        return sums_by(events.items, weights, events.item_count).astype(np.float32)

    return [*map(counts, half_lives)]


def trend_of(target: Ratings, half_life: float | None = None) -> tuple[Floats, float | None]:
    """Each item's decayed count of the goal's events, and the half-life used, which by default is chosen.

    Without dates, or if old events foretell as well as new ones, it is each item's number of users, and None.
    """
    events = without_bursts(target.events.goals) if target.times is not None else target
    if events.times is not None and is_clock(events.times):
        now = latest_time([events.times])
        events = up_to(events, now)
        half_life = half_life or _best_half_life(_thinned(events))
        if half_life is not None:
            return decayed_counts(events, now, half_life), half_life
    return target.counts("items").astype(np.float32), None


def _thinned(events: Events) -> Events:
    step = -(-len(events) // _MOST_EVENTS_TO_CHOOSE_ON)
    if step == 1:
        return events
    keep = np.zeros(len(events), bool)
    keep[::step] = True
    return events.take(keep)


def _best_half_life(events: Events) -> float | None:
    """The half-life whose ranking, made before the last tenth of the events, best foretells them.

    A ranking's merit is the sum over items of (the item's later events) / log2(1 + its place)^2: a list's discount,
    squared so that the long tail does not outweigh the top. Ties go to the longer half-life.
    """
    assert events.times is not None, "only events with dates have an age"
    cut = float(np.nanquantile(events.times, 1 - _VALIDATION_SHARE, method="lower"))
    earlier = events.take(events.times <= cut)
    later = np.bincount(events.items[events.times > cut], minlength=events.item_count)
    discounts = np.log2(np.arange(min(events.item_count, _PLACES)) + 2) ** -2

    rankings = [earlier.counts("items"), *decayed_counts_by(earlier, cut, reversed(HALF_LIVES))]
    merits = [(later[_leading(counts, len(discounts))] * discounts).sum() for counts in rankings]
    return (None, *reversed(HALF_LIVES))[int(np.argmax(merits))]


def _leading(counts: Array, places: int) -> Rows:
    """The items with the highest counts, in order. Ties go to the lower row."""
    items = highest(counts, places)
    return items[np.argsort(-counts[items], kind="stable")]
