"""Whom `forget` takes an id, or a file of ids, to mean."""

from pathlib import Path

import pytest
from helpers import columns, cross_domain
from helpers.event_log import liked, log_rows, log_spec
from helpers.forgetting import ADA, renamed, store_bytes

from tastebridge.core import Project
from tastebridge.core.store.models import Models


def linked_spec():
    planted = cross_domain()
    source = [(f"reader-{user}-x", *rest) for user, *rest in planted.source]
    links = {"data": {"source": [f"reader-u{k}-x" for k in range(120)], "target": [f"u{k}" for k in range(120)]}}
    return {"target": columns(planted.target), "source": columns(source) | {"links": links}}


def test_their_id_in_a_linked_source_goes_too():
    spec, project = linked_spec(), Project()
    project.fit("m", spec, "emcdr")
    before = project.load("m").recommend("u5")
    project.add_events("m", [{"user": f"reader-u{k}-x", "item": "s0", "rating": 1} for k in (5, 50)])
    assert project.load("m").recommend("u5") != before
    assert project.forget("u50").events == 1
    later = [{"user": "reader-u50-x", "item": "s0", "rating": 1}]
    assert project.add_events("m", later).forgotten == 1
    project.fit("m", spec, "emcdr")
    assert b"reader-u50-x" not in store_bytes() and b"reader-u51-x" in store_bytes()
    assert project.add_events("m", [{"user": "reader-u50-x", "item": "t0"}]).added == 1  # Someone else, in the target.
    project.unforget("u50")
    assert project.add_events("m", later).added == 1


def test_the_same_id_in_a_linked_source_is_someone_else_and_keeps_its_events():
    planted, project = cross_domain(), Project()
    links = {"data": {"source": [f"u{k}" for k in range(100)], "target": [f"u{(k + 1) % 100}" for k in range(100)]}}
    project.fit("m", {"target": columns(planted.target), "source": columns(planted.source) | {"links": links}}, "bias")
    events = [{"user": user, "item": "s0", "rating": 1} for user in ("u6", "u7", "u110")]

    def stored_users():
        return sorted(project.store.events.all("m").records.users.cells())

    project.add_events("m", events)
    assert project.forget("u7").events == 1
    assert stored_users() == ["u110", "u7"]
    assert project.forget("source:u110").events == 1
    assert project.add_events("m", events).forgotten == 2
    assert stored_users() == ["u7", "u7"]


def test_a_crash_after_a_version_is_changed_leaves_no_event_under_a_linked_id(monkeypatch):
    project, revise = Project(), Models.revise
    project.fit("m", linked_spec(), "bias")
    project.add_events("m", [{"user": "reader-u50-x", "item": "s0", "rating": 1}])

    def revise_and_crash(*arguments):
        if revise(*arguments):
            raise KeyboardInterrupt
        return False

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Models, "revise", revise_and_crash)
        project.forget("u50")
    assert project.forget("u50").unknown == []
    assert b"reader-u50-x" not in store_bytes()


def test_it_needs_a_store_and_an_id(cli):
    assert "there is no store" in cli.error("forget", "--user", ADA)
    assert "give --user" in cli.error("forget")
    assert not Path("tastebridge.db").exists()


@pytest.fixture
def numbered_users():
    project = Project()
    project.fit("m", log_spec([(user[1:], *rest) for user, *rest in log_rows()]), "popular")
    return lambda: {str(k) for k in range(131)} - set(project.load("m").labels.users.names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,account\n1,19\n2,7\n", "could each be the user"),
        ("1,19\n2,7\n", "could each be the user"),
        ("19.0\n7.0\n", "'19.0' and '19'"),
        ("user\n1.90E+01\n7\n", "saved as a decimal number"),
    ],
)
def test_a_file_that_could_forget_the_wrong_users_stops(cli, numbered_users, text, message):
    Path("users.csv").write_text(text)
    assert message in cli.error("forget", "--users", "users.csv")
    assert numbered_users() == set()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,account\n1,19\n2,7\n", ["--set", "users.columns.user=account"]),
        ("name,number\nAda,19\nBen,7\n", []),
        ("19\n7\n", []),
    ],
)
def test_a_files_users_are_found(cli, numbered_users, text, options):
    Path("users.csv").write_text(text)
    cli("forget", "--users", "users.csv", *options)
    assert numbered_users() == {"19", "7"}


def test_an_id_that_was_nowhere_is_reported_and_costs_no_server_its_events(cli, numbered_users):
    project = Project()
    project.add_events("m", liked("Zoe", ["t0"]))
    marks = project.store.events.marks()
    assert "nothing of 1 of them, such as 'zoe'" in cli("forget", "--user", "zoe", "7").stderr
    assert project.store.events.marks() == marks
    assert project.forget(["Zoe", "7", "Yan"]).unknown == ["Yan"]


def test_an_id_with_a_nul_in_it_is_forgotten_too(numbered_users):
    project = Project()
    project.add_events("m", [*liked("ada\0lovelace", ["t0"]), *liked("ada", ["t0"])])
    project.forget("ada\0lovelace")
    assert b"lovelace" not in store_bytes() and project.store.events.all("m").records.users.names == ["ada"]


def test_a_first_line_that_only_an_old_version_knows_is_no_header(cli):
    project = Project()
    project.fit("m", log_spec(renamed(log_rows())), "popular"), project.fit("m", log_spec(), "popular")
    Path("users.txt").write_text(f"{ADA}\nu1\nu2\n")
    cli("forget", "--users", "users.txt")
    assert b"lovelace" not in store_bytes()
