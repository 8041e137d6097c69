"""Goals, repeats, and histories with times, types and counts: what reaches the method, and what the lists say."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from helpers import write_csv
from helpers.methods import every_method, fit_if_accepted

from tastebridge import core
from tastebridge.core.serving.app import create_app
from tastebridge.core.serving.live import LiveModels

START, DAY = 1_700_000_000, 86_400
HEADER = ("user", "item", "event", "quantity", "timestamp")
ANN = [("i01", "view", 1), ("i02", "buy", 2), ("i03", "cart", 1), ("i02", "buy", 3), ("i10", "view", 1)]


class Follower(core.Method):
    """Scores the item after the user's last one 10, those after their others 1, and each of their own 2."""

    name = "follower"
    predicts_ratings = False

    def fit(self, data, context):
        events = data.target.events
        self.table = np.zeros((events.user_count, events.item_count + 1), np.float32)
        self.table[events.users, events.items + 1] += 1
        self.table[events.users, events.items] += 2
        for user in np.flatnonzero(events.counts("users")) if events.times is not None else ():
            own = slice(*events.starts[user : user + 2])
            self.table[user, events.items[own][events.times[own].argmax()] + 1] += 9

    def fold_in(self, history, side, context):
        folded = self.copy_with()
        folded.fit(history, context)
        return folded

    def predict(self, users, items, context):
        return self.table[users, items]

    def item_notes(self, items):
        return ["rising this week" if item == 11 else "" for item in items]


def shop(start=START, step=DAY):
    rows = [("ann", *row) for row in ANN] + [("bob", f"i{item:02}", "buy", 1) for item in range(95)]
    return [(*row, start + step * place) for place, row in enumerate(rows)]


def fitted(rows=None, header=HEADER, goal="BUY"):
    return core.fit(write_csv("shop.csv", rows or shop(), header), goal=goal, method=Follower())


def events_seen(model, history, user=None):
    """The (item, type, count, time) rows that the method is handed, by time."""
    events = model.plan(core.Query(user, history=history), core.Context()).predictor.data.target.events
    items, types = np.take(model.labels.items.names, events.items), np.take(events.type_names, events.types)
    return sorted(zip(items, types, events.quantities, events.times, strict=True), key=lambda row: row[3])


def test_only_the_goal_keeps_an_item_out_of_a_list():
    listed = set(fitted().recommend("ann", 99)["item"])
    assert {"i01", "i03"} <= listed and "i02" not in listed
    assert set(fitted(goal=["buy", "Cart"]).recommend("ann", 99)["item"]) == listed - {"i03"}
    assert set(fitted(goal=()).recommend("ann", 99)["item"]) == listed - {"i01", "i03", "i10"}
    assert set(fitted().recommend("ann", 99, repeats=True)["item"]) == listed | {"i02"}


def test_a_goal_that_cannot_be_met_is_named():
    with pytest.raises(core.TastebridgeError, match=r"'purchase' never occurs .* buy, cart, view"):
        fitted(goal="purchase")
    with pytest.raises(core.TastebridgeError, match="needs event types"):
        fitted([row[:2] for row in shop()], HEADER[:2])


def test_a_history_without_times_is_in_the_order_given_and_ends_now():
    now = START + 99 * DAY
    history = [{"item": "i30", "event": "VIEW"}, (None, "i20", None), (None, "i25", None, None, "cart", 4)]
    assert events_seen(fitted(), history) == [
        ("i30", "view", 1, now - 2),
        ("i20", "buy", 1, now - 1),
        ("i25", "cart", 4, now),
    ]


def test_dates_are_kept_by_a_clock_and_give_only_their_order_otherwise():
    history = [
        {"item": "i30", "time": "2023-11-20T01:00:00+01:00"},
        {"item": "i40"},
        {"item": "i20", "time": date(2023, 11, 19)},
    ]
    on_clock, in_order = events_seen(fitted(), history), events_seen(fitted(shop(1, 1)), history)
    assert [row[0] for row in on_clock] == [row[0] for row in in_order] == ["i20", "i30", "i40"]
    assert [row[3] for row in on_clock] == [1_700_352_000, 1_700_438_400, START + 99 * DAY]
    assert [row[3] for row in in_order] == [98, 99, 100]


@pytest.mark.parametrize("times", [(START, DAY), (1, 1), (5, 0)])
def test_fresh_events_follow_even_the_latest_stored_one(times):
    seen = events_seen(fitted(shop(*times)), [{"item": "i50"}, {"item": "i07", "event": "view"}], "bob")
    assert len(seen) == 97 and [row[:2] for row in seen[-2:]] == [("i50", "buy"), ("i07", "view")]
    assert seen[-3][3] < seen[-2][3] < seen[-1][3]


def test_a_known_user_keeps_their_stored_events():
    model = fitted()
    stored = [row[1:] for row in shop()[:5]]
    assert events_seen(model, [{"item": "i40", "time": START + 50 * DAY}], "ann") == [
        *stored,
        ("i40", "buy", 1, START + 50 * DAY),
    ]
    assert events_seen(model, [{"item": "not in the model"}], "ann") == stored
    assert model.recommend("ann", 1, history=[{"item": "i40"}])["item"] == ["i41"]
    assert model.recommend("a stranger", 1, history=[{"item": "i40"}])["item"] == ["i41"]


def test_a_history_of_several_users_goes_to_its_owners():
    model, file = fitted(), write_csv("new.csv", [("ann", "i40"), ("cy", "i60"), ("di", "i70")], HEADER[:2])
    lists = model.recommend(["cy", "ann"], 1, history=file)
    assert (lists["user"], lists["item"]) == (["cy", "ann"], ["i61", "i41"])
    with pytest.raises(core.TastebridgeError, match="no row of the users"):
        model.recommend("bob", history=file)
    with pytest.raises(core.TastebridgeError, match="only one"):
        model.recommend(["ann", "bob"], history=[{"item": "i40"}])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"event": "like"}, "unknown event type 'like'; the target has buy, cart, view"),
        ({"time": "yesterday"}, "'yesterday' is no time"),
        ({"time": float("inf")}, "is no time"),
        ({"count": -1}, "is no count"),
        ({"when": 3}, "each row of the history"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(core.TastebridgeError, match=message):
        fitted().with_rated([{"item": "i01"} | row])


def test_a_history_of_views_alone_suits_a_model_of_ratings():
    rows = [
        (f"u{user}", f"i{item}", "rate", 1 + (user + item) % 5) for user in range(9) for item in range(user % 3, 9, 2)
    ]
    file = write_csv("rated.csv", [*rows, ("u0", "i1", "view", "")], ("user", "item", "event", "rating"))
    model = core.fit(file, method="mf", goal="rate")
    assert len(model.recommend(history=[{"item": "i1", "event": "view"}], explain=True)) == 9
    assert len(model.recommend(history=[{"item": "i1"}], explain=True)) == 8


def test_reasons_tell_of_order_own_events_and_notes():
    lists = fitted().recommend("ann", 99, repeats=True, explain=True)
    because = dict(zip(lists["item"], lists["because"], strict=True))
    assert because["i11"] == "after i10; rising this week"
    assert because["i10"] == "you viewed it"
    assert because["i03"] == "in your cart; after i02"
    assert because["i02"] == "you had it before; i01"


def test_an_old_event_in_a_long_history_does_not_seem_recent():
    history = [{"item": f"i{item:02}"} for item in range(90, 0, -2)]
    lists = fitted().recommend(n=99, history=history, explain=True)
    because = dict(zip(lists["item"], lists["because"], strict=True))
    assert (because["i03"], because["i91"], because["i69"]) == ("after i02", "i90", "i68")


def test_only_the_latest_items_of_a_very_long_history_are_reasons(monkeypatch):
    monkeypatch.setattr("tastebridge.core.model.reasons.MOST_JUDGED", 40)
    history = [{"item": f"i{item:02}"} for item in range(90, 0, -2)]
    lists = fitted().recommend(n=99, history=history, explain=True)
    because = dict(zip(lists["item"], lists["because"], strict=True))
    assert (because["i03"], because["i81"]) == ("after i02", "i80") and "i82" not in because["i83"]


def test_without_times_or_types_reasons_are_titles():
    model = fitted([row[:2] for row in shop()], HEADER[:2], goal=())
    assert model.recommend("ann", 1, explain=True)["because"] == ["i03"]


def test_the_command_line_and_http_agree_with_python(cli):
    cli("fit", "shop", "--target", write_csv("shop.csv", shop(), HEADER), "--goal", "Buy", "--method", "graph")
    fresh = [
        {"item": "i40", "event": "cart", "count": 2, "time": "2024-03-01"},
        {"item": "i03", "event": "buy", "count": 1, "time": "2024-03-02"},
    ]
    write_csv("fresh.csv", [row.values() for row in fresh], tuple(fresh[0]))
    Path("candidates.txt").write_text("i02\ni03\ni40\n")
    (models := LiveModels(core.Project(), ["shop"])).start()
    client = TestClient(create_app(models, None, 2), base_url="http://127.0.0.1:8000")
    for repeats in (False, True):
        asked = {"history": fresh, "repeats": repeats, "candidates": ["i02", "i03", "i40"], "explain": True}
        expected = list(core.Project().load("shop").ask(core.Query("ann", **asked)))
        assert {row["item"]: row["status"] for row in expected} == {"i02": "seen", "i03": "seen", "i40": "unseen"}
        options = ["--history", "fresh.csv", "--candidates", "candidates.txt", "--explain", *["--repeats"] * repeats]
        assert cli.rows("recommend", "shop", "--user", "ann", *options) == expected
        served = client.post("/deployments/shop/recommendations", content=json.dumps(asked | {"user": "ann"})).json()
        assert [{"user": "ann", "rank": rank} | row for rank, row in enumerate(served["items"], 1)] == expected
    lengths = [
        len(client.get(f"/deployments/shop/recommendations?user=bob&repeats={flag}").json()["items"]) for flag in (0, 1)
    ]
    assert lengths == [0, 10]


@pytest.mark.parametrize("evaluator", ["later", "next"])
def test_evaluation_with_repeats_tests_the_items_that_users_come_back_to(cli, evaluator):
    rows = [(f"u{user}", "milk" if day else f"i{user}", START + day * DAY) for user in range(9) for day in range(20)]
    write_csv("log.csv", rows, ("user", "item", "timestamp"))
    data = core.fit("log.csv", method="popular").predictor.data
    project = core.Project()
    judge = project.catalog.find("evaluator", evaluator)(repeat_items=True, k=1, metrics="hit")
    (split,) = judge.splits(data, core.Context())
    fold = core.Fold(data, split)
    predictor = core.Predictor.fit(project.method("popular"), fold.training, core.Context())
    assert len(fold.training.target.events) < len(rows)
    assert judge.measure(predictor, fold, core.Context()).overall()["hit@1"] == 1


@every_method
@pytest.mark.parametrize("shared", ["users", "items"])
def test_every_method_explains_a_known_users_fresh_events(method, shared):
    def log(seed):
        draws = np.random.default_rng(seed).integers([40, 30, 6], size=(900, 3)).tolist()
        rows = [
            (f"u{user}", f"i{item}", "buy" if stars else "view", stars or "", START + 3600 * place)
            for place, (user, item, stars) in enumerate(draws)
        ]
        return write_csv(f"log{seed}.csv", rows, ("user", "item", "event", "rating", "timestamp"))

    model = fit_if_accepted(method, {"target": log(0), "source": log(1), "shared": shared, "goal": "buy"})
    if type(model.predictor.method).fold_in is core.Method.fold_in:
        pytest.skip("it takes no history")
    first, second = model.recommend("u1", 2)["item"]
    fresh = [{"item": first, "event": "buy", "domain": "target"}, {"item": second, "event": "view", "domain": "target"}]
    listed = model.recommend("u1", 30, history=fresh, explain=True)["item"]
    assert set(listed) == set(model.recommend("u1", 30)["item"]) - {first}
    assert len(model.recommend(n=30, history=fresh[1:], explain=True)) == 30
