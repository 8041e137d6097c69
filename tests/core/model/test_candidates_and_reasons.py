"""Re-ranking a given list, and reasons as data."""

from dataclasses import replace

import pytest
from helpers import columns
from helpers.shop import genre_of, shop

from tastebridge import core
from tastebridge.core.model.filters import Filters

DATA = shop()


def rated(domain, user="u0"):
    rows = zip(*DATA[domain]["data"].values(), strict=True)
    return {item: rating for who, item, rating in rows if who == user}


@pytest.fixture(scope="module")
def model():
    return core.fit(**DATA)


def test_every_candidate_comes_back_once_with_its_status(model):
    given = ["zz", *(f"t{k}" for k in range(30)), "aa", "t3", "zz"]
    found, seen = model.recommend("u0", candidates=given), rated("target").keys() & set(given)
    assert seen and found["status"] == ["unseen"] * (30 - len(seen)) + ["seen"] * len(seen) + ["unknown"] * 2
    assert found["item"][: 30 - len(seen)] == model.recommend("u0", 99, allow=given)["item"]
    assert set(found["item"][-2 - len(seen) : -2]) == seen and found["item"][-2:] == ["zz", "aa"]
    assert found["rank"] == [*range(1, 33)] and found["score"][-1] is None and found["basis"][-1] == "fallback"
    mixed = model.recommend("u0", candidates=given, repeats=True)["score"][:30]
    assert mixed == sorted(mixed, reverse=True)
    for n in (4, 31):
        assert model.recommend("u0", n, candidates=given)["item"] == found["item"][:n]
    for rule in ({"diversity": 0.5}, {"by": "rating"}, {"explain": True}):
        assert sorted(model.recommend("u0", candidates=given, **rule)["item"]) == sorted(set(given))


def test_candidates_for_several_users_or_none_that_is_known(model):
    found = model.recommend(["u0", "nobody"], candidates=["x", "t1"])
    assert (found["user"], found["item"]) == (["u0", "u0", "nobody", "nobody"], ["t1", "x"] * 2)
    assert model.recommend(["u0", "u1"], candidates=["y", "x"])["item"] == ["y", "x"] * 2
    assert len(model.recommend([], candidates=["x"])) == 0


def test_filters_keep_candidates_out_even_unknown_ones(model):
    given, filtered = ["t1", "t2", "x", "y"], model.with_filters(Filters(deny=["t1", "x"]))
    assert filtered.recommend("u0", candidates=given)["item"] == ["t2", "y"]
    assert model.recommend("u0", candidates=given, deny=["t1", "x"])["item"] == ["t2", "y"]
    assert model.recommend("u0", candidates=given, allow=["t1", "x"])["item"] == ["t1", "x"]
    assert model.recommend("u0", candidates=given, where="genre=folk")["item"] == ["t1"]


def test_reasons_name_the_item_its_title_its_domain_and_what_the_user_did(model):
    lists, domains = model.recommend("u0", explain=True), set()
    for row in lists:
        assert row["because"] == "; ".join(reason["text"] for reason in row["reasons"]) != ""
        for reason in row["reasons"]:
            noun = {"target": "Album", "source": "Book"}[reason["domain"]]
            assert reason["rating"] == rated(reason["domain"])[reason["item"]]
            assert reason["title"] == f"{noun} {reason['item'][1:]}" and reason["text"].startswith(reason["title"])
            domains.add(reason["domain"])
    assert domains == {"target", "source"}


def test_reasons_give_the_names_of_domains_and_the_types_of_events():
    named = core.fit(DATA["target"] | {"name": "music"}, DATA["source"] | {"name": "books"}, method="graph")
    (reason,) = named.with_rated([("books", "s0", 5)]).recommend(n=1, explain=True)["reasons"][0]
    assert (reason["domain"], reason["text"]) == ("books", "Book 0 [books]")
    events = [(f"u{k}", f"i{(k + step) % 30}", kind) for k in range(60) for step in (0, 1) for kind in ("view", "buy")]
    model = core.fit(columns(events, ("user", "item", "event")), method="graph")
    reason = model.recommend("u0", 1, explain=True)["reasons"][0][0]
    assert sorted(reason["events"]) == ["buy", "view"] and reason["rating"] is None


def test_a_new_item_is_explained_by_the_liked_items_that_it_is_like(model):
    fans = [(f"u{user}", f"n{item}", 5) for item in (0, 1) for user in range(4 + item, 80, 4)]
    jazz, folk = model.with_history(columns(fans), side="items").recommend("u0", explain=True)
    assert (jazz["item"], folk["reasons"], len(jazz["reasons"])) == ("n0", [], 3)
    for reason in jazz["reasons"]:
        assert reason["item"] in rated("target") and genre_of(reason["item"]) == "jazz"
        assert reason["text"] == f"like Album {reason['item'][1:]}"


def test_a_method_that_cannot_explain_says_so(model, caplog):
    class Mute(core.Method):
        name = "mute"

        def fit(self, data, context):
            pass

        def predict(self, users, items, context):
            return items.astype("float32")

    (row,) = replace(model, predictor=replace(model.predictor, method=Mute())).recommend("u0", 1, explain=True)
    assert (row["because"], row["reasons"][0]["kind"]) == ("", "unexplained")
    assert "'mute' cannot explain" in row["reasons"][0]["text"] and "'mute' cannot explain" in caplog.text
