"""What has happened to each of the target's items since the fit."""

from itertools import accumulate

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.growing import GrowingColumns
from tastebridge.core.data.clock import DAY, is_clock, latest_time

_RECENT_SHARE = 0.1
_MOST_SLOWDOWN = 10


class FreshCounts:
    """Each array that it gives has `item_count` entries, whether or not there are more items by now.

    It keeps a clock, which starts at the fit's latest event and follows the events' times. No event moves it by more
    than ten times the usual gap between two events. So neither a wild time nor a first event after a long pause makes
    all that came before look old.
    """

    def __init__(self, training_times: Floats | None, weight: float = 1) -> None:
        """An event counts `weight` times: after a fit on a sample of the users, by the sample's share."""
        self._weight = weight
        self._start = self._now = self._longest_step = 0.0
        if training_times is not None and is_clock(training_times):
            self._start = self._now = latest_time([training_times])
            span = self._start - float(np.nanquantile(training_times, 1 - _RECENT_SHARE))
            self._longest_step = _MOST_SLOWDOWN * max(span, DAY) / (_RECENT_SHARE * len(training_times))
        self._events = GrowingColumns()
        self._sums: dict[tuple[float, bool], tuple[int, float, Floats]] = {}
        """By question: how many events the answer covers, the clock at that point, and the answer."""
        self._users: Floats = np.zeros(0)
        self._first: Floats = np.zeros(0)
        self._last: Floats = np.zeros(0)

    @property
    def elapsed(self) -> float:
        """Days since the fit's latest event; 0 where the target has no dates."""
        return (self._now - self._start) / DAY

    def users(self, item_count: int) -> Floats:
        """How many users have had each item who had not had it before."""
        return (self._weight * _resized(self._users, item_count)).astype(np.float32)

    def days_since(self, item_count: int) -> Floats:
        """2 x items: the days since each one's first fresh event, and since its last. Infinite if it has none."""
        times = np.array([_resized(self._first, item_count), _resized(self._last, item_count)])
        return np.where(times > 0, (self._now - times) / DAY, np.inf)

    def padded(self, values: Floats, blank: float = 0) -> Floats:
        """An array over the fitted items, with `blank` for each new item that has been counted."""
        return np.pad(values, (0, max(len(self._last) - len(values), 0)), constant_values=blank)

    def decayed(self, half_life: float, item_count: int, *, goals_only: bool = False) -> Floats:
        """For each item, the sum over its fresh events of 2^(-age in days / half_life)."""
        done, then, sums = self._sums.get((half_life, goals_only), (0, self._now, np.zeros(0)))
        sums = _resized(sums, len(self._last)) * 2 ** ((then - self._now) / DAY / half_life)
        if done < len(self._events):
            items, times, is_goal = (self._events[name][done:] for name in ("items", "times", "is_goal"))
            weights = np.exp2((times - self._now) / DAY / half_life) * (is_goal | (not goals_only))
            sums += np.bincount(items, weights, len(sums))
        self._sums[half_life, goals_only] = len(self._events), self._now, sums
        return (self._weight * _resized(sums, item_count)).astype(np.float32)

    def added_to(self, counts: Floats, half_life: float | None, *, goals_only: bool = False) -> Floats:
        """The fit's decayed counts as they are now. Without a half-life, the counts are of users."""
        if half_life is None:
            return counts + self.users(len(counts))
        earlier = counts * np.float32(2 ** (-self.elapsed / half_life))
        return earlier + self.decayed(half_life, len(counts), goals_only=goals_only)

    def add(self, items: Rows, times: Floats, is_goal: Mask, is_new_user: Mask) -> None:
        """For core alone: take in the next events."""
        step = self._longest_step
        clock = [*accumulate(times.tolist(), lambda now, time: min(max(now, time), now + step), initial=self._now)]
        self._now, times = clock[-1], np.minimum(times, clock[1:])
        self._events.append({"items": items, "times": times, "is_goal": is_goal})
        size = max(len(self._last), int(items.max(initial=-1)) + 1)
        self._users = _resized(self._users, size) + np.bincount(items, is_new_user, size)
        self._first, self._last = _resized(self._first, size), _resized(self._last, size)
        distinct, places = np.unique(items, return_index=True)
        self._first[distinct] = np.where(self._first[distinct] > 0, self._first[distinct], times[places])
        np.maximum.at(self._last, items, times)


def _resized(values: Floats, size: int) -> Floats:
    return values[:size] if size <= len(values) else np.pad(values, (0, size - len(values)))
