"""Metrics and ranks against plain versions of their definitions."""

import itertools
import math

import numpy as np
import pytest

from tastebridge.core import Choice, Config, Context, Dataset, Fold, Method, Ratings, Split
from tastebridge.core.workflows.tuning import evaluate
from tastebridge.plugins.evaluators.cold_start import ColdStart


def measured(scores, train, test, values=None, withheld=None, offered=None, **settings):
    """Measure a model that gives these scores. Rows are boolean matrices; each user and item must be in `train`."""

    class Given(Method):
        name = "given"

        def fit(self, data, context):
            assert data.target.shape == scores.shape

        def predict(self, users, items, context):
            return scores[users, items].astype(np.float32)

    users, items = np.nonzero(train | test | (False if withheld is None else withheld))
    values = np.full(scores.shape, 3.0) if values is None else values
    data = Dataset(Ratings.from_rows(users, items, scores.shape, values[users, items], declared_scale=(1, 5)))
    fold = Fold(data, Split(train[users, items], test[users, items], candidates=offered))
    return evaluate(Choice(Given, Config()), fold, ColdStart(**settings), Context(0, 1))


def random_case(seed, users=12, items=12):
    generator = np.random.default_rng(seed)
    role = generator.integers(5, size=(users, items))
    np.fill_diagonal(role, 0)
    scores, values = generator.uniform(0, 6, role.shape), generator.integers(1, 6, role.shape).astype(float)
    return scores, role == 0, role == 1, values, role == 2


def mean_by_name(rows):
    return {name: pytest.approx(np.mean([row[name] for row in rows if name in row])) for name in set().union(*rows)}


@pytest.mark.parametrize("candidates", ["all", "tested"])
@pytest.mark.parametrize("seed", range(4))
def test_full_lists_match_the_definitions(seed, candidates):
    scores, train, test, values, withheld = case = random_case(seed)
    k, rows = 3, []
    for user in range(len(scores)):
        offered = test[user] if candidates == "tested" else ~train[user] & ~withheld[user]
        ranked = sorted(np.flatnonzero(offered), key=lambda item: -scores[user, item])
        liked = {item for item in ranked if test[user, item] and values[user, item] >= 3}
        if not liked:
            continue
        hits = [place for place, item in enumerate(ranked[:k]) if item in liked]
        precision, recall = len(hits) / k, len(hits) / len(liked)
        ideal = sum(1 / math.log2(place + 2) for place in range(min(k, len(liked))))
        rows.append({"precision@3": precision, "recall@3": recall, "hit@3": bool(hits)})
        rows[-1]["f1@3"] = 2 * precision * recall / (precision + recall) if hits else 0
        rows[-1]["ndcg@3"] = sum(1 / math.log2(place + 2) for place in hits) / ideal
        if pairs := list(itertools.product(liked, set(ranked) - liked)):
            rows[-1]["auc"] = np.mean([scores[user, good] > scores[user, bad] for good, bad in pairs])
    found, expected = measured(*case, k=k, liked=3, candidates=candidates).overall(), mean_by_name(rows)
    assert {name: found[name] for name in expected} == expected


def test_errors_count_each_row_once_and_use_clipped_ratings():
    scores, _, test, values, _ = case = random_case(0)
    errors = (np.clip(scores, 1, 5) - values)[test]
    found = measured(*case, metrics=["rmse", "mae"]).overall()
    assert found == pytest.approx(
        {"rmse": np.sqrt(np.mean(errors**2)), "mae": np.abs(errors).mean(), "fallback": 0, "fallback_ratings": 0}
    )


def test_sampled_ranking_is_the_mean_over_every_possible_sample():
    scores, train, test, _, withheld = case = random_case(1)
    rows = []
    for user, item in zip(*np.nonzero(test), strict=True):
        pool = scores[user, ~(train | test | withheld)[user]]
        samples = itertools.combinations(pool, min(3, len(pool)))
        places = np.array([sum(rival > scores[user, item] for rival in sample) for sample in samples])
        rows.append({"hit@2": np.mean(places < 2), "ndcg@2": np.mean((places < 2) / np.log2(places + 2))})
    found = measured(*case, k=2, negatives=3).overall()
    assert {name: found[name] for name in rows[0]} == mean_by_name(rows)


def test_coverage_and_popularity_describe_the_lists():
    train = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 0, 1]], bool)
    test = np.array([[0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]], bool)
    found = measured(np.tile([4.0, 3, 2, 1], (3, 1)), train, test, k=1).overall()
    # The lists are item 2 (one rating, as item 3 has) and item 1 (two ratings, second to item 0).
    assert (found["coverage"], found["popularity"]) == (0.5, (1 / 4 + 2.5 / 4) / 2)


def test_ties_never_favour_the_right_answer():
    train, test = np.zeros((2, 3000, 101), bool)
    train[:, 100], train[0], test[1:, 0] = True, True, True
    found = measured(np.ones(train.shape), train, test).overall()
    assert found["hit@10"] == pytest.approx(0.1, abs=0.02)
    assert found["auc"] == pytest.approx(0.5, abs=0.02)


def test_an_empty_list_counts():
    train = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 1]], bool)
    test = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]], bool)
    found = measured(np.ones((3, 3)), train, test, offered=np.array([False, True, False])).overall()
    assert found["recall@10"] == 0.5


def test_too_few_negatives_are_all_used_once_and_reported(caplog):
    train = np.array([[1, 0, 0, 0, 0], [1, 1, 1, 1, 1]], bool)
    test = np.array([[0, 1, 1, 0, 0], [0, 0, 0, 0, 0]], bool)
    found = measured(np.tile([9.0, 1, 2, 3, 4], (2, 1)), train, test, negatives=99).overall()
    # Both test items are third, behind the two negatives and not behind each other.
    assert found["ndcg@10"] == pytest.approx(0.5)
    assert "99 negatives were asked for, but 2 test rows have as few as 2" in caplog.text


@pytest.mark.parametrize("rerank", [(), {"name": "diversity", "weight": 0}])
@pytest.mark.parametrize(("rates", "auc"), [(True, 1), (False, 0)])
def test_tested_items_are_ordered_by_predicted_rating_if_there_is_one(rates, auc, rerank):
    _, train, test, values, _ = random_case(0, 30, 30)

    class Contrary(Method):
        """Its ratings are right, and its lists are upside down."""

        name, predicts_ratings = "contrary", rates

        def fit(self, data, context):
            pass

        def predict(self, users, items, context):
            return values[users, items].astype(np.float32)

        def score(self, users, items, context):
            return -self.predict(users, items, context)

        def score_all(self, users, item_count, context):
            return -values[users].astype(np.float32)

    cells = np.nonzero(train | test)
    fold = Fold(Dataset(Ratings.from_rows(*cells, values.shape, values[cells])), Split(train[cells], test[cells]))
    evaluator = ColdStart(candidates="tested", liked=4, k=1, rerank=rerank)
    assert evaluate(Choice(Contrary, Config()), fold, evaluator, Context(0, 1)).overall()["auc"] == auc
