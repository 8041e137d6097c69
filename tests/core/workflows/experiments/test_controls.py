"""An extra is said to help only if the winning model does worse without it."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CRITERIA, cross_domain, multi_criteria, write_csv
from helpers.experiments import COLD_RMSE, EMCDR, SMALL_AUTO, figures, write_registry

from tastebridge import core
from tastebridge.core import run_experiment, verdict
from tastebridge.core.workflows.experiments.planning import plan_experiment

JOINT = {"method": "joint", "factors": 2, "sweeps": 10}
WEIGHTED = {"method": "multi-criteria", "aggregator": "exact"}
TESTED = {"name": "holdout", "metrics": ["rmse", "ndcg"], "candidates": "tested", "liked": 4, "k": 3}
HOTELS = {"target": {"path": "hotels.csv", "criteria": list(CRITERIA)}}


def said_of(model, plain="bias", **experiment):
    """A weak `plain` is quick, and leaves it to the control to stop a false claim."""
    models = {"m": model, "plain": {"method": "plain", "model": plain}}
    project = write_registry({"m": model}, top={"models": models}, **{"evaluator": TESTED} | experiment)
    return verdict(project.store, run_experiment(project, "test", cache=False))


def test_a_source_of_noise_is_seldom_said_to_help():
    noisy = (cross_domain(60, 20, cold=0, each=12, noise_source=True, seed=seed) for seed in range(20))
    verdicts = [said_of(JOINT, planted=planted, seed=seed) for seed, planted in enumerate(noisy)]
    assert all("the source" in said and "its control, m without source" in said for said in verdicts)
    assert sum(" helped" in said for said in verdicts) <= 1


def test_a_real_source_is_said_to_help_the_same_model():
    thin_histories = {"name": "given-n", "given": 2, "folds": 4, "metrics": "rmse"}
    said = said_of(JOINT | {"sweeps": 50}, planted=cross_domain(cold=0, each=24), evaluator=thin_histories)
    assert "the source helped on RMSE" in said
    assert "its control, m without source" in said


def test_a_control_that_is_another_method_is_not_enough():
    """On this data `mf` stops early, and `cmf` does better only because noise makes it train for longer."""
    said = said_of(EMCDR | {"method": "cmf"}, planted=cross_domain(cold=0, noise_source=True, seed=11), seed=11)
    assert "its control, m with source shuffled" in said
    assert " helped" not in said


@pytest.mark.parametrize("predictor", ["user-cf", JOINT, SMALL_AUTO], ids=["user-cf", "joint", "auto"])
def test_criteria_that_copy_the_rating_change_nothing(predictor):
    write_csv("hotels.csv", [(*row, *[row[2]] * 3) for row in cross_domain(40, 20, cold=0, each=12).target])
    said = said_of(WEIGHTED | {"predictor": predictor}, dataset=HOTELS)
    assert "the criteria did not help on RMSE" in said
    assert " helped" not in said


def test_criteria_of_noise_are_seldom_said_to_help():
    claims = 0
    for seed in range(20):
        rows, generator = cross_domain(40, 20, cold=0, each=12, seed=seed).target, np.random.default_rng(seed)
        write_csv("hotels.csv", [(*row, *(row[2] + generator.normal(0, 0.1, 3)).round(2).clip(1, 5)) for row in rows])
        said = said_of(WEIGHTED, dataset=HOTELS, seed=seed)
        assert "the criteria" in said
        claims += " helped" in said
    assert claims <= 1


def test_each_extra_has_its_own_control():
    rows, generator = multi_criteria()[0], np.random.default_rng(0)
    write_csv("hotels.csv", rows)
    write_csv("books.csv", [(user, f"s{item}", generator.integers(1, 6)) for user, item, *_ in rows])
    dataset = HOTELS | {"source": "books.csv"}
    source, criteria = said_of(WEIGHTED | {"predictor": JOINT}, dataset=dataset, evaluator=TESTED).split("; ")
    assert "the source did not" in source
    assert " helped" not in source
    assert "its control, m without source" in source
    assert criteria.startswith("the criteria helped on RMSE")
    assert "its control, m without criteria" in criteria


def test_for_known_users_emcdr_and_its_control_are_one_model_that_a_sweep_shares():
    project = write_registry({"m": EMCDR}, evaluator=TESTED, sweep={"selection.top": [1, 0.5]})
    found = figures(project, run_experiment(project, "test"))
    (control,) = [name for name in found if "without" in name]
    assert found[control] == found["m selection.top=1"]


def test_a_tuned_models_control_is_tuned_alike():
    project = write_registry({"m": EMCDR | {"latent_model": {"factors": {"grid": [2, 3]}}}}, tuning={"folds": 2})
    runs = {run.model: run for run in run_experiment(project, "test")}
    assert runs["m without source"].status == "done"
    assert runs["m without source"].config["model"]["tuning"] == runs["m"].config["model"]["tuning"]


NEEDY = """
from tastebridge.core import FactorMethod
from tastebridge.core import TastebridgeError
from tastebridge.core.scoring import fit_biases
from tastebridge.core import hookimpl

class Needy(FactorMethod):
    name, uses_sources = "needy", True

    def fit(self, data, context):
        data.sources[0]
        self.factors = fit_biases(data.target).as_factors()

class Strict(Needy):
    name = "strict"

    def check(self, data):
        if not data.sources:
            raise TastebridgeError("no source")

@hookimpl
def tastebridge_methods():
    return [Needy, Strict]
"""


@pytest.mark.parametrize(
    ("method", "said"), [("needy", "the best model did not beat"), ("strict", "the source did not help")]
)
def test_a_method_that_needs_its_source_runs_and_is_not_credited(cli, method, said):
    Path("needy.py").write_text(NEEDY)
    project = write_registry({"m": method}, top={"plugins": {"files": "needy.py"}})
    assert ("m without source" in plan_experiment(project, "test").models) == (method == "needy")
    assert f"In test, {said}" in cli("run").stdout


def test_a_report_on_two_models_says_what_its_table_does(cli):
    write_registry({"paper": EMCDR, "other": EMCDR | {"method": "cmf"}}, evaluator=COLD_RMSE)
    cli("run")
    for options, baseline in (([], "paper"), (["--baseline", "other"], "other")):
        cli("report", 1, 2, *options, "--tables", "tables")
        assert f"for the best baseline, {baseline}" in Path("tables/tables.md").read_text()


@pytest.mark.parametrize("method", ["ave", {"method": "plain", "model": "ave"}])
def test_ave_is_the_mean_for_unknown_users_and_items_too(method):
    planted = cross_domain()
    model = core.fit(**planted.spec(), method=method)
    ratings = model.predict_ids(["u50", "nobody", "u50", "nobody"], ["t1", "t1", "nothing", "nothing"])["rating"]
    assert list(ratings) == pytest.approx([np.mean([row[2] for row in planted.target])] * 4, abs=1e-4)
