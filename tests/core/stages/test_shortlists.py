"""Methods that score only some candidates: their lists, their evaluation and their contract."""

import numpy as np
import pytest

from tastebridge.core import Choice, Config, Context, Dataset, Fold, Method, Predictor, Ratings, Split, check_component
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.stages.pipeline import RowQuery, make_lists
from tastebridge.core.workflows.tuning import evaluate
from tastebridge.plugins.evaluators.cold_start import ColdStart

TOP_K = ["precision", "recall", "f1", "ndcg", "hit"]


class Everything(Method):
    name = "everything"
    per_user = ("table",)
    predicts_ratings = False

    def fit(self, data, context):
        self.table = np.random.default_rng(0).random(data.target.shape, np.float32)

    def predict(self, users, items, context):
        return self.table[users, items]


class Complete(Everything):
    """Shortlists every item, last first."""

    name = "complete"

    def kept(self, items):
        return items >= 0

    def shortlist(self, users, n, allowed, repeats, context):
        items = np.arange(len(allowed))[::-1]
        items = items[self.kept(items)]
        rows, columns = np.arange(len(users)).repeat(len(items)), np.tile(items, len(users))
        return SparseMatrix.of_entries(rows, columns, self.table[users[rows], columns], (len(users), len(allowed)))


class EvenOnly(Complete):
    def kept(self, items):
        return items % 2 == 0


class NeverScoresAll(Complete):
    def score_all(self, users, item_count, context):
        raise AssertionError("every item was scored")


def fold_of(users=300, items=20):
    """Role 0 is training, 1 is test, and 2 is neither."""
    role = np.random.default_rng(1).integers(6, size=(users, items))
    role[np.arange(users), np.arange(users) % items] = 0
    cells = np.nonzero(role < 3)
    return Fold(Dataset(Ratings.from_rows(*cells, role.shape)), Split(role[cells] == 0, role[cells] == 1)), role


def figures(method, **settings):
    return evaluate(Choice(method, Config()), fold_of()[0], ColdStart(**settings), Context(0, 2)).overall()


@pytest.mark.parametrize("repeats", [False, True])
def test_lists_are_the_best_allowed_candidates(repeats):
    fold, role = fold_of()
    predictor = Predictor.fit(Choice(EvenOnly, Config()), fold.training, Context())
    predictor.method.table[:] = predictor.method.table.round(1)
    allowed, users = np.arange(20) != 4, np.arange(-1, 300)
    lists = make_lists(predictor, RowQuery(users, 8, allowed, repeats), Context(0, 2)).items
    for user, found in enumerate(lists[1:]):
        left = [item for item in range(0, 20, 2) if item != 4 and (repeats or role[user, item] != 0)]
        best = sorted(left, key=lambda item: -predictor.method.table[user, item])[:8]
        assert found.tolist() == best + [-1] * (8 - len(best))
    assert (lists[0] >= 0).all()


@pytest.mark.parametrize("settings", [{}, {"negatives": 4}, {"candidates": "tested"}, {"k": [3, 50]}])
def test_a_complete_shortlist_measures_as_scoring_everything(settings):
    assert figures(Complete, **settings) == pytest.approx(figures(Everything, **settings), nan_ok=True)


def test_top_k_metrics_never_score_every_item():
    assert figures(NeverScoresAll, metrics=TOP_K) == pytest.approx(figures(Everything, metrics=TOP_K))


@pytest.mark.parametrize("metrics", [["recall"], ["recall", "auc"]])
def test_an_item_outside_the_shortlist_is_a_miss(metrics):
    tested = fold_of()[1] == 1
    tested = tested[tested.any(axis=1)]
    expected = np.mean(tested[:, ::2].sum(axis=1) / tested.sum(axis=1))
    assert figures(EvenOnly, metrics=metrics, k=20)["recall@20"] == pytest.approx(expected)


def test_the_contract_checks_shortlists():
    class Rescaled(Complete):
        def shortlist(self, *asked):
            found = super().shortlist(*asked)
            return found.with_values(found.values * 2)

    check_component(Complete)
    with pytest.raises(AssertionError, match="shortlist and score disagree"):
        check_component(Rescaled)
    with pytest.raises(AssertionError, match="too few allowed items"):
        check_component(EvenOnly)
