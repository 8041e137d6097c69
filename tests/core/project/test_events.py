"""Stored events change the answers at once."""

import gc
import inspect
import weakref
from pathlib import Path

import numpy as np
import pytest
from helpers import CRITERIA, columns, cross_domain, multi_criteria, several_domains
from helpers.event_log import (
    END,
    JAZZ,
    JAZZ_FANS,
    following,
    genre_of,
    items_of,
    liked,
    log_rows,
    log_spec,
    run_on,
)
from helpers.methods import every_method, refusal, settings_of, with_criteria

from tastebridge import core
from tastebridge.core import Project, TastebridgeError
from tastebridge.core.project.stored_model import OpenVersion
from tastebridge.core.stages.refreshed import Refreshed


def test_an_outdated_model_is_freed_without_the_garbage_collector(project):
    opened = OpenVersion(project.store, project.catalog, "shop")

    def refreshed(item):
        project.add_events("shop", [{"user": "u1", "item": item}])
        opened.catch_up(project.store.events.marks())
        opened.model.recommend(["u1", "u2"])
        return weakref.ref(opened.model.predictor)

    refreshed("t0")  # Loading kernels leaves tracebacks, which hold what was in use.
    gc.disable()
    try:
        outdated, current = refreshed("t1"), refreshed("t2")
        assert outdated() is None and current() is not None
    finally:
        gc.enable()


def test_a_known_user_keeps_what_they_had_and_gains_what_is_fresh(project):
    had = {row[1] for row in log_rows() if row[0] == "u1"}
    first = items_of(project, "u1", 3)
    project.add_events("shop", liked("u1", first))
    assert set(items_of(project, "u1", 83)) == {f"t{k}" for k in range(83)} - had - set(first)


def test_stored_events_give_the_list_of_the_same_events_as_a_history():
    project = Project()
    project.fit("shop", log_spec(), "mf")
    events = liked("u1", ["t0", "t4"])
    history = [{key: row[key] for key in ("item", "rating", "time")} for row in events]
    wanted = project.load("shop").recommend("u1", history=history)
    project.add_events("shop", events)
    assert project.load("shop").recommend("u1") == wanted


def test_a_history_under_a_known_id_adds_to_that_users_events(project):
    project.add_events("shop", liked("u1", ["t5"]))
    model, rows = project.load("shop"), {"user": ["u1", "Zoe"], "item": ["t0", "t0"], "rating": [5, 5]}
    wanted = model.recommend("u1", 83, history=rows)["item"]
    assert len(wanted) <= 70 and {"t0", "t5"}.isdisjoint(wanted)
    assert model.with_history(rows).recommend("u1", 83)["item"] == wanted
    assert model.recommend(n=83, history=rows)["item"][82:] == wanted


def test_a_new_user_gets_a_personal_list_and_is_among_everyone(project):
    project.add_events("shop", liked("Zoe", JAZZ[:4]))
    model = project.load("shop")
    found = model.recommend("Zoe", 5, explain=True)
    assert {*map(genre_of, found["item"])} == {0} and set(found["basis"]) == {"warm"}
    assert all("t" in because for because in found["because"])
    assert model.recommend(n=1)["user"][-1] == "Zoe"
    assert "Zoe" in model.audience(JAZZ[5], 30)["user"] and "Zoe" not in model.audience(JAZZ[0], 200)["user"]


def test_a_batch_of_fresh_fitted_and_unknown_users_has_the_lists_of_each_alone(project):
    project.add_events("shop", [*liked("u1", ["t0"]), *liked("Zoe", JAZZ[:3]), *run_on("hit", JAZZ_FANS)])
    model, users = project.load("shop"), ["u2", "u1", "nobody", "Zoe", "u3", "u1"]
    alone = core.Table.joined(model.recommend(user, 4, explain=True) for user in users)
    assert model.recommend(users, 4, explain=True) == alone
    assert model.predict_ids(alone["user"], alone["item"])["score"] == pytest.approx(alone["score"], abs=1e-4)


def test_workers_give_the_same_lists(project, cli):
    project.add_events("shop", [*liked("Zoe", JAZZ[:3]), *run_on("hit", JAZZ_FANS)])
    assert cli.rows("recommend", "shop", "--all", "--workers", 2) == cli.rows("recommend", "shop", "--all")


def test_a_run_on_an_item_lifts_it_for_those_who_have_sent_nothing(project):
    def place(user):
        return items_of(project, user, 83).index("t80")

    user = next(user for user in JAZZ_FANS if "t80" in items_of(project, user, 83))
    before = place(user), place("nobody")
    project.add_events("shop", run_on("t80", [f"new {k}" for k in range(60)]))
    assert place("nobody") == 0 < before[1] and place(user) < before[0]


def test_one_user_cannot_make_a_trend(project):
    before = items_of(project, "nobody", 3)
    for batch in range(5):
        project.add_events("shop", liked("bot", ["t80"] * 40, END + 100 * batch))
    assert items_of(project, "nobody", 3) == before


@pytest.mark.parametrize("time", [None, 4_000_000_000])
def test_one_event_years_ahead_leaves_the_trends_as_they_are(project, time):
    before = items_of(project, "u1")
    project.add_events("shop", [{"user": "Zoe", "item": "t80", "time": time}])
    assert len(set(items_of(project, "u1")) - set(before)) <= 1


@every_method
@pytest.mark.parametrize("shared", ["users", "items"])
def test_every_method_answers_with_fresh_users_and_items(method, shared):
    planted = cross_domain(shared=shared)
    spec, (user, item, _) = planted.spec() | {"target": columns(with_criteria(planted.target))}, planted.target[0]
    if reason := refusal(method, core.data.loading.load_dataset(core.data.spec.DatasetSpec(**spec))[0]):
        pytest.skip(reason)
    project = Project()
    best = project.fit("m", spec, settings_of(method)).recommend(user, 1)["item"][0]
    rows = [(user, best), ("Zoe", item), ("Zoe", "hit"), ("Yan", "hit"), (planted.target[-1][0], "hit")]
    project.add_events("m", [{"user": who, "item": what, "rating": 5} for who, what in rows], domain="target")
    found = project.load("m").recommend([user, "Zoe", "Yan", "nobody"], 500, explain=True)
    pairs = set(zip(found["user"], found["item"], strict=True))
    assert pairs.isdisjoint([*rows, (user, item)]) and {(user, "hit"), ("nobody", "hit"), ("Zoe", best)} <= pairs
    assert None not in found["score"]


@every_method
@pytest.mark.parametrize("history", [[], [{"item": "nothing known"}]])
def test_a_history_that_says_nothing_gets_the_fallback(method, history):
    planted = cross_domain()
    spec = planted.spec() | {"target": columns(with_criteria(planted.target))}
    if reason := refusal(method, core.data.loading.load_dataset(core.data.spec.DatasetSpec(**spec))[0]):
        pytest.skip(reason)
    model = core.fit(**spec, **settings_of(method))
    found, fallback = model.recommend(history=history), model.recommend("nobody")
    assert (found["item"], found["basis"]) == (fallback["item"], ["fallback"] * 10)


class NoFoldIn(core.Method):
    name = "no-fold-in"

    def fit(self, data, context):
        pass

    def predict(self, users, items, context):
        return (1 + (users + items) % 83 / 83).astype(np.float32)


def test_a_method_without_fold_in_still_leaves_out_what_was_had():
    Path("plugin.py").write_text(
        f"import numpy as np\nfrom tastebridge import core\n{inspect.getsource(NoFoldIn)}\n"
        "@core.hookimpl\ndef tastebridge_methods():\n    return [NoFoldIn]\n"
    )
    Path("registry.yaml").write_text("plugins: {files: [plugin.py]}")
    project = Project()
    before = project.fit("shop", log_spec(), "no-fold-in").recommend("u7", 6)["item"]
    popular = items_of(project, "nobody", 6)
    project.add_events("shop", [*liked("u7", before[:1]), *liked("Zoe", popular[:1])])
    assert items_of(project, "u7", 5) == before[1:]
    assert popular[0] not in items_of(project, "Zoe") and popular[1] in items_of(project, "Zoe")


def test_a_fresh_rating_keeps_the_weights_that_were_learnt():
    rows, _ = multi_criteria()
    project = Project()
    before = project.fit("m", {"target": columns(rows)}).weights("u3")
    project.add_events("m", [{"user": "u3", "item": "h0", "rating": 3, "criteria": dict.fromkeys(CRITERIA, 3)}])
    model = project.load("m")
    for name in CRITERIA:
        assert model.weights(["u4", "u3"])[name][1] == pytest.approx(before[name][0], abs=0.05)
    assert model.weights(["u3", "u4"], intervals=True)["user"] == ["u3"] * 3 + ["u4"] * 3
    project.add_events("m", run_on("new hotel", ["u1", "u2"]))
    assert "new hotel" in project.load("m").recommend(n=40, prefer={CRITERIA[0]: 1}, explain=True)["item"]
    assert "new hotel" not in project.load("m").item_criteria()["item"]


def test_a_book_changes_the_music_list():
    planted, project = cross_domain(), Project()
    wanted = project.fit("m", planted.spec(), "emcdr")
    books = [row for row in planted.source if row[0] == "u0"]
    project.add_events("m", [{"user": "Zoe", "item": item, "rating": rating} for _, item, rating in books])
    found = project.load("m").recommend("Zoe")
    assert set(found["basis"]) == {"cold"}
    assert found["item"] == wanted.recommend(history=[(None, *row[1:]) for row in books])["item"]


def test_each_target_takes_its_own_events():
    project, domains = Project(), several_domains()
    project.fit("m", {"data": {name: columns(rows) for name, rows in domains.items()}}, "popular")
    with pytest.raises(TastebridgeError, match="give the domain"):
        project.add_events("m", [{"user": "u1", "item": "3"}])
    with pytest.raises(TastebridgeError, match="cannot tell the domain of the event on 'hit'"):
        project.add_events("m", [{"user": "u1", "item": "hit"}])
    project.add_events("m", [{"user": "u1", "item": "hit"}], domain="FILMS")
    project.add_events("m", [{"user": "u2", "item": "hit"}])
    assert ["hit" in items_of(project, "u3", 99, "m", domain=name) for name in domains] == [False, True, False]
    assert project.event_summary("m")["events"] == [2]


def test_a_repeat_is_known_after_any_number_of_other_events():
    project = Project()
    before = project.fit("m", log_spec(), "popular").predict_ids(["u1"], ["t80"])["score"][0]
    add = following(project, "m")
    for _ in range(5):
        model = add(liked("bot", ["t80", *["t1"] * 300]))
    assert model.predict_ids(["u1"], ["t80"])["score"] == [before + 1]
    assert model.recommend("nobody", 83)["score"] == pytest.approx(project.load("m").recommend("nobody", 83)["score"])


def test_audiences_fold_the_users_with_fresh_events_in_once_and_again_after_more(project, monkeypatch):
    add, folds, with_users = following(project, "shop"), [], Refreshed.with_users
    monkeypatch.setattr(Refreshed, "with_users", lambda *given: folds.append(1) or with_users(*given))
    model = add(liked("Zoe", JAZZ[:5]))
    assert all("Zoe" in model.audience(item, 200)["user"] for item in JAZZ[5:8]) and len(folds) == 1
    assert "Zoe" not in add(liked("Zoe", JAZZ[5:6])).audience(JAZZ[5], 200)["user"]
