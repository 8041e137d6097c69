from dataclasses import replace

import numpy as np
import pytest

from tastebridge.core import Dataset, Ratings
from tastebridge.core.scoring import DAY, FreshCounts, decayed_counts
from tastebridge.plugins.methods.auto.signals.trends import Trends

ITEMS, FITTED = 30, 3000


@pytest.fixture(scope="module")
def log():
    """Users, items and ascending times. No user has two events, so that none is left out as a burst."""
    generator = np.random.default_rng(0)
    times = 1.7e9 + np.sort(generator.uniform(0, 100 * DAY, 4000))
    return np.arange(4000), generator.zipf(1.3, 4000) % ITEMS, times


def ratings_of(log, count):
    users, items, times = (column[:count] for column in log)
    return Ratings.from_rows(users, items, (4000, ITEMS), times=times)


def followed(log, batch):
    _, items, times = log
    fresh = FreshCounts(times[:FITTED])
    for start in range(FITTED, 4000, batch):
        rows = slice(start, start + batch)
        fresh.add(items[rows], times[rows], *np.ones((2, len(items[rows])), bool))
        fresh.decayed(3, ITEMS)
    return fresh


@pytest.mark.parametrize("batch", [1, 170, 1000])
def test_in_any_batches_the_counts_are_those_of_all_the_events_at_once(log, batch):
    times = log[2]
    fitted, fresh = decayed_counts(ratings_of(log, FITTED), times[FITTED - 1], 3), followed(log, batch)
    assert fresh.elapsed == pytest.approx((times[-1] - times[FITTED - 1]) / DAY)
    assert fresh.added_to(fitted, 3) == pytest.approx(decayed_counts(ratings_of(log, 4000), times[-1], 3), rel=1e-4)
    assert fresh.users(ITEMS).tolist() == np.bincount(log[1][FITTED:], minlength=ITEMS).tolist()


def test_autos_trends_are_those_of_a_new_fit(log):
    wanted = Trends.learn(Dataset(ratings_of(log, 4000)))
    found = Trends.learn(Dataset(ratings_of(log, FITTED))).with_fresh_events(followed(log, 170))
    assert found.now == pytest.approx(wanted.now, abs=1)
    for name, feature in wanted.items.items():
        assert found.items[name] == pytest.approx(feature, abs=1e-3), name
    assert found.absences[:FITTED] == pytest.approx(wanted.absences[:FITTED], abs=1e-3)
    assert replace(found, now=0).totals == pytest.approx(wanted.totals, rel=1e-3)


def test_a_wild_time_moves_the_clock_by_no_more_than_ten_usual_gaps(log):
    fresh = FreshCounts(log[2])
    fresh.add(np.array([0]), np.array([4e9]), *np.ones((2, 1), bool))
    assert fresh.elapsed == pytest.approx(10 * 100 / 4000, rel=0.2)
    assert fresh.decayed(3, 2).tolist() == [1, 0]
