from dataclasses import replace

import numpy as np
import pytest
from helpers import cross_domain, loaded

from tastebridge.core import Context, Fold, Split
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.stages.evaluation.split import SmallSplit
from tastebridge.plugins.evaluators.cold_start import ColdStart


@pytest.fixture(scope="module", params=["users", "items"])
def fold(request):
    data, _ = loaded(**cross_domain(30, 200, each=5, cold=3, shared=request.param).spec())
    return Fold(data, next(ColdStart(fractions=0.3).splits(data, Context())))


def triples(users, items, values):
    return set(zip(users.tolist(), items.tolist(), values.tolist(), strict=True))


def test_training_data_is_the_training_rows_renumbered(fold):
    whole, kept, training = fold.data.target, fold.split.train, fold.training.target
    renumbered = fold.model_rows("users")[whole.users[kept]], fold.model_rows("items")[whole.items[kept]]
    assert triples(*renumbered, whole.values[kept]) == triples(training.users, training.items, training.values)
    assert np.prod(training.shape) < np.prod(whole.shape)


def test_held_out_ratings_leave_no_trace(fold):
    target = fold.data.target
    changed = replace(target, values=np.where(fold.split.train, target.values, np.float32(99)))
    assert fingerprint(Fold(fold.data.with_target(changed), fold.split).training) == fingerprint(fold.training)


def test_history_counts_what_the_model_had(fold):
    seen = fold.data.target.users[fold.split.train].tolist()
    seen += fold.data.sources[0].users.tolist() if fold.data.shared == "users" else []
    assert fold.history_lengths().tolist() == [seen.count(user) for user in range(fold.data.target.user_count)]


def test_a_small_split_expands_to_the_same(fold):
    assert fingerprint(SmallSplit.of(fold.split).expanded()) == fingerprint(fold.split)


def test_a_row_cannot_be_learnt_and_tested():
    with pytest.raises(ValueError, match="both training and test"):
        Split(np.array([True, True]), np.array([False, True]))
