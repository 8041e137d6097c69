"""Sending events: which are refused, and which count only once."""

import pytest
from helpers import columns, write_csv
from helpers.event_log import END, HEADER, items_of, log_rows

from tastebridge.core import Project, TastebridgeError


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
