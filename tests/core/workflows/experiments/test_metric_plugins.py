"""A plugin's metric works wherever a built-in one does, in the direction that it states."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers.experiments import COLD_RMSE, EMCDR, figures, write_registry
from helpers.pages import blocks

from tastebridge import core
from tastebridge.core import Metric, TastebridgeError, Workers, check_component, run_experiment
from tastebridge.core.workflows.experiments.run_results import RunResults

PLUGIN = """
from dataclasses import replace

from tastebridge.core import Config, Metric, MetricFormula, hookimpl
from tastebridge.plugins.evaluators.cold_start import ColdStart

class LossConfig(Config):
    power: float = 1

class Loss(MetricFormula):
    name, judges, higher_is_better = "loss", "ratings", False
    config: LossConfig

    def measure(self, predictions):
        return predictions.mean_over_rows(abs(predictions.predicted - predictions.actual) ** self.config.power)

class Miss(MetricFormula):
    "No relevant item."
    name, judges, higher_is_better, takes_k = "miss", "lists", False, True

    def measure(self, predictions):
        return predictions.mean_over_lists(lambda hits, relevant: ~hits.any(axis=1))

class Extended(ColdStart):
    name = "extended"

    def measure(self, predictor, fold, context):
        found = super().measure(predictor, fold, context)
        own = Metric(found.per_user["mae"].values, found.per_user["mae"].weights, higher_is_better=False)
        return replace(found, per_user={"own": own})

@hookimpl
def tastebridge_metrics():
    return [Loss, Miss]

@hookimpl
def tastebridge_evaluators():
    return [Extended]
"""
SHIFTED = {"method": "probe", "shift": {"grid": [-1, 0, 1]}}


def project_with(models, plugin=PLUGIN, top=None, **evaluator):
    Path("mine.py").write_text(plugin)
    top = {"plugins": {"files": ["probes.py", "mine.py"]}} | (top or {})
    return write_registry(models, top=top, evaluator=COLD_RMSE | evaluator)


@pytest.mark.parametrize("negatives", [None, 9])
def test_it_gives_the_figures_of_the_built_in_that_it_mirrors(negatives):
    metrics = ["loss", "miss", "mae", "hit"]
    project = project_with({"b": "bias"}, metrics=metrics, k=[1, 3], negatives=negatives)
    found = figures(project, run_experiment(project, "test"))["b"][0]
    assert found["loss"] == found["mae"]
    assert [found["miss@1"], found["miss@3"]] == pytest.approx([1 - found["hit@1"], 1 - found["hit@3"]])


def test_lower_is_better_in_the_verdict_compare_and_report_even_once_the_plugin_is_gone(cli):
    project_with({"paper": EMCDR}, metrics=["loss", "miss"], k=3, repeats=1, fractions=0.5, liked=4)
    said = cli("run").stdout
    assert "the source helped on LOSS" in said
    assert "helped on MISS@3" in said
    Path("registry.yaml").unlink()
    rows = {row["metric"]: row for row in cli.rows("compare")}
    assert [(rows[name]["difference"] < 0, rows[name]["verdict"]) for name in ("loss", "miss@3")] == [
        (True, "better")
    ] * 2
    cli("report")
    assert "No relevant item. Lower is better." in Path("report.html").read_text(encoding="utf-8")


def test_a_metric_that_an_evaluator_adds_carries_its_direction(cli):
    project_with({"paper": EMCDR}, name="extended", metrics="mae")
    assert "the source helped on OWN" in cli("run").stdout
    assert cli.rows("compare")[0]["verdict"] == "better"


def test_tuning_by_it_alone_and_in_an_experiment():
    project = project_with(
        {"a": SHIFTED | {"tuning": {"metric": "loss"}}, "b": SHIFTED}, metrics={"name": "loss", "power": 2}
    )
    project.fit("a", "data", "a")
    assert project.load("a").predictor.method.summary().startswith("Tuning chose shift=0, with loss 0.")
    run = run_experiment(project, "test")[1]
    assert run.config["model"]["tuning"]["metric"] == {"name": "loss", "power": 2}


@pytest.mark.parametrize("evaluator", [None, "cold-start", {"name": "cold-start", "metrics": "rmse"}])
def test_the_gate_by_it(cli, evaluator):
    def gated(model, baseline):
        return {
            "dataset": "data",
            "model": model,
            "gate": {"metric": "loss", "baseline": baseline, "evaluator": evaluator},
        }

    models = {"paper": EMCDR, "off": {"method": "probe", "shift": 1}}
    project_with(models, top={"deployments": {"good": gated("paper", None), "bad": gated("off", None)}})
    assert "Passed the gate: loss is" in cli("deploy", "good").stderr
    assert "refused the new version: loss is" in cli.error("deploy", "bad")


def test_workers_and_the_cache_follow_its_code_and_settings():
    def measured(plugin, metric, workers=1):
        project = project_with({"b": "bias"}, plugin, metrics=metric)
        runs = run_experiment(project, "test", workers=Workers(workers))
        return runs[0], figures(project, runs)["b"][0]["loss"]

    first, figure = measured(PLUGIN, "loss", workers=2)
    assert measured(PLUGIN.replace("(abs(", "(2 * abs("), "loss")[1] == pytest.approx(2 * figure)
    squared, other = measured(PLUGIN, {"name": "loss", "power": 2})
    assert other != figure
    with pytest.raises(TastebridgeError, match="the metric 'loss' different settings"):
        core.compare_runs(core.Project().store, [first, squared])


@pytest.mark.parametrize(
    ("metrics", "tuned_for", "message"),
    [
        ("los", None, "did you mean 'loss'"),
        ("miss@5", None, "as `k: 5`"),
        (["loss", {"name": "loss", "power": 2}], None, "named twice"),
        ("loss", "loss@5", "takes no list length"),
        ("loss", "miss", "as in miss@10"),
        ("loss", "miss@0", "from 1 to 1,000"),
        ("loss", "coverage", "neither better nor worse"),
    ],
)
def test_mistakes_are_named(metrics, tuned_for, message):
    with pytest.raises(TastebridgeError, match=message):
        run_experiment(project_with({"a": SHIFTED | {"tuning": {"metric": tuned_for}}}, metrics=metrics), "test")


def test_the_manuals_metric_works(cli):
    plugin = next(block for block in blocks("hooks.md", "python") if "BigMisses" in block)
    project_with({"paper": EMCDR}, plugin, metrics="big-misses")
    assert cli.rows("plugins", "check", "big-misses")[0]["result"] == "passed"
    assert "the source helped on BIG-MISSES" in cli("run").stdout


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"judges": "items"}, "stage rules: `judges`"),
        ({"measure": lambda self, given: Metric(given.actual, np.ones(len(given.actual)))}, "shapes"),
        ({"measure": lambda self, given: given.mean_over_rows(given.actual * np.nan)}, "finite values"),
        ({"measure": lambda self, given: given.predicted.fill(0) or 1.0}, "wrote to the predictions"),
        ({"measure": lambda self, given: np.random.default_rng().random()}, "same seed"),
    ],
)
def test_a_broken_contract_is_found(fault, message):
    sound = {"name": "m", "judges": "ratings", "higher_is_better": False, "measure": lambda self, given: 1.0}
    with pytest.raises(AssertionError, match=message):
        check_component(type("Broken", (core.MetricFormula,), sound | fault))


def test_findings_of_the_first_release_keep_their_directions(cli):
    shutil.copy(Path(__file__).parents[3] / "fixtures/store-0.1.0.db", "tastebridge.db")
    scores = RunResults.read(store := core.Project().store, store.runs.get(1))
    directions = [
        scores.meanings[name].higher_is_better for name in ("rmse", "mae", "ndcg@10", "popularity", "coverage")
    ]
    assert directions == [False, False, True, None, None]
    cli("report")
    assert "Lower is better" in Path("report.html").read_text(encoding="utf-8")
