"""What a column of times can tell: the date of each event, or only their order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats

DAY = 86_400.0
CALENDAR = (1e8, 1e10)
"""Seconds from 1973 to 2286. Other numbers only order the rows."""
_WILD_SHARE, _RECENT_SHARE, _WILD_GAP = 0.002, 0.02, 5
_STRAY_SHARE, _STRAY_GAP = 0.1, 5 * 365 * DAY


def has_order(times: Floats | None) -> bool:
    return times is not None and len(times) > 0 and bool(np.fmin.reduce(times) < np.fmax.reduce(times))


def is_clock(times: Floats | None) -> bool:
    """Whether the times are dates, and so compare between users."""
    if times is None or not has_order(times):
        return False
    return bool(CALENDAR[0] < np.nanmedian(times[:: len(times) // 10_000 + 1]) < CALENDAR[1])


def latest_time(columns: Iterable[Floats]) -> float:
    """The time of the latest event, but for a few that lie far ahead of the rest, and would make all the rest look old.

    Far means after a gap of over a day that is five times as long as the last 2% of the other events took.
    After a gap of five years they need not be few: a placeholder such as 2099 may be in a tenth of the rows.
    """
    times = np.concatenate([*columns])
    times = _without_strays(times[~np.isnan(times)] if np.isnan(times.sum()) else times)
    suspects = min(max(int(_WILD_SHARE * len(times)), 3), len(times) // 4)
    recent = min(suspects + max(int(_RECENT_SHARE * len(times)), 20), len(times))
    last = np.sort(np.partition(times, len(times) - recent)[len(times) - recent :])
    last_sure = len(last) - suspects - 1
    is_wild = np.diff(last[last_sure:]) > max(_WILD_GAP * (last[last_sure] - last[0]), DAY)
    return float(last[last_sure + is_wild.argmax()] if is_wild.any() else last[-1])


def _without_strays(times: Floats) -> Floats:
    sure = np.quantile(times[:: len(times) // 10_000 + 1], 1 - _STRAY_SHARE, method="higher")
    if times.max() - sure <= _STRAY_GAP:
        return times
    last = np.sort(times[times >= sure])
    gaps = np.flatnonzero(np.diff(last) > _STRAY_GAP)
    return times[times <= last[gaps[0]]] if len(gaps) else times


@dataclass(frozen=True)
class Timeline:
    """What one domain's times are like."""

    has_order: bool
    is_clock: bool
    now: float
    """The latest time in all the domains that are clocks, or in all that are not, as this one is."""


def timelines_of(columns: Sequence[Floats | None]) -> list[Timeline | None]:
    """For each domain's times; None where there are none."""
    timed = {place: times for place, times in enumerate(columns) if times is not None and not np.isnan(times).all()}
    clocks = {place: is_clock(times) for place, times in timed.items()}
    now = {kind: latest_time(timed[place] for place in timed if clocks[place] == kind) for kind in {*clocks.values()}}
    return [
        Timeline(has_order(times), clocks[place], now[clocks[place]]) if place in timed else None
        for place, times in enumerate(columns)
    ]
