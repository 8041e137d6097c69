"""The speed benchmark runs, and measures quality rightly. Nothing here looks at a time."""

import importlib
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads memory from /proc")


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.chdir(tmp_path)
    return importlib.import_module


@pytest.fixture
def table(load, capsys):
    def run(*arguments):
        load("speed").main([*arguments, "--quick"])
        lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
        names, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        return [dict(zip(names, row, strict=True)) for row in rows]

    return run


# The generated ratings' deviation is 1.1 and their noise 0.75; a random list has an NDCG of about 0.05.
@pytest.mark.parametrize(
    ("section", "metric", "low", "high"),
    [
        ("mf", "RMSE", 0.7, 0.98),
        ("joint", "RMSE", 0.7, 0.98),
        ("user-cf", "RMSE", 0.7, 1.0),
        ("ga", "RMSE", 0.3, 0.55),
        ("bpr", "NDCG@10", 0.12, 0.5),
        ("top-n", "Share right", 1, 1),
    ],
)
def test_a_comparison_shows_quality_beside_time(table, section, metric, low, high):
    rows = table(section)
    assert rows
    for row in rows:
        assert row["Implementation"].startswith("Tastebridge") and row["Time"].endswith("s")
        assert low <= float(row[metric]) <= high


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["reading"], 7),
        (["methods", "--only", "bias", "emcdr", "multi-criteria"], 11),
        (["commands", "--only", "check"], 1),
    ],
)
def test_every_cell_has_time_and_memory(table, arguments, count):
    rows = table(*arguments)
    assert len(rows) == count
    assert all(row["tiny"].endswith(" MB") and "s, " in row["tiny"] for row in rows)


def test_the_default_has_one_quality_however_it_is_asked(table):
    rows = table("default", "--only", "160 items without")
    assert len(rows) == 3 and len({row["NDCG@10"] for row in rows}) == 1 and float(rows[0]["NDCG@10"]) > 0.12


def test_loading_is_a_multiple_of_the_peers_time(table):
    peer, *ours = table("loading")
    assert peer["Times pyarrow's"] == "1.0" and len(ours) == 4
    assert all(row["Time and memory"].endswith(" MB") for row in ours)


def test_scale_stores_a_model(table):
    [row] = table("scale", "--only", "emcdr")
    assert row["Ratings"] == "39,200" and row["Cost"].endswith(" MB")


@pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")
def test_the_server_answers_every_request(table):
    pytest.importorskip("fastapi")
    [row] = table("http", "--only", "factors")
    assert set(row) == {"Model", "Connections", "/health", "Lists", "Ratio", "Without the fast path"}


@pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")
def test_a_live_server_fails_no_request(table):
    results = {row["Measure"]: row["Result"] for row in table("live", "--only", "events", "memory", "forget")}
    assert results["Failed requests"] == "0" and results["Memory over requests"].endswith("; 0 failed")


def test_each_feature_is_timed_through_each_interface_that_has_it(table):
    pytest.importorskip("fastapi")
    rows = table("interfaces")
    assert len(rows) == 17 and all(row["Python"][-1] == row["Command line"][-1] == "s" for row in rows)
    assert [row["HTTP"][-1:] for row in rows] == [""] * 5 + ["s"] * 12


def test_each_kind_of_search_is_timed(table):
    assert [row["Time"][-1] for row in table("search")] == ["s"] * 4


def test_ratios_are_against_our_defaults_after_equally_many_timings(load, monkeypatch, tmp_path):
    comparison, bench = load("timing.comparison"), load("timing.bench")
    made_up = {"Tastebridge": (2, 0.80), "Tastebridge, rough 1": (1, 0.90), "A": (8, 0.95), "B": (8, 0.7)}
    timed = []

    def timing(self, _, implementation):
        timed.append(str(implementation))
        seconds, error = made_up[str(implementation)]
        return comparison.Result(seconds, bench.Cost(seconds, 1), error)

    monkeypatch.setattr(comparison.Comparison, "_timing", timing)
    monkeypatch.setattr(comparison.Comparison, "_can_run", lambda *_: True)
    implementations = [
        comparison.Implementation(comparison.OURS),
        comparison.Implementation(comparison.OURS, {"rough": 1}),
        *map(comparison.Implementation, "AB"),
    ]
    rows = comparison.Comparison("mf", tmp_path, "RMSE", None).rows(bench.Bench(tmp_path, tmp_path), implementations)
    assert [row["Ratio"] for row in rows] == ["", "", "4.0x", "4.0x, at better quality"]
    assert timed == [*made_up] * 3


def test_a_search_takes_the_least_effort_that_is_as_good_and_is_recorded(load, monkeypatch, tmp_path):
    module = load("timing.search")
    monkeypatch.setattr(module, "RECORD", tmp_path / "searches.json")
    module.RECORD.write_text("{}")
    errors = {(5, 1): 0.9, (5, 2): 0.85, (10, 1): 0.802, (10, 2): 0.801, (20, 1): 0.8, (20, 2): 0.81}
    search = module.Search({"rate": (1, 2)}, {"epochs": (5, 10, 20)})
    for _ in range(2):  # The second time, every figure must come from the record.
        assert search.chosen("race", lambda trial: errors.pop((*trial.values(),)), -1) == {"epochs": 10, "rate": 2}


def test_a_missing_peer_is_skipped_with_a_note(load, capsys, tmp_path):
    comparison, bench = load("timing.comparison"), load("timing.bench").Bench(tmp_path, tmp_path)
    assert not list(
        comparison.Comparison("mf", tmp_path, "RMSE", None).rows(bench, [comparison.Implementation("Absent")])
    )
    assert "Absent is not installed" in capsys.readouterr().err


def test_generated_shapes_are_as_named(load):
    generated = load("timing.generated")
    hit = generated.columns_of(generated.Shape(500, 2000, 5000, hit=True))
    assert len(set(zip(hit["user"], hit["item"], strict=True))) == 5000
    assert np.count_nonzero(hit["item"] == 0) == 500
    assert np.bincount(generated.columns_of(generated.Shape(500, 2000, 1000, even=True))["user"]).max() == 2
