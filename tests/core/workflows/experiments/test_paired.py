import numpy as np
import pytest
from scipy import stats

from tastebridge.core import Metric
from tastebridge.core.workflows.experiments.paired import holm, paired_by_repeat, paired_by_user

OURS, THEIRS = np.random.default_rng(0).normal([[0.2], [0]], 1, (2, 40))
EVEN = (np.arange(40), Metric(OURS, np.ones(40)), Metric(THEIRS, np.ones(40)))


@pytest.mark.parametrize("found", [paired_by_user([[EVEN]]), paired_by_repeat(OURS, THEIRS)])
def test_equal_weights_give_the_paired_t_test(found):
    expected = stats.ttest_rel(OURS, THEIRS)
    assert (found.p, found.low, found.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_testing_the_same_users_again_adds_no_evidence():
    assert vars(paired_by_user([[EVEN]] * 10)) == pytest.approx(vars(paired_by_user([[EVEN]])))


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
