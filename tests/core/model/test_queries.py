"""Queries, and re-rankers wherever lists are made."""

from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from helpers import cross_domain
from helpers.pages import blocks

from tastebridge import core
from tastebridge.core.serving.app import create_app
from tastebridge.core.serving.live import LiveModels

USER = "u50"


class Reverse(core.Reranker):
    name = "reverse"

    def candidate_count(self, n):
        return 2 * n

    def rerank(self, candidates, context):
        return candidates.items[::-1]


class Smuggler(Reverse):
    def rerank(self, candidates, context):
        return np.setdiff1d(np.arange(candidates.data.target.item_count), candidates.items)


class Stutterer(Reverse):
    def rerank(self, candidates, context):
        return candidates.items.repeat(2)


@pytest.fixture(scope="module")
def model():
    return core.fit(**cross_domain().spec(), method="cmf")


def test_candidates_are_ranked_as_allowed_items_are(model):
    users, items = [USER, "u0", "nobody"], ["t3", "t9", "t20", "t31", "gone"]
    found = model.ask(core.Query(users, 3, candidates=items, deny="t9"))
    unseen = [row for row in found if row.pop("status") == "unseen"]
    assert unseen == list(model.recommend(users, 3, allow=items, deny="t9"))
    assert len(model.recommend(USER, candidates=[])) == 0


def test_only_the_target_can_be_asked_for(model):
    assert model.recommend(USER, domain="Target").columns == model.recommend(USER).columns
    for domain, message in (("source", "only in its target"), ("moon", "unknown domain")):
        with pytest.raises(core.TastebridgeError, match=message):
            model.recommend(USER, domain=domain)


def test_a_fresh_rating_replaces_a_stored_one(model):
    stored = [
        (name, ids.names[item], rating)
        for name, ratings, ids in zip(
            ("target", "source"), model.predictor.data.domains, (model.labels.items, *model.labels.sources), strict=True
        )
        for user, item, rating in zip(ratings.users, ratings.items, ratings.values, strict=True)
        if model.labels.users.names[user] == USER
    ]
    changed = (*stored[0][:2], 1 if stored[0][2] > 3 else 5)
    merged, whole = model.recommend(USER, history=[changed]), model.with_rated([changed, *stored[1:]]).recommend()
    assert merged["score"] == whole["score"] != model.with_rated(stored).recommend()["score"]
    assert set(merged["user"]) == {USER}


@pytest.mark.parametrize("user", [USER, "nobody"])
def test_rerankers_get_the_candidates_that_they_ask_for_in_turn(model, user):
    best = model.recommend(user, 12)
    once, twice = (model.recommend(user, 3, rerank=[Reverse()] * times) for times in (1, 2))
    assert (once["item"], once["score"], once["rank"]) == (best["item"][5:2:-1], best["score"][5:2:-1], [1, 2, 3])
    assert twice["item"] == best["item"][6:9]


@pytest.mark.parametrize(("broken", "fault"), [(Smuggler, "no candidate"), (Stutterer, "twice")])
def test_a_reranker_cannot_add_items(model, broken, fault):
    with pytest.raises(core.TastebridgeError, match=fault):
        model.recommend(USER, rerank=broken())
    with pytest.raises(AssertionError, match=fault):
        core.check_component(broken)


def test_evaluation_measures_the_reranked_lists(model):
    data, project = model.predictor.data, core.Project()
    judge = project.catalog.find("evaluator", "holdout")(rerank=Reverse(), k=3)
    fold = core.Fold(data, next(iter(judge.splits(data, core.Context()))))
    predictor = core.Predictor.fit(project.method("cmf"), fold.training, core.Context())
    assert predictor.data.target.shape == data.target.shape
    served, measures = core.Model(predictor, model.labels), judge.measure(predictor, fold, core.Context())
    hits = []
    for user in measures.users:
        listed = served.recommend(model.labels.users.names[user], 3, rerank=Reverse())["item"]
        hits.append(np.isin(model.labels.items.rows(listed), fold.test.items[fold.test.users == user]).mean())
    assert any(hits) and measures.per_user["precision@3"].values == pytest.approx(hits)


def test_a_deployments_reranker_acts_everywhere(cli):
    Path("rare.py").write_text(next(block for block in blocks("hooks.md", "python") if "RareFirst" in block))
    Path("registry.yaml").write_text(
        "plugins: {files: rare.py}\ndatasets: {shop: {source: 'demo:books', target: 'demo:music'}}\n"
        "deployments: {plain: {dataset: shop, model: cmf},"
        " rare: {dataset: shop, model: cmf, rerank: rare-first, gate: true}}"
    )
    cli("deploy", "plain"), cli("deploy", "rare")
    (models := LiveModels(core.Project())).start()
    client = TestClient(create_app(models, None, 2), base_url="http://127.0.0.1:8000")
    Path("history.csv").write_text("item,rating\nIron Engine (sci-fi),5\n")
    for who in (["--history", "history.csv"], ["--user", "Ada Abe"]):
        expected = cli.rows("recommend", "plain", *who, "--rerank", "{name: rare-first}")
        assert cli.rows("recommend", "rare", *who) == expected != cli.rows("recommend", "plain", *who)
    served = client.get("/deployments/rare/recommendations?user=Ada+Abe").json()["items"]
    assert [row["item"] for row in served] == [row["item"] for row in expected]
    shared = ["recommend", "rare", "--user", "Ada Abe", "--history", "history.csv"]
    assert cli.rows(*shared, "--workers", 2) == cli.rows(*shared)
    assert "unknown reranker 'rar'" in cli.error(*shared, "--rerank", "rar")


def test_no_public_object_prints_its_data(model):
    predictor, newcomer = model.predictor, model.with_rated([(None, "s1", 5)])
    assert repr(model) == "<Model: cmf, 120 users, 40 items>"
    query = core.Query(history=[(None, "s1", 5)] * 99)
    for thing in (
        predictor,
        predictor.data,
        predictor.method.ranking_factors(),
        model.labels,
        newcomer.predictor,
        query,
    ):
        assert len(repr(thing)) < 300 and "\n" not in repr(thing)
