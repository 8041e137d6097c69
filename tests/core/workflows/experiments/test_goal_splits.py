"""What splits and the gate do with the carts and views of a held-out purchase."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import write_csv

from tastebridge import core
from tastebridge.core.workflows.deployments.live_version import LiveVersion
from tastebridge.core.workflows.experiments.planning import plan_experiment

HEADER = ("user", "item", "event", "time")
STEPS = ("cart", "buy", "view")
WARNING = "models learn events of other types than the goal's"


def describe(evaluator=None, *, dated=True):
    """Each of 40 users puts eight items in the cart, buys them, and looks at them again."""
    generator, rows = np.random.default_rng(0), []
    for user in range(40):
        for item in generator.permutation(60)[:8]:
            start = 1_700_000_000 + generator.integers(10**6)
            rows += [(f"u{user}", f"i{item}", event, start + 10**5 * step) for step, event in enumerate(STEPS)]
    width = len(HEADER) if dated else -1
    write_csv("shop.csv", [row[:width] for row in rows], HEADER[:width])
    experiment = {"dataset": "shop", "models": "popular"} | ({"evaluator": evaluator} if evaluator else {})
    registry = {
        "datasets": {"shop": {"target": "shop.csv", "goal": "buy"}},
        "experiments": {"e": experiment},
        "deployments": {"shop": {"dataset": "shop", "gate": True}},
    }
    Path("registry.yaml").write_text(json.dumps(registry))


def types_learnt_of_test_pairs():
    plan = plan_experiment(core.Project(), "e")
    fold = core.Fold(plan.data, plan.splits[0].expanded())
    learnt, test = fold.training.target.events, fold.test
    keys = fold.model_rows("users")[test.users] * learnt.item_count + fold.model_rows("items")[test.items]
    return {learnt.type_names[kind] for kind in learnt.types[np.isin(learnt.pair_keys(), keys)]}


@pytest.mark.parametrize("evaluator", ["holdout", "k-fold", {"name": "given-n", "given": 3}])
@pytest.mark.parametrize(("dated", "learnt"), [(True, {"cart"}), (False, {"cart", "view"})])
def test_a_random_split_hides_what_is_known_to_follow_a_test_purchase(evaluator, dated, learnt):
    describe(evaluator, dated=dated)
    assert types_learnt_of_test_pairs() == learnt


@pytest.mark.parametrize(("evaluator", "warns"), [("holdout", True), ("later", False)])
def test_a_run_warns_of_a_split_that_ignores_time(cli, evaluator, warns):
    describe(evaluator)
    assert cli("run").stderr.count(WARNING) == warns


@pytest.mark.parametrize(("dated", "evaluator"), [(True, "later"), (False, "holdout")])
def test_the_gate_and_the_advice_to_an_experiment_follow_the_times(cli, dated, evaluator):
    describe(dated=dated)
    assert f"`evaluator: {evaluator}`" in cli.error("run")
    said = cli("deploy", "shop").stderr
    assert f"({evaluator})" in said and (WARNING in said) != dated


def test_the_gate_retrains_the_live_version_on_the_events_that_it_gives_the_new_one():
    describe({"name": "holdout", "fraction": 0.5})
    plan = plan_experiment(core.Project(), "e")
    fold = core.Fold(plan.data, plan.splits[0].expanded())
    live = LiveVersion("shop@1", {}, plan.data, plan.labels).on_own_data(fold, plan.labels)
    ours, theirs = fold.training.target, live.training.target
    assert (ours.counts("items") == 0).any()  # Such items are known only from carts.
    assert ours.events.pair_keys().tolist() == theirs.events.pair_keys().tolist()


@pytest.mark.parametrize(("dated", "learnt"), [(True, {"cart"}), (False, {"cart", "view"})])
def test_a_published_split_keeps_its_carts_and_loses_only_what_is_dated_later(dated, learnt):
    describe({"name": "fixed", "test": "test.csv"}, dated=dated)
    header, cart, buy, *rest = Path("shop.csv").read_text().splitlines(keepends=True)
    Path("shop.csv").write_text("".join([header, cart, *rest]))
    Path("test.csv").write_text(header + buy)
    assert types_learnt_of_test_pairs() == learnt
