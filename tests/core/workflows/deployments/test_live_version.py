"""A new version against the live one: the size of its data, and the gate."""

import json
import re
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded, multi_criteria, write_csv

from tastebridge.core import Fold, Split
from tastebridge.core.workflows.deployments.live_version import LiveVersion

PLANTED = cross_domain()
WARM = {"baseline": "ave", "evaluator": {"name": "holdout", "metrics": "rmse"}}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"target": PLANTED.target[:160]}, "users from 100 to 10"),
        ({"target": PLANTED.target[::2]}, "rows from 1,600 to 800"),
        ({"target": [row for row in PLANTED.target if int(row[1][1:]) < 20]}, "items from 40 to 20"),
        ({"source": PLANTED.source[::2]}, "source rows from 1,920 to 960"),
    ],
)
def test_a_large_fall_is_refused_unless_accepted(cli, describe, change, said):
    describe(model="bias")
    cli("deploy", "music")
    describe(replace(PLANTED, **change), model="bias")
    assert said in cli.error("deploy", "music")
    cli("deploy", "music", "--accept-smaller")
    cli("deploy", "music", "--rollback")
    describe(replace(PLANTED, **change), model="bias", max_fall=1)
    cli("deploy", "music")


@pytest.mark.parametrize(("shared", "gate"), [("users", True), ("users", WARM), ("items", "ave")])
def test_the_same_data_and_model_tie_with_the_live_version(cli, describe, shared, gate):
    describe(cross_domain(shared=shared), gate=gate)
    registry = Path("registry.yaml")
    registry.write_text(registry.read_text().replace("  shop:\n", f"  shop:\n    shared: {shared}\n"))
    cli("deploy", "music")
    figures = re.findall(r"(\S+) is (\S+) against (\S+) for music@1", cli("deploy", "music").stderr)
    assert [name for name, _, _ in figures] == ["rmse", "ndcg@10"]
    assert all(ours == theirs for _, ours, theirs in figures)


def test_a_model_with_criteria_ties_with_itself(cli):
    write_csv("hotels.csv", multi_criteria()[0])
    datasets = {"hotels": {"target": {"path": "hotels.csv", "criteria": ["value", "service", "rooms"]}}}
    models = {"weighted": {"method": "multi-criteria", "aggregator": "exact"}}
    deployments = {"h": {"dataset": "hotels", "model": "weighted", "gate": "ave"}}
    Path("registry.yaml").write_text(json.dumps({"datasets": datasets, "models": models, "deployments": deployments}))
    cli("deploy", "h")
    assert re.search(r"rmse is (\S+) against \1 for h@1", cli("deploy", "h").stderr)


def test_a_split_by_time_cuts_the_sources_of_the_live_version_too(cli, describe):
    describe(gate={"baseline": "ave", "evaluator": {"name": "holdout", "by": "time"}})
    for name in ("source", "target"):
        rows = getattr(PLANTED, name)
        times = 1_600_000_000 + np.random.default_rng(0).integers(10**6, size=len(rows))
        timed = [(*row, time) for row, time in zip(rows, times, strict=True)]
        write_csv(f"{name}.csv", timed, ("user", "item", "rating", "time"))
    cli("deploy", "music")
    assert re.search(r"rmse is (\S+) against \1 for music@1", cli("deploy", "music").stderr)


def test_a_worse_model_is_refused_though_it_beats_the_baseline(cli, describe):
    describe(model="mf", gate=WARM)
    cli("deploy", "music")
    describe(model="bias", gate=WARM)
    assert re.search(r"refused the new version: rmse is .* for music@1", cli.error("deploy", "music"))
    describe(model="bias", gate=WARM | {"tolerance": None})
    cli("deploy", "music")


def test_worse_lists_are_refused_by_a_gate_on_ratings(cli, describe):
    # Everyone rates the first ten items, and few rate the others, which get the better ratings.
    rows = [(f"u{user}", f"t{item}", 2 + 2 * (item > 9)) for user in range(60) for item in (*range(10), 10 + user % 30)]
    describe(replace(PLANTED, target=rows), model="popular")
    cli("deploy", "music")
    describe(replace(PLANTED, target=rows), model="bias", gate=WARM)
    assert re.search(r"refused the new version: ndcg@10 is .* for music@1", cli.error("deploy", "music"))


def test_the_same_model_on_poorer_data_is_refused(cli, describe):
    describe(model="mf", gate=WARM)
    cli("deploy", "music")
    describe(replace(PLANTED, target=PLANTED.target[::3]), model="mf", gate=WARM)
    assert "for music@1" in cli.error("deploy", "music", "--accept-smaller")


def test_the_live_version_learns_its_own_rows_and_none_that_are_hidden():
    old = [("a", "x", 1), ("a", "y", 2), ("b", "x", 3), ("b", "gone", 4), ("left", "x", 5), ("c", "y", 1)]
    new = [("a", "x", 2), ("a", "y", 5), ("a", "z", 3), ("b", "x", 4), ("c", "x", 2), ("c", "y", 3)]
    data, labels = loaded(target=columns(new))
    test = np.array([False, True, False, True, False, False])
    fold = LiveVersion("m@1", {}, *loaded(target=columns(old))).on_own_data(Fold(data, Split(~test, test)), labels)

    def rows(ratings):
        users, items = [*labels.users.names, "left"], [*labels.items.names, "gone"]
        return {(users[u], items[i], v) for u, i, v in zip(ratings.users, ratings.items, ratings.values, strict=True)}

    assert rows(fold.test) == {("a", "y", 5), ("b", "x", 4)}
    # The split makes b a newcomer, so b's other row is hidden too.
    assert rows(fold.substitute.target) == {("a", "x", 1), ("c", "y", 1), ("left", "x", 5)}


def test_a_damaged_live_version_can_be_replaced(cli, describe):
    describe(gate=True)
    cli("deploy", "music")
    with sqlite3.connect("tastebridge.db") as connection:
        connection.execute("DELETE FROM chunks")
    connection.close()
    assert "is not compared" in cli("deploy", "music").stderr
