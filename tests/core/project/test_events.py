"""Stored events: in answers at once, in the next fit once, and out to a file."""

import contextlib
import gc
import inspect
import logging
import weakref
from pathlib import Path

import numpy as np
import pytest
from helpers import CRITERIA, columns, cross_domain, multi_criteria, several_domains, write_csv
from helpers.event_log import DAY, END, HEADER, genre_of, liked, log_rows, log_spec, run_on
from helpers.methods import every_method, refusal, settings_of, with_criteria

from tastebridge import core
from tastebridge.core import Project, TastebridgeError
from tastebridge.core.project import events as event_files
from tastebridge.core.project.stored_model import OpenVersion
from tastebridge.core.stages.with_new_items import WithNewItems
from tastebridge.core.store import events as event_table
from tastebridge.core.workflows.tuning import Wrapper
from tastebridge.plugins.rerankers import at_most

JAZZ = [f"t{k}" for k in range(0, 83, 4)]
JAZZ_FANS = [f"u{k}" for k in range(0, 131, 4)]


@pytest.fixture(scope="module")
def fitted_store(tmp_path_factory):
    project = Project(store=tmp_path_factory.mktemp("events") / "store.db")
    project.fit("shop", log_spec())
    return project.store.database.path


@pytest.fixture
def project(fitted_store):
    Path("tastebridge.db").write_bytes(fitted_store.read_bytes())
    return Project()


def items_of(project, user, n=10, name="shop", **more):
    return project.load(name).recommend(user, n, **more)["item"]


def fitted_rows(project, name="shop"):
    return len(project.load(name).predictor.data.target.events)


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


def test_new_items_answer_every_question_that_a_wrapper_passes_on():
    passed_on = {name for name in vars(Wrapper) if not name.startswith("_")}
    assert passed_on - set(vars(WithNewItems)) == {
        "ranking_factors",
        "fallback",
        "with_fresh_events",
        "score_new_items",
    }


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


def test_an_event_whose_id_is_stored_counts_once(project):
    events = [{"id": "a", "user": "u1", "item": "t0"}, {"id": "a", "user": "u1", "item": "t0"}]
    assert vars(project.add_events("shop", events)) == {"added": 1, "duplicates": 1, "forgotten": 0}
    assert project.add_events("shop", [*events, {"user": "u1", "item": "t0"}]).added == 1


@pytest.mark.parametrize("header", [HEADER, HEADER[:3]])
def test_a_file_added_twice_counts_once(project, cli, header):
    write_csv("new.csv", [row[: len(header)] for row in [("Zoe", "t0", 5, END)] * 2], header)
    assert "Added 2 events" in cli("add", "shop", "new.csv").stderr
    assert "Added 0 events to 'shop'; 2 were stored already" in cli("add", "shop", "new.csv").stderr


def test_a_file_may_bring_its_own_ids(project, cli):
    write_csv("new.csv", [("e1", "Zoe", "t0", 5), ("e1", "Zoe", "t0", 4)], ("Event ID", "user", "item", "rating"))
    assert "Added 1 event to" in cli("add", "shop", "new.csv").stderr


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"rating": 9}, "the rating 9 is outside the target's scale"),
        ({"rating": float("inf")}, "infinite"),
        ({"time": "soon"}, "'soon' is no time"),
        ({"time": 5}, "has dates, and the time 5 is no date"),
        ({"domain": "books"}, "unknown domain 'books'"),
        ({"user": " "}, "is blank"),
        ({"item": None}, "needs a `user` and an `item`"),
        ({"stars": 5}, "unknown key 'stars'"),
        ({"criteria": {"story": 4}}, "unknown criterion 'story'"),
        ({"count": -1}, "is no count"),
    ],
)
def test_one_bad_event_refuses_the_batch(project, event, message):
    sound = [{"user": "u1", "item": "t0"}] * 3
    with pytest.raises(TastebridgeError, match=message) as refusal:
        project.add_events("shop", [*sound, {"user": "u1", "item": "t4", **event}, *sound])
    assert "(event 4 of 7, of " in str(refusal.value)
    assert not len(project.event_summary("shop"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("t1", "u1", 5)], "may be swapped"),
        ([("u1", "T4", 5), ("u1", "t0", 5)], "'T4' and 't4'"),
        ([("u1", f"sku-{k}", 5) for k in range(12)], "names no item that the model knows"),
    ],
)
def test_a_file_that_looks_misread_stops(project, cli, rows, message):
    write_csv("new.csv", rows)
    assert message in cli.error("add", "shop", "new.csv")
    assert "Added" in cli("add", "shop", "new.csv", "--accept-unknown").stderr


def test_events_go_to_a_name_that_exists(project, cli):
    write_csv("new.csv", [("u1", "t0", 5)])
    assert "give it alone" in cli.error("add", "shop@1", "new.csv")
    assert "unknown model 'shap'" in cli.error("add", "shap", "new.csv")
    assert "unknown model 'shap'" in cli.error("events", "shap")


def test_types_are_checked_and_only_the_goal_is_left_out_of_lists():
    rows = [(user, item, "buy" if rating > 4 else "view", time) for user, item, rating, time in log_rows()]
    project = Project()
    project.fit("shop", {"target": columns(rows, ("user", "item", "event", "time")), "goal": "buy"})
    with pytest.raises(TastebridgeError, match="unknown event type 'cart'; the target has buy, view"):
        project.add_events("shop", [{"user": "Zoe", "item": "t0", "event": "cart"}])
    project.add_events("shop", [{"user": "Zoe", "item": "t0", "event": "VIEW"}, {"user": "Zoe", "item": "t4"}])
    assert {"t0", "t4"} & set(items_of(project, "Zoe", 83)) == {"t0"}
    refitted = project.fit("shop", {"target": columns(rows, ("user", "item", "event", "time")), "goal": "buy"})
    assert refitted.predictor.data.target.type_names == ("buy", "view")
    assert {"t0", "t4"} & set(items_of(project, "Zoe", 83)) == {"t0"}


def test_a_fit_has_the_files_and_the_events_as_if_they_were_one_file(project):
    later = [("u1", "t80", 5.0, END + 1), ("Zoe", "hit", 4.0, END + 2), ("Zoe", "t0", 5.0, END + 3)]
    project.add_events("shop", [dict(zip(HEADER, row, strict=True)) for row in later])
    wanted = core.fit(**log_spec(log_rows() + later)).recommend()
    for rows in (log_rows(), log_rows() + later[:2], log_rows() + later):
        project.fit("shop", log_spec(rows))
        assert project.load("shop").recommend() == wanted
    assert project.event_summary("shop")["fresh"] == [0]


def test_events_that_a_version_holds_already_are_not_counted_again(project):
    before = project.load("shop").recommend()
    project.add_events("shop", [dict(zip(HEADER, row, strict=True)) for row in log_rows()[:200]])
    assert project.load("shop").recommend() == before


def test_an_imported_model_does_not_count_twice_what_its_files_held(project):
    project.add_events("shop", [{"user": "Zoe", "item": "t80", "rating": 5}, {"user": "Zoe", "item": "t0"}])
    stored_at = project.store.events.all("shop").stored_at[0]
    elsewhere = Project(store="elsewhere.db")
    elsewhere.fit("shop", log_spec([*log_rows(), ("Zoe", "t80", 5.0, int(stored_at) - 5)]), "popular")
    core.export_model(elsewhere, "shop", "shop.model")
    core.import_model(project, "shop.model")
    counts = [each.load("shop").predict_ids(["u1", "u1"], ["t80", "t0"])["score"] for each in (elsewhere, project)]
    assert np.subtract(counts[1], counts[0]).tolist() == [0, 1]


def test_a_rollback_keeps_the_events(project):
    project.add_events("shop", liked("Zoe", JAZZ[:4]))
    live = items_of(project, "Zoe")
    project.fit("shop", log_spec(), "popular")
    project.store.models.roll_back("shop")
    assert items_of(project, "Zoe") == live and project.event_summary("shop")["fresh"] == [4]


def test_events_of_a_domain_that_has_gone_are_left_out_with_a_warning(caplog):
    planted, project = cross_domain(), Project()
    project.fit("m", planted.spec(), "bias")
    project.add_events("m", [{"user": "u1", "item": "s0", "rating": 5}])
    with caplog.at_level(logging.WARNING):
        project.fit("m", {"target": columns(planted.target)}, "bias")
    assert "Left out 1 stored event of domains that the data lacks: 'source'" in caplog.text


def test_where_times_are_an_order_the_events_come_last():
    rows = [(user, item, rating, place % 12) for place, (user, item, rating, _) in enumerate(log_rows())]
    project = Project()
    project.fit("shop", log_spec(rows), "popular")
    project.add_events("shop", [{"user": "Zoe", "item": "t8"}, {"user": "Zoe", "item": "t4"}])
    events = project.fit("shop", log_spec(rows), "popular").predictor.data.target.events
    assert events.times[events.users == 0].tolist() == [13, 12]


@pytest.mark.parametrize("file", ["old.csv", "old.parquet", "old.jsonl"])
def test_old_events_are_exported_and_pruned_and_lose_nothing(project, cli, file):
    project.add_events("shop", [*liked("=Zoe", ["t0", "007"]), *liked("Yan", ["t4"], END + 2 * DAY)])
    cut = np.datetime64(END + DAY, "s")
    assert "go with --output" in cli.error("events", "shop", "--prune")
    assert "no longer count the 2 that" in cli("events", "shop", "--before", cut, "--output", file, "--prune").stderr
    assert [row["events"] for row in cli.rows("events", "shop")] == [1]
    assert set(project.load("shop").recommend("=Zoe")["basis"]) == {"fallback"}
    assert "pruned before" in cli.error("events", "shop", "--output", file, "--prune")

    write_csv("log.csv", log_rows(), HEADER)
    model = project.fit("shop", {"target": ["log.csv", file]}, "popular")
    assert fitted_rows(project) == len(log_rows()) + 3 and "=Zoe" in model.labels.users and "007" in model.labels.items


def test_exported_events_without_ratings_can_be_a_part(project):
    write_csv("log.csv", [(user, item, time) for user, item, _, time in log_rows()], ("user", "item", "time"))
    project.fit("m", {"target": "log.csv"}, "popular")
    project.add_events("m", [{"id": "e1", "user": "Zoe", "item": "t0", "time": END}])
    project.export_events("m", "old.csv", prune=True)
    project.fit("m", {"target": ["log.csv", "old.csv"]}, "popular")
    assert fitted_rows(project, "m") == len(log_rows()) + 1


@pytest.mark.parametrize("second_file", ["old.csv", "other.csv"])
def test_two_prunes_at_once_leave_each_event_in_one_file(project, monkeypatch, second_file):
    project.add_events("shop", liked("Zoe", JAZZ[:5]))
    write_rows = event_files.write_rows

    def after_another_prune(*arguments):
        monkeypatch.setattr(event_files, "write_rows", write_rows)
        with contextlib.suppress(TastebridgeError):
            project.export_events("shop", second_file, prune=True)
        write_rows(*arguments)

    monkeypatch.setattr(event_files, "write_rows", after_another_prune)
    with contextlib.suppress(TastebridgeError):
        project.export_events("shop", "old.csv", prune=True)
    assert [file.read_text().count("Zoe") for file in Path().glob("*.csv")] == [5]
    assert not len(project.event_summary("shop"))


def test_a_fit_reads_events_in_parts_whatever_criteria_each_has(monkeypatch):
    project, spec = Project(), {"target": columns(multi_criteria()[0])}
    project.fit("m", spec, "multi-criteria")
    given = [{}, {}, {CRITERIA[0]: 2}, {}, {CRITERIA[1]: 4}]
    project.add_events("m", [{"user": f"new {k}", "item": "h0", "criteria": each} for k, each in enumerate(given)])
    monkeypatch.setattr(event_table, "_ROWS_PER_READ", 2)
    events = project.store.events.all("m")
    assert (events.records.users.cells(), events.last) == ([f"new {k}" for k in range(5)], 5)
    assert np.nan_to_num([*events.records.criteria.values()]).tolist() == [[0, 0, 2, 0, 0], [0, 0, 0, 0, 4]]


def following(project, name):
    """A function that stores events, and gives the model as a running server then has it."""
    opened = OpenVersion(project.store, project.catalog, name)

    def add(events):
        project.add_events(name, events)
        opened.catch_up(project.store.events.marks())
        return opened.model

    return add


def test_a_repeat_is_known_after_any_number_of_other_events():
    project = Project()
    before = project.fit("m", log_spec(), "popular").predict_ids(["u1"], ["t80"])["score"][0]
    add = following(project, "m")
    for _ in range(5):
        model = add(liked("bot", ["t80", *["t1"] * 300]))
    assert model.predict_ids(["u1"], ["t80"])["score"] == [before + 1]
    assert model.recommend("nobody", 83)["score"] == pytest.approx(project.load("m").recommend("nobody", 83)["score"])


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
    project, passes, values_of = Project(), [], at_most._values_of
    monkeypatch.setattr(at_most, "_values_of", lambda *given: passes.append(1) or values_of(*given))
    project.fit("m", {"target": log_spec()["target"] | {"item_attributes": {"data": table}}}, "popular")
    add = following(project, "m")
    for count in range(1, 4):
        model, new = add(liked("Zoe", [f"new {count}"])), {f"new {k + 1}" for k in range(count)}
        assert set(model.recommend("nobody", 99, where="genre=")["item"]) == new
        assert new.isdisjoint(model.recommend("nobody", 99, where="genre=g2")["item"])
        assert len(model.recommend("nobody", 99, at_most="1:genre")) == 4 + count
    assert len(passes) == 1
