import numpy as np
import pytest
from helpers import cross_domain, loaded
from helpers.matrices import random_matrix, ratings_of

from tastebridge.core import Context, Dataset, TastebridgeError
from tastebridge.plugins.evaluators.cold_start import ColdStart
from tastebridge.plugins.evaluators.given_n import GivenN
from tastebridge.plugins.evaluators.holdout import Holdout
from tastebridge.plugins.evaluators.k_fold import KFold

MATRIX = random_matrix((40, 25), 0.4)
DATA = Dataset(ratings_of(MATRIX, times=np.random.default_rng(0).integers(50, size=np.isfinite(MATRIX).sum()) * 1.0))


def splits(evaluator, data=DATA):
    evaluator.check(data)
    return list(evaluator.splits(data, Context()))


def test_holdout_draws_a_new_share_each_repeat():
    first, second = splits(Holdout(fraction=0.25, repeats=2))
    assert first.test.sum() == second.test.sum() == round(len(DATA.target) / 4)
    assert (first.test != second.test).any()


def test_holdout_by_time_trains_only_on_the_past():
    (split,) = splits(Holdout(by="time"))
    assert DATA.target.times[split.train].max() < DATA.target.times[split.test].min()
    assert split.test.mean() == pytest.approx(0.2, abs=0.04)
    with pytest.raises(TastebridgeError, match="time column"):
        splits(Holdout(by="time"), Dataset(ratings_of(MATRIX)))


def test_k_fold_tests_every_row_once():
    assert (sum(split.test for split in splits(KFold(folds=4))) == 1).all()


def test_given_n_leaves_each_test_user_that_many_ratings():
    found, users = splits(GivenN(given=[2, 8], folds=3)), DATA.target.users
    for split, given in zip(found, [2] * 3 + [8] * 3, strict=True):
        assert (np.bincount(users[split.train])[users[split.test]] == given).all()
    assert np.array_equal(found[0].test, found[3].test)
    tested = np.concatenate([np.unique(users[split.test]) for split in found[:3]])
    assert sorted(tested) == list(np.flatnonzero(DATA.target.counts("users") > 8))


@pytest.mark.parametrize("shared", ["users", "items"])
def test_cold_start_hides_every_target_rating_of_its_share(shared):
    data, _ = loaded(**cross_domain(shared=shared).spec())
    owners = data.target.rows_of(shared)
    for split in splits(ColdStart(fractions=0.3, repeats=2), data):
        assert len(set(owners[split.test])) == 30
        assert not set(owners[split.test]) & set(owners[split.train])
