import numpy as np
import pytest
from scipy import stats

from tastebridge.core import Metric
from tastebridge.core.workflows.experiments.paired import Difference, Noise, holm, paired_by_repeat, paired_by_user

OURS, THEIRS = np.random.default_rng(0).normal([[0.2], [0]], 1, (2, 40))
EVEN = (np.arange(40), Metric(OURS, np.ones(40)), Metric(THEIRS, np.ones(40)))


@pytest.mark.parametrize("found", [paired_by_user([[EVEN]]), paired_by_repeat(OURS, THEIRS)])
def test_equal_weights_give_the_paired_t_test(found):
    expected = stats.ttest_rel(OURS, THEIRS)
    assert (found.p, found.low, found.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_testing_the_same_users_again_adds_no_evidence():
    often, once = paired_by_user([[EVEN]] * 10), paired_by_user([[EVEN]])
    assert (often.low, often.high, often.p) == pytest.approx((once.low, once.high, once.p))


def test_the_interval_of_an_rmse_difference_agrees_with_the_bootstrap():
    generator = np.random.default_rng(1)
    rows = generator.integers(1, 30, 600).astype(float)
    theirs = generator.gamma(3, 0.3, 600)
    ours = theirs * generator.uniform(0.6, 1.2, 600)
    found = paired_by_user([[(np.arange(600), Metric(ours, rows, root=True), Metric(theirs, rows, root=True))]])
    draws = generator.integers(600, size=(3000, 600))
    gaps = np.subtract(*(np.sqrt(np.average(squares[draws], 1, rows[draws])) for squares in (ours, theirs)))
    assert (found.low, found.high) == pytest.approx(np.quantile(gaps, [0.025, 0.975]), abs=0.001)


@pytest.mark.parametrize("training_luck", [0, 0.5])
def test_equal_models_are_found_different_about_one_time_in_twenty(training_luck):
    generator, alarms = np.random.default_rng(2), []
    for _ in range(500):
        lasting, rows, splits = generator.normal(size=(2, 100)), generator.integers(1, 9, 100).astype(float), []
        for _ in range(4):
            users = generator.permutation(100)[:50]
            values = lasting[:, users] + generator.normal(0, 0.3, (2, 50)) + generator.normal(0, training_luck, (2, 1))
            splits.append([(users, Metric(values[0], rows[users]), Metric(values[1], rows[users]))])
        alarms.append(paired_by_user(splits).p < 0.05)
    assert 0.02 < np.mean(alarms) < 0.09


def test_luck_common_to_all_users_is_tested_across_repeats():
    shifts = [0.1, 0.5, 0.2, 0.9]
    repeats = [[(EVEN[0], Metric(THEIRS + shift, np.ones(40)), EVEN[2])] for shift in shifts]
    plain, overlapping = paired_by_user(repeats), paired_by_user(repeats, overlap=0.75)
    assert plain.p == pytest.approx(stats.ttest_1samp(shifts, 0).pvalue)
    assert overlapping.high - overlapping.low == pytest.approx(2 * (plain.high - plain.low))


def test_no_difference_and_too_few_pairs():
    same = paired_by_user([[(EVEN[0], EVEN[1], EVEN[1])]] * 2)
    assert (same.size, same.low, same.high, same.p) == (0, 0, 0, 1)
    assert paired_by_repeat([1.0], [2.0]).p is None


def test_holm():
    assert holm([0.04, None, 0.01, 0.03, 0.6]) == pytest.approx([0.09, None, 0.04, 0.09, 0.6])


def trainings(generator, seeds, gap=0.0, luck=0.15, users=100):
    """One split. A difference is the gap, a user's lasting part, a seed's luck, and a part that is new each time."""
    table = gap + generator.normal(size=users) + generator.normal(0, luck, (seeds, 1))
    table += generator.normal(size=(seeds, users))
    even = np.ones(users)
    return table, [[(np.arange(users), Metric(row, even), Metric(0 * even, even))] for row in table]


def test_seeds_and_users_give_the_variance_of_a_two_way_analysis():
    table, repeats = trainings(np.random.default_rng(3), 5, gap=0.3, luck=0.5)
    seeds, users = table.shape
    of_seeds = table.mean(axis=1).var(ddof=1) / seeds
    covariance = np.cov(table)[~np.eye(seeds, dtype=bool)].mean() / users
    freedom = (of_seeds + covariance) ** 2 / (of_seeds**2 / (seeds - 1) + covariance**2 / (users - 1))
    expected = 2 * stats.t.sf(abs(table.mean()) / np.sqrt(of_seeds + covariance), freedom)
    assert paired_by_user(repeats, unit="seeds").p == pytest.approx(expected)


@pytest.mark.parametrize(("luck", "worse_test"), [(0.0, "seeds alone"), (0.5, "users alone")])
def test_with_seeds_equal_models_differ_one_time_in_twenty_and_a_real_gap_is_found(luck, worse_test):
    generator = np.random.default_rng(4)
    equal = [trainings(generator, 5, luck=luck) for _ in range(2000)]
    assert 0.02 < np.mean([paired_by_user(repeats, unit="seeds").p < 0.05 for _, repeats in equal]) < 0.08
    axis = int(worse_test == "seeds alone")
    assert np.mean(stats.ttest_1samp([table.mean(axis) for table, _ in equal], 0, axis=1).pvalue < 0.05) > 0.15
    error = np.sqrt(1 / 100 + (luck**2 + 1 / 100) / 5)
    unequal = [trainings(generator, 5, 3.5 * error, luck)[1] for _ in range(200)]
    assert np.mean([paired_by_user(repeats, unit="seeds").p < 0.05 for repeats in unequal]) > 0.72


def test_the_repeats_that_are_said_to_be_needed_find_the_gap_four_times_in_five():
    noise = Noise(lasting=1 / 100, passing=1 / 100, luck=0.5**2, users=100, repeats=2, unit="seeds")
    needed, generator = Difference(0.6, 0, 100, noise=noise).repeats_needed(), np.random.default_rng(5)

    def power(seeds):
        found = (paired_by_user(trainings(generator, seeds, 0.6, 0.5)[1], unit="seeds") for _ in range(300))
        return np.mean([each.p < 0.05 for each in found])

    assert power(needed // 2) < 0.6 and 0.75 < power(needed) < 0.9
    # No number of seeds makes up for too few users.
    assert Difference(0.2, 0, 100, noise=noise).repeats_needed() is None
    assert paired_by_user([[EVEN]]).repeats_needed() is None
