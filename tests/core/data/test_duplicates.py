import numpy as np
import pytest

from tastebridge.core.data.duplicates import EventColumns, already_held

NOON, HOUR, DAY = 1_700_049_600, 3600, 86_400
MIDNIGHT = NOON - 12 * HOUR


def held(training, events, states_time=True):
    """Rows are (pair, rating) or (pair, rating, time)."""

    def table(rows):
        pairs, values, *times = np.array(rows, float).T
        return EventColumns(pairs.astype(int), None, values.astype(np.float32), None, times[0] if times else None)

    return already_held(table(training), table(events), np.full(len(events), states_time)).tolist()


@pytest.mark.parametrize(
    ("training", "events", "wanted"),
    [
        ([(1, 5, NOON)], [(1, 5, NOON + 0.4), (2, 5, NOON)], [True, False]),
        ([(1, 5, NOON)], [(1, 5, NOON), (1, 5, NOON)], [True, False]),
        ([(1, 5, NOON)], [(1, 5, NOON + HOUR), (1, 4, NOON)], [False, False]),
        ([(1, np.nan, NOON)], [(1, np.nan, NOON)], [True]),
        ([(1, 5, MIDNIGHT)], [(1, 5, NOON), (1, 5, NOON + HOUR)], [True, False]),
        ([(1, 5, MIDNIGHT)], [(1, 5, MIDNIGHT + DAY)], [False]),
        ([(1, 5), (1, 5)], [(1, 5), (1, 5), (1, 5)], [True, True, False]),
        # The file has the later rating, so the earlier one must not follow it and win.
        ([(1, 5)], [(1, 2), (1, 5), (1, 3)], [True, True, False]),
    ],
)
def test_what_counts_as_held(training, events, wanted):
    assert held(training, events) == wanted


def test_an_event_without_a_time_matches_within_a_day_of_its_arrival():
    events = [(1, 5, NOON + HOUR), (2, 5, NOON + 2 * DAY)]
    assert held([(1, 5, NOON), (2, 5, NOON)], events, states_time=False) == [True, False]
