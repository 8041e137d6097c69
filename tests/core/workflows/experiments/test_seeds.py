import re
import statistics

import pytest
from helpers import cross_domain, write_csv
from helpers.experiments import COLD_RMSE, EMCDR, figures, fits, write_registry
from scipy import stats

from tastebridge.core import TastebridgeError, compare_runs, run_experiment, verdict

FIXED = {"name": "fixed", "test": "test.csv", "metrics": "rmse"}


def published(models, **experiment):
    planted = cross_domain(cold=0)
    write_csv("test.csv", planted.target[::5])
    del planted.target[::5]
    return write_registry(models, planted=planted, evaluator=FIXED, **experiment)


def test_a_published_split_is_trained_with_each_seed_and_pooled(cli):
    project = published({"paper": EMCDR}, baselines="bias", seeds=3)
    paper, bias = cli.rows("run")
    errors = [trial.metrics["rmse"] for trial in project.store.runs.trials(1)]
    assert len(set(errors)) == 3
    assert (paper["rmse"], paper["rmse_sd"]) == pytest.approx((statistics.fmean(errors), statistics.stdev(errors)))
    assert bias["rmse_sd"] == 0
    (row,) = cli.rows("compare", "--paired-by", "repeat")
    assert row["p"] == pytest.approx(stats.ttest_1samp(errors, bias["rmse"]).pvalue)
    assert "repeats every metric" in cli("run", "--replay", 1).stdout


def test_more_seeds_keep_the_earlier_trials(cli):
    project = write_registry({"p": {"method": "probe"}, "paper": EMCDR}, baselines=[])
    once = figures(project, run_experiment(project, "test"))["paper"]
    cli("run", "--seeds", 3)
    assert len(fits("probe")) == 2 * 3
    assert [trial.metrics for trial in project.store.runs.trials(4)][::3] == once
    assert "number of seeds" in cli.error("compare", 1, 4)


def test_the_seeds_of_one_split_are_one_repeat():
    project = write_registry({"p": {"method": "probe"}}, baselines="ave")
    once, often = (compare_runs(project.store, run_experiment(project, "test", seeds=seeds)) for seeds in (1, 4))
    assert (often["low"], often["p"]) == (pytest.approx(once["low"]), pytest.approx(once["p"]))


@pytest.mark.parametrize("seeds", [2, [7, 8]])
def test_fit_with_a_recorded_seed_gives_the_trials_model(cli, seeds):
    published({"paper": EMCDR}, baselines=[], seeds=seeds)
    cli("run")
    record = cli.rows("runs", "show", 1)
    assert seeds in (2, record["config"]["fit_seeds"])
    actual = [row[2] for row in cross_domain(cold=0).target[::5]]
    errors = []
    for seed in record["config"]["fit_seeds"]:
        cli("fit", "again", "--dataset", "data", "--method", "paper", "--seed", seed)
        predicted = [row["rating"] for row in cli.rows("predict", "again", "test.csv")]
        errors.append(statistics.fmean((a - b) ** 2 for a, b in zip(actual, predicted, strict=True)) ** 0.5)
    (stored,) = (row for row in record["metrics"] if row["metric"] == "rmse")
    assert (stored["mean"], stored["sd"]) == pytest.approx(
        (statistics.fmean(errors), statistics.stdev(errors)), abs=1e-6
    )


@pytest.mark.parametrize(("seeds", "reason"), [(0, "greater than"), ([1, 1], "twice"), ([], "at least"), (True, "int")])
def test_bad_seeds_are_refused(seeds, reason):
    with pytest.raises(TastebridgeError, match=f"seeds: .*{reason}"):
        run_experiment(write_registry({"paper": EMCDR}), "test", seeds=seeds)


def test_a_gap_that_lacks_repeats_is_told_how_many_and_they_settle_it():
    def run(repeats):
        evaluator = COLD_RMSE | {"repeats": repeats}
        project = write_registry(
            {"p": {"method": "probe", "does": "vary"}},
            baselines="worse",
            seed=1,
            evaluator=evaluator,
            top={"models": {"p": {"method": "probe", "does": "vary"}, "worse": {"method": "probe", "shift": 3}}},
        )
        runs = run_experiment(project, "test")
        return verdict(project.store, runs), compare_runs(project.store, runs, baseline="worse")

    said, table = run(2)
    needed = int(re.search(r"may be chance, which about (\d+) repeats in place of 2 would settle", said)[1])
    assert table["repeats_needed"] == [needed]
    said, table = run(needed)
    assert "the best model beat" in said and table["repeats_needed"] == [None]
