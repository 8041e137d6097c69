"""Similar items, audiences and vectors, on a shop whose genres are planted."""

import functools
from collections import Counter

import numpy as np
import pytest
from helpers import columns, cross_domain
from helpers.shop import genre_of, shop
from pyarrow import parquet

from tastebridge import core
from tastebridge.core.model.filters import Filters
from tastebridge.core.stages import audience

METHODS = {
    "auto": "auto",
    "factors": {"method": "emcdr", "latent_model": {"name": "bpr", "factors": 4}},
    "wrapped": {"method": "plain", "model": "graph", "without": "source"},
}


@functools.cache
def model_of(name="auto"):
    return core.fit(**shop(), method=METHODS.get(name, name))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prefix", ["t", "s"])
def test_similar_items_are_of_the_same_genre_within_and_across_domains(method, prefix):
    for item in (f"{prefix}{k}" for k in range(8)):
        found = model_of(method).similar(item)
        assert [*map(genre_of, found["item"])] == [genre_of(item)] * 10 and item not in found["item"]
        assert found["score"] == sorted(found["score"], reverse=True) and found["title"][0].startswith("Album")


@pytest.mark.parametrize("method", ["auto", "factors"])
def test_filters_and_rules_hold_for_similar_items(method):
    model = model_of(method)
    first, *others = model.similar("t0", 100)["item"]
    assert len(others) == 78
    assert model.similar("t0", deny=first)["item"] == others[:10]
    assert model.with_filters(Filters(deny=[first])).similar("t0")["item"] == others[:10]
    assert model.similar("t0", 3, where="genre=folk")["item"] == [i for i in others if genre_of(i) == "folk"][:3]
    assert len(model.similar("t0", at_most="1:genre")) == 4


def test_a_filter_reaches_past_the_items_that_are_usually_searched(monkeypatch):
    last = model_of().similar("t0", 100)["item"][-3:]
    monkeypatch.setattr("tastebridge.plugins.methods.graph.similarity._SEARCHED", 6)
    assert model_of().similar("t0", 3, allow=last)["item"] == last


def test_an_item_with_one_user_is_not_anyones_nearest():
    model = core.fit(**shop(more=[("x", "t0", 5.0), ("x", "t400", 5.0)]), method="graph")
    assert "t400" not in model.similar("t0")["item"]


def test_new_items_are_compared_with_each_other():
    fans = [(f"u{user}", f"n{item}", 5) for item in (0, 1, 4) for user in range(item, 60, 4)]
    assert model_of().with_history(columns(fans), side="items").similar("n0")["item"] == ["n4", "n1"]


def test_with_shared_items_any_domain_names_the_same_item():
    model = core.fit(**cross_domain(shared="items").spec(), method="graph")
    assert model.similar("u3", item_domain="source").columns == model.similar("u3").columns
    assert len(model.similar("u3")) == len(model.audience("u3")) == 10


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: model_of().similar("t999"), "no item 't999' in 'target'"),
        (lambda: model_of().similar("T1"), "differ only by case"),
        (lambda: model_of().similar("Album 1"), "the title of 't1'"),
        (lambda: model_of().similar("t1", item_domain="source"), "no item 't1' in 'source'"),
        (lambda: model_of().similar("t1", item_domain="moon"), "unknown domain"),
        (lambda: model_of().similar("t1", 0), "at least 1"),
        (lambda: model_of().similar("t1", explain=True), "unknown setting"),
        (lambda: model_of().audience("s1"), "no item 's1'"),
        (lambda: model_of().with_filters(Filters(deny=["t1"])).audience("t1"), "never recommend"),
        (lambda: model_of("popular").similar("t1"), "'popular' has no vectors"),
        (lambda: model_of("user-cf").vectors(), "'user-cf' has no vectors"),
        (lambda: model_of().vectors(output="vectors.csv"), "Parquet"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(core.TastebridgeError, match=message):
        ask()


@pytest.mark.parametrize("method", METHODS)
def test_an_audience_likes_the_genre_and_has_not_had_the_item(method):
    model, had = model_of(method), shop()["target"]["data"]
    owners = {user for user, item in zip(had["user"], had["item"], strict=True) if item == "t1"}
    found = model.audience("t1")
    assert {*map(genre_of, found["user"])} == {"folk"} and not owners & set(found["user"])
    assert found["score"] == sorted(found["score"], reverse=True)
    assert owners == set(model.audience("t1", 999, repeats=True)["user"]) - set(model.audience("t1", 999)["user"])


@pytest.mark.parametrize(("method", "is_shortlisted"), [("auto", True), ("factors", False), ("popular", False)])
def test_among_many_users_only_a_shortlist_is_scored_and_the_audience_holds(method, is_shortlisted, monkeypatch):
    model, scored, score = model_of(method), [], audience._leads_and_deviations
    exact, user_count = model.audience("t1", 3), len(model.labels.users)
    monkeypatch.setattr(audience, "SHORTLIST", user_count // 4)
    monkeypatch.setattr(audience, "_USERS_FOR_MEDIAN", user_count // 5)
    monkeypatch.setattr(audience, "_leads_and_deviations", lambda *given: scored.extend(given[1]) or score(*given))
    found = model.audience("t1", 3)
    assert (len(scored) < user_count / 2) == is_shortlisted
    assert found["user"] == exact["user"] and found["score"] == pytest.approx(exact["score"], rel=0.05)
    assert len(model.audience("t1", user_count, repeats=True)) == user_count


@pytest.mark.parametrize("method", ["auto", "bias", "cmf"])
def test_a_heavy_and_generous_user_does_not_top_every_audience(method):
    heavy = [("u1000", f"t{k}", 5.0) for k in range(20, 80)]
    model, items = core.fit(**shop(more=heavy), method=method), [f"t{k}" for k in range(20)]
    assert Counter(model.audience(item, 1)["user"][0] for item in items)["u1000"] <= 2


def test_audience_scores_ignore_what_a_method_adds_to_all_of_a_users_scores():
    model = model_of("factors")
    factors = model.predictor.method.factors
    users = factors.users.copy()
    users[:, -1] += np.arange(len(users)) % 7
    method = model.predictor.method.copy_with(factors=factors.with_vectors("users", users))
    shifted = core.Model(core.Predictor(method, model.predictor.data, model.predictor.biases), model.labels)
    assert shifted.audience("t1")["score"] == pytest.approx(model.audience("t1")["score"], abs=1e-4)


def test_a_factor_methods_vectors_give_its_lists():
    model = model_of("factors").with_filters(Filters(deny=["t4"]))
    model.vectors(output="items.parquet")
    items, users = parquet.read_table("items.parquet").to_pydict(), model.vectors("users").to_pydict()
    scores = np.array(items["vector"]) @ users["vector"][users["user"].index("u0")] + items["offset"]
    assert [items["item"][row] for row in np.argsort(-scores)[:10]] == model.recommend("u0", repeats=True)["item"]
    assert "t4" not in items["item"] and items["title"][0] == "Album 0"


def test_autos_users_and_items_share_a_space():
    items, users = model_of().vectors().to_pydict(), model_of().vectors("users").to_pydict()
    nearest = (np.array(users["vector"]) @ np.transpose(items["vector"])).argmax(axis=1)
    assert [genre_of(items["item"][row]) for row in nearest] == [*map(genre_of, users["user"])]


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        ({"vectors_of": lambda self, side: np.ones((3, 2))}, "vectors of items"),
        ({"similar_to": lambda self, *_: np.ones(3)}, "similar_to"),
    ],
)
def test_the_contract_checks_cover_the_new_members(members, fault):
    with pytest.raises(AssertionError, match=fault):
        core.check_component(type("Broken", (core.Project().catalog.find("method", "popular"),), members))


def test_an_item_of_which_nothing_was_learnt_has_no_audience():
    table = {"item": ["t0", "t1", "unmet"], "genre": ["jazz", "folk", "jazz"]}
    model = core.fit(shop()["target"]["data"], item_attributes=table, method="graph")
    with pytest.raises(core.TastebridgeError, match="learnt nothing of it"):
        model.audience("unmet")
