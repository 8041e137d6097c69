"""Taking stored events out to a file."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from helpers import write_csv
from helpers.event_log import DAY, END, HEADER, JAZZ, liked, log_rows

from tastebridge.core import TastebridgeError
from tastebridge.core.project import event_export


def fitted_rows(project, name="shop"):
    return len(project.load(name).predictor.data.target.events)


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
    write_rows = event_export.write_rows

    def after_another_prune(*arguments):
        monkeypatch.setattr(event_export, "write_rows", write_rows)
        with contextlib.suppress(TastebridgeError):
            project.export_events("shop", second_file, prune=True)
        write_rows(*arguments)

    monkeypatch.setattr(event_export, "write_rows", after_another_prune)
    with contextlib.suppress(TastebridgeError):
        project.export_events("shop", "old.csv", prune=True)
    assert [file.read_text().count("Zoe") for file in Path().glob("*.csv")] == [5]
    assert not len(project.event_summary("shop"))
