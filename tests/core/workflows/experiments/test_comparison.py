import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import CRITERIA, cross_domain, multi_criteria, write_csv
from helpers.experiments import COLD_RMSE, EMCDR, SMALL_AUTO, write_registry
from scipy import stats

from tastebridge.core import TastebridgeError, compare_runs, run_experiment, verdict
from tastebridge.core.workflows.experiments.planning import plan_experiment

PROBE = {"probe": {"method": "probe"}}


def test_the_source_helps_and_compare_shows_by_how_much(cli):
    models = {"paper": EMCDR, "plain": {"method": "plain", "model": SMALL_AUTO}}
    write_registry({"paper": EMCDR}, top={"models": models}, evaluator={"name": "cold-start", "repeats": 2})
    sentence = cli("run").stdout.splitlines()[-1]
    assert sentence.startswith("In test, the source helped on RMSE (0.")
    assert re.search(r"for paper against 0\.\d+ for (the best baseline|its control), ", sentence)
    rows = {row["metric"]: row for row in cli.rows("compare")}
    assert list(rows) == ["rmse", "ndcg@10", "popularity", "coverage"]
    rmse, means = rows["rmse"], {row["model"]: row["rmse"] for row in cli.rows("run")}
    assert rmse["difference"] == pytest.approx(
        means["paper"] - min(means[name] or 9 for name in means.keys() - {"paper"})
    )
    assert rmse["low"] < rmse["difference"] < rmse["high"] < 0
    assert rmse["p"] < rmse["p_holm"] < 0.05
    assert (rmse["verdict"], rows["coverage"]["verdict"]) == ("better", None)
    assert cli.rows("compare", "--baseline", "paper", "--metric", "rmse")[0]["verdict"] == "worse"
    assert "did you mean 'rmse'" in cli.error("compare", "--metric", "rsme")
    assert "unknown baseline" in cli.error("compare", "--baseline", "nobody")


@pytest.mark.parametrize("shared", ["users", "items"])
def test_a_source_of_noise_does_not_help(shared):
    project = write_registry({"paper": EMCDR}, planted=cross_domain(cold=0, noise_source=True, shared=shared))
    assert "the source did not help on RMSE" in verdict(project.store, run_experiment(project, "test"))


def test_a_lead_within_chance_is_not_called_help():
    project = write_registry({"paper": EMCDR}, evaluator=COLD_RMSE | {"fractions": 0.001, "repeats": 1})
    assert "the source did not clearly help on RMSE" in verdict(project.store, run_experiment(project, "test"))


def test_criteria_are_judged_against_a_model_without_them():
    write_csv("hotels.csv", multi_criteria()[0])
    models = {"weighted": {"method": "multi-criteria", "predictor": "bias", "aggregator": "exact"}}
    project = write_registry(
        models,
        top={"models": models | {"plain": {"method": "plain", "model": "bias"}}},
        dataset={"target": {"path": "hotels.csv", "criteria": list(CRITERIA)}},
        evaluator={"name": "holdout", "metrics": "rmse"},
    )
    runs = run_experiment(project, "test")
    assert [run.model for run in runs] == ["weighted", "ave", "bias", "plain", "weighted without criteria"]
    assert verdict(project.store, runs).startswith("In test, the criteria ")


def test_one_model_under_two_names_and_a_run_against_itself(cli):
    write_registry({"one": EMCDR, "two": EMCDR}, baselines=[])
    assert "did not beat the baselines on RMSE" in cli("run", "--no-cache").stdout
    for pair in ((1, 2), (1, 1)):
        (row,) = cli.rows("compare", *pair)
        assert [row[name] for name in ("difference", "low", "high", "p_holm", "verdict")] == [0, 0, 0, 1, "same"]


def test_history_groups_share_out_the_users():
    planted = cross_domain(cold=0)
    planted.source[:] = [row for place, row in enumerate(planted.source) if place % 16 < 3 or place >= 800]
    project = write_registry({"paper": EMCDR}, planted=planted)
    runs = run_experiment(project, "test")
    whole, groups = compare_runs(project.store, runs), compare_runs(project.store, runs, by_history=True)
    assert groups["history"] == ["1-4", "5-19"]
    assert sum(groups["pairs"]) == whole["pairs"][0]
    assert min(groups["difference"]) < whole["difference"][0] < max(groups["difference"])


def test_the_papers_t_test_pairs_repeats_within_a_sweep(cli):
    models = {"paper": EMCDR, "cmf": EMCDR | {"method": "cmf"}}
    evaluator = COLD_RMSE | {"repeats": 3}
    project = write_registry(models, sweep={"latent_model.factors": [2, 3]}, baselines=[], evaluator=evaluator)
    run_experiment(project, "test")
    rows = cli.rows("compare", "test", "--baseline", "cmf", "--paired-by", "repeat")
    assert [(row["model"], row["baseline"]) for row in rows] == [
        (f"paper latent_model.factors={size}", f"cmf latent_model.factors={size}") for size in (2, 3)
    ]
    repeats = [[trial.metrics["rmse"] for trial in project.store.runs.trials(run)] for run in (3, 4)]
    assert rows[1]["p"] == pytest.approx(stats.ttest_rel(*repeats).pvalue)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 1}, "different splits"),
        ({"planted": cross_domain(cold=0, seed=1)}, "different data"),
        ({"evaluator": COLD_RMSE | {"liked": 4}}, "differ in 'liked'"),
    ],
)
def test_unlike_runs_are_refused(change, reason):
    runs = [run_experiment(write_registry(PROBE, baselines=[], **each), "test")[0] for each in ({}, change)]
    with pytest.raises(TastebridgeError, match=f"runs 1 and 2 cannot be compared: .*{reason}"):
        compare_runs(write_registry(PROBE).store, runs)


@pytest.mark.parametrize("ranking", [{"negatives": 5}, {"candidates": "tested"}, {}], ids=str)
def test_a_run_from_the_first_release_is_refused_only_where_its_lists_were_measured_otherwise(ranking):
    project = write_registry(PROBE, baselines="ave", evaluator={"name": "holdout", "repeats": 1, **ranking})
    runs = run_experiment(project, "test")
    old = [replace(run, config={key: value for key, value in run.config.items() if key != "seeds"}) for run in runs]
    assert compare_runs(project, old, metrics="ndcg")["metric"] == ["ndcg@10"]
    with pytest.raises(TastebridgeError, match="measured lists otherwise") if ranking else nullcontext():
        assert compare_runs(project, [old[0], runs[1]])


def test_what_is_no_comparison(cli):
    write_registry(PROBE, baselines=[])
    assert "no experiments" in cli.error("compare")
    assert not Path("tastebridge.db").exists()
    cli("run")
    cli("fit", "m", "--dataset", "data", "--method", "bias")
    assert "two runs or more" in cli.error("compare")
    assert "run 2 is a fit" in cli.error("compare", 1, 2)
    assert "did you mean 'test'" in cli.error("compare", "tset")


def test_a_noise_source_gets_no_credit_for_what_a_user_rated_in_the_target():
    evaluator = {"name": "given-n", "given": [0, 12], "folds": 2, "metrics": "ndcg"}
    task = {"planted": cross_domain(cold=0, noise_source=True), "evaluator": evaluator}
    for baselines, said in ((None, "the source did not .* plain"), ("ave", "the best model beat the baselines")):
        project = write_registry({"a": SMALL_AUTO}, baselines=baselines, **task)
        assert re.search(said, verdict(project.store, run_experiment(project, "test")))


def test_a_weak_baseline_cannot_show_that_the_source_helped():
    project = write_registry({"paper": EMCDR}, planted=cross_domain(cold=0, noise_source=True), baselines="ave")
    assert "In test, the best model " in verdict(project.store, run_experiment(project, "test"))


def test_plain_has_the_settings_of_auto_and_joins_where_it_can_differ_from_the_biases():
    tuned = SMALL_AUTO | {"graph": {"neighbours": {"grid": [5, 50]}}, "tuning": {"folds": 2}}
    assert "plain" not in plan_experiment(write_registry({"a": tuned}), "test").models
    models = plan_experiment(write_registry({"a": tuned}, evaluator="cold-start"), "test").models
    ours, plain = (models[name].choice.settings() for name in ("a", "plain"))
    assert plain == ours | {
        "model": {"method": "plain", "without": ["source", "criteria"], "shuffled": False, "model": ours["model"]}
    }


def test_only_what_the_winner_had_is_said_to_help():
    rows = multi_criteria()[0]
    write_csv("hotels.csv", rows)
    write_csv("books.csv", [(user, f"s{item}", 3 + place % 2) for place, (user, item, *_) in enumerate(rows)])
    weighted = {"method": "multi-criteria", "predictor": "bias", "aggregator": "exact"}
    project = write_registry(
        {"weighted": weighted, "paper": EMCDR, "plain": {"method": "plain", "model": "bias"}},
        dataset={"source": "books.csv", "target": {"path": "hotels.csv", "criteria": list(CRITERIA)}},
        evaluator={"name": "holdout", "metrics": "rmse", "repeats": 1},
    )
    said = verdict(project.store, run_experiment(project, "test"))
    assert said.startswith("In test, the criteria helped on RMSE")
    assert "source" not in said


def test_an_unfinished_run_is_pointed_out(cli):
    project = write_registry({"b": {"method": "probe", "does": "interrupt"}}, evaluator=COLD_RMSE | {"repeats": 3})
    with pytest.raises(KeyboardInterrupt):
        run_experiment(project, "test")
    assert "Run 1 (b) has the status interrupted" in cli("compare").stderr
