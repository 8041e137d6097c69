"""Stored events in the next fit, an import or a rollback: each counts once."""

import logging

import numpy as np
from helpers import CRITERIA, columns, cross_domain, multi_criteria
from helpers.event_log import END, HEADER, JAZZ, items_of, liked, log_rows, log_spec

from tastebridge import core
from tastebridge.core import Project
from tastebridge.core.store import events as event_table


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


def test_a_fit_reads_events_in_parts_whatever_criteria_each_has(monkeypatch):
    project, spec = Project(), {"target": columns(multi_criteria()[0])}
    project.fit("m", spec, "multi-criteria")
    given = [{}, {}, {CRITERIA[0]: 2}, {}, {CRITERIA[1]: 4}]
    project.add_events("m", [{"user": f"new {k}", "item": "h0", "criteria": each} for k, each in enumerate(given)])
    monkeypatch.setattr(event_table, "_ROWS_PER_READ", 2)
    events = project.store.events.all("m")
    assert (events.records.users.cells(), events.last) == ([f"new {k}" for k in range(5)], 5)
    assert np.nan_to_num([*events.records.criteria.values()]).tolist() == [[0, 0, 2, 0, 0], [0, 0, 0, 0, 4]]
