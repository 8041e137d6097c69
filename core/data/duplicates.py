"""Which stored events the training data holds already, so that none counts twice."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Mask, Rows
from tastebridge.core.data.clock import DAY
from tastebridge.core.kernels.compiler import kernel

_SECOND = 1.0


@dataclass(frozen=True)
class EventColumns:
    pairs: Rows
    """A number for each (user, item) pair."""
    types: Rows | None
    values: Floats | None
    quantities: Floats | None
    dates: Floats | None


def already_held(training: EventColumns, events: EventColumns, states_time: Mask) -> Mask:
    """For `events` in order of time: those that match a row of `training`. A row matches at most one event.

    A match has the same pair, type, rating and count, as far as `training` has those. If it has dates, the two times
    are less than a second apart; or less than a day, if the event stated no time or `training` has only whole days.
    Without dates, an event is held too when a later one of its pair and type is, since that has overruled it.
    """
    rows = np.flatnonzero(np.isin(training.pairs, events.pairs))
    held = np.zeros(len(events.pairs), bool)
    if not len(rows):
        return held

    def stacked(*names: str) -> list[Array]:
        present = (name for name in names if getattr(training, name) is not None)
        return [np.append(getattr(training, name)[rows], getattr(events, name)) for name in present]

    keys, own_keys = np.split(_numbered(stacked("pairs", "types", "values", "quantities")), [len(rows)])
    own_times: Floats
    if training.dates is None or events.dates is None:
        times, own_times, slack = np.zeros(len(rows)), np.zeros(len(held)), np.ones(len(held))
    else:
        times, own_times = training.dates[rows].astype(np.float64), events.dates
        has_whole_days = not (training.dates[:: len(training.dates) // 1000 + 1] % DAY).any()
        slack = np.where(states_time & (not has_whole_days), _SECOND, DAY)
    order, own_order = np.lexsort((times, keys)), np.lexsort((own_times, own_keys))
    held[own_order] = _matched(keys[order], times[order], own_keys[own_order], own_times[own_order], slack[own_order])
    if training.dates is not None:
        return held
    groups, places = _numbered(stacked("pairs", "types"))[len(rows) :], np.arange(len(held))
    last_held = np.full(groups.max() + 1, -1)
    np.maximum.at(last_held, groups[held], places[held])
    return places <= last_held[groups]


def _numbered(columns: list[Array]) -> Rows:
    """A number for each distinct row. NaN equals NaN."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, codes = np.unique(column, return_inverse=True)
        numbers = np.unique(numbers * len(distinct) + codes, return_inverse=True)[1]
    return numbers


@kernel
def _matched(keys: Rows, times: Floats, own_keys: Rows, own_times: Floats, slack: Floats) -> Mask:
    """Both lists are sorted by key and time, and each event takes the earliest free row within its slack."""
    matched, row = np.zeros(len(own_keys), np.bool_), 0
    for event in range(len(own_keys)):
        key, earliest = own_keys[event], own_times[event] - slack[event]
        while row < len(keys) and (keys[row] < key or (keys[row] == key and times[row] <= earliest)):
            row += 1
        if row < len(keys) and keys[row] == key and times[row] < own_times[event] + slack[event]:
            matched[event] = True
            row += 1
    return matched
