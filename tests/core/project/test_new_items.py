"""Items whose first events came after the fit."""

import numpy as np
import pytest
from helpers import cross_domain
from helpers.event_log import JAZZ_FANS, following, genre_of, items_of, liked, log_spec, run_on

from tastebridge import core
from tastebridge.core import Project
from tastebridge.core.stages.with_new_items import WithNewItems
from tastebridge.core.workflows.tuning import Wrapper
from tastebridge.plugins.rerankers import columns


def test_a_new_item_reaches_the_lists_of_those_who_are_like_its_users(project):
    project.add_events("shop", run_on("hit", JAZZ_FANS[:20]))
    model = project.load("shop")

    def mean_place(users):
        return np.mean([model.recommend(user, 84)["item"].index("hit") for user in users])

    assert mean_place(JAZZ_FANS[20:]) < 5 and mean_place(["u1", "u2", "u3", "u5"]) > mean_place(JAZZ_FANS[20:]) + 3
    assert "hit" not in model.recommend(JAZZ_FANS[0], 84)["item"]
    assert {*map(genre_of, model.similar("hit", 4)["item"])} == {0}
    assert model.recommend("u124", candidates=["hit"], explain=True)["status"] == ["unseen"]
    assert "hit" in model.vectors()["item"].to_pylist()
    assert model.recommend("u124", 84, allow=["hit"])["item"] == ["hit"]
    assert len(model.recommend("u124", diversity=0.5)) == 10


@pytest.mark.parametrize("method", ["auto", "mf"])
def test_a_new_items_rating_follows_its_ratings(method):
    project = Project()
    project.fit("m", cross_domain().spec(), method)
    stars = {"loved": 5, "hated": 1}
    project.add_events("m", [{"user": f"u{k}", "item": i, "rating": stars[i]} for k in range(30, 70) for i in stars])
    assert np.subtract(*project.load("m").predict_ids(["u90", "u90"], list(stars))["rating"]) > 0.8


def test_a_new_item_with_one_user_does_not_lead(project):
    project.add_events("shop", liked("u0", ["fluke"]))
    assert all("fluke" not in items_of(project, user, 3) for user in ("u4", "u8", "u1", "nobody"))


def test_a_deployments_filters_hold_for_new_items():
    project = Project()
    project.fit("shop", log_spec(), "popular", kind="deploy")
    core.set_filters(project, "shop", deny=["t0", "recalled"])
    project.add_events("shop", [*run_on("recalled", JAZZ_FANS), *run_on("hit", JAZZ_FANS)])
    assert {"hit", "recalled"} & set(items_of(project, "u1", 90)) == {"hit"}


def test_an_item_that_had_only_attributes_rises_with_its_first_events():
    table = {"item": [*(f"t{k}" for k in range(83)), "soon"], "genre": [*(f"g{k % 4}" for k in range(83)), "g0"]}
    project, spec = Project(), log_spec()
    project.fit("shop", {"target": spec["target"] | {"item_attributes": {"data": table}}})
    before = items_of(project, "u1", 90).index("soon")
    project.add_events("shop", [*run_on("soon", [f"u{k}" for k in range(5, 131, 4)]), *liked("u2", ["other"])])
    found = project.load("shop").recommend("u1", 90)
    assert found["item"].index("soon") < min(before, 5) and len(set(found["item"])) == len(found)
    assert "other" not in items_of(project, "u1", 90, where="genre=g0")


def test_new_items_answer_every_question_that_a_wrapper_passes_on():
    passed_on = {name for name in vars(Wrapper) if not name.startswith("_")}
    assert passed_on - set(vars(WithNewItems)) == {
        "ranking_factors",
        "fallback",
        "with_fresh_events",
        "score_new_items",
    }


def test_similar_items_among_new_ones_are_those_of_the_vectors():
    project = Project()
    project.fit("m", log_spec(), "mf")
    project.add_events("m", [*run_on("hit", JAZZ_FANS[:9]), *run_on("other", ["u1", "u5"]), *liked("Zoe", ["lone"])])
    model = project.load("m")
    table = model.vectors()
    names, vectors = table["item"].to_pylist(), np.array(table["vector"].to_pylist())
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    users = model.predictor.data.target.counts("items")[model.labels.items.rows(names)] + 1
    for item in ("hit", "t0"):
        wanted = dict(zip(names, directions @ directions[names.index(item)] * users / (users + 5), strict=True))
        found = model.similar(item, 99, deny=["t4"])
        assert {"other", "hit"} - {item} <= set(found["item"]) and {item, "t4"}.isdisjoint(found["item"])
        assert found["score"] == pytest.approx([wanted.get(name, 0) for name in found["item"]], abs=1e-4)
        assert model.similar(item, 3, deny=["t4"])["item"] == found["item"][:3]


def test_rules_hold_for_new_items_without_a_new_pass_over_the_catalogue(monkeypatch):
    table = {"item": [f"t{k}" for k in range(83)], "genre": [f"g{k % 4}" for k in range(83)]}
    project, passes, values_of = Project(), [], columns._values_of
    monkeypatch.setattr(columns, "_values_of", lambda *given: passes.append(1) or values_of(*given))
    project.fit("m", {"target": log_spec()["target"] | {"item_attributes": {"data": table}}}, "popular")
    add = following(project, "m")
    for count in range(1, 4):
        model, new = add(liked("Zoe", [f"new {count}"])), {f"new {k + 1}" for k in range(count)}
        assert set(model.recommend("nobody", 99, where="genre=")["item"]) == new
        assert new.isdisjoint(model.recommend("nobody", 99, where="genre=g2")["item"])
        assert len(model.recommend("nobody", 99, at_most="1:genre")) == 4 + count
    assert len(passes) == 1
