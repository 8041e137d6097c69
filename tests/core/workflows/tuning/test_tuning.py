import inspect
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import cross_domain, loaded
from helpers.experiments import EMCDR, SMALL_AUTO, SMALL_MF, fits, write_registry

from tastebridge import core
from tastebridge.core import Context, Fold, Method, Predictor, TastebridgeError, run_experiment
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.workflows.experiments.planning import plan_experiment
from tastebridge.core.workflows.tuning import Tuning, Wrapper
from tastebridge.plugins.evaluators.cold_start import ColdStart
from tastebridge.plugins.methods.wrappers.inner_folds import inner_evaluator

PLANTED = cross_domain()


def tuned(**settings):
    return write_registry({"m": {"method": "probe", **settings}}).fit("m", "data", "m").predictor.method


def tried(method):
    return [candidate["settings"] for candidate in method.candidates]


def test_a_grid_over_a_third_partys_settings_finds_the_planted_best():
    method = tuned(shift={"grid": [-1, 0, 1]}, steps={"grid": [3, 1]})
    assert (method.inner.config.shift, method.inner.config.steps) == (0, 1)
    assert len(fits("probe")) == 6 * 3 + 1
    assert method.summary().startswith("Tuning chose shift=0 steps=1, with rmse ")


def test_a_search_repeats_and_follows_each_settings_type():
    settings = {"shift": {"search": [-2, 1]}, "steps": {"search": [1, 2]}, "tuning": {"budget": 15, "folds": 2}}
    method = tuned(**settings)
    assert abs(method.inner.config.shift + 0.3 * (method.inner.config.steps - 1)) < 0.2
    assert {(type(values["shift"]), type(values["steps"])) for values in tried(method)} == {(float, int)}
    assert len(tried(method)) == 15
    assert tried(tuned(**settings)) == tried(method)


def test_a_search_trains_no_candidate_twice():
    assert len(tried(tuned(steps={"search": [1, 2]}, tuning={"budget": 8, "folds": 2}))) == 2
    assert len(fits("probe")) == 2 * 2 + 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_setting_that_shapes_only_the_lists_is_chosen_by_them(order):
    settings = SMALL_AUTO | {"graph": {"neighbours": {"grid": [1, 40][::order]}}}
    by_default, by_lists = (
        core.fit(**PLANTED.spec(), method=settings | {"tuning": {"folds": 2, "metric": metric}}).predictor.method
        for metric in (None, "ndcg@10")
    )
    assert by_default.best == by_lists.best
    assert "2 tied, and were ranked by ndcg@10" in by_default.summary()
    assert "tied" not in by_lists.summary()


def test_auto_is_tuned_for_its_lists_in_an_experiment_without_ratings():
    PLANTED.write()
    dataset = {"source": "source.csv", "target": {"path": "target.csv", "implicit": True}}
    model = {"method": "auto", "graph": {"neighbours": {"grid": [1, 40]}}}
    plan = plan_experiment(write_registry({"m": model}, dataset=dataset, evaluator="cold-start"), "test")
    assert plan.models["m"].choice.config.tuning.metric.label == "ndcg@10"
    assert list(plan.models) == ["m", "popular", "m without source"]


def test_a_budget_samples_a_larger_grid(caplog):
    method = tuned(shift={"grid": list(range(50))}, steps={"grid": list(range(50))}, tuning={"budget": 4})
    assert len({tuple(values.values()) for values in tried(method)}) == 4
    assert "random part of a grid of 2,500" in caplog.text


def test_a_failing_candidate_is_passed_over():
    assert "among 2 candidates, of which 1 failed" in tuned(does={"grid": ["fail", ""]}).summary()
    with pytest.raises(RuntimeError, match="planted"):
        tuned(does="fail", shift={"grid": [0, 1]})


def test_more_is_better_for_a_ranking_metric():
    model = core.fit(**PLANTED.spec(), method={"method": {"grid": ["ave", "cmf"]}, "tuning": {"metric": "NDCG@5"}})
    assert (model.predictor.method.inner.name, model.predictor.method.metric) == ("cmf", "ndcg@5")


def test_the_winner_answers_as_if_it_had_been_named(cli):
    fit = ["--method", "emcdr", *PLANTED.write(), "--set"]
    cli("fit", "named", *fit, "latent_model.epochs=30")
    cli("fit", "tuned", *fit, "latent_model.epochs.grid=[1,30]")
    assert cli.rows("recommend", "tuned", "--all") == cli.rows("recommend", "named", "--all")
    lists = [core.Project().load(name).with_rated([("source", "s1", 5)]).recommend() for name in ("named", "tuned")]
    assert lists[0] == lists[1]


def test_a_wrapper_passes_on_every_call():
    calls = {name for name, member in vars(Method).items() if inspect.isfunction(member)}
    # A wrapper trains by `fit` alone, so it offers nothing that follows `fit_columns`.
    calls -= {"fit_columns", "predict_columns", "fold_in_columns", "leave_one_out"}
    not_passed_on = {name for name in calls if getattr(Wrapper, name) is getattr(Method, name)}
    assert not_passed_on == {"check", "fit", "fit_targets", "copy_with", "without", "without_users"}


def test_test_ratings_choose_nothing():
    data = loaded(**PLANTED.spec())[0]
    split = next(ColdStart().splits(data, Context()))
    upset = data.with_target(replace(data.target, values=np.where(split.test, np.float32(1), data.target.values)))
    choice = core.Project().method(EMCDR | {"latent_model": SMALL_MF | {"prior": {"grid": [1, 20]}}})
    assert (
        len({fingerprint(Predictor.fit(choice, Fold(each, split).training, Context())) for each in (data, upset)}) == 1
    )


@pytest.mark.parametrize("cold", [True, False])
def test_inner_folds_test_each_row_once(cold):
    data = loaded(**PLANTED.spec())[0]
    splits = list(inner_evaluator(Tuning(folds=4), True, "shared" if cold else "rows").splits(data, Context()))
    assert (sum(split.test.astype(int) for split in splits) == 1).all()
    assert bool(set(data.target.users[splits[0].test]) & set(data.target.users[splits[0].train])) != cold


def test_an_experiment_gives_each_model_the_same_budget_and_its_own_task():
    models = {
        "searched": {"method": "probe", "shift": {"search": [0.01, 1], "log": True}, "tuning": {"budget": 2}},
        "gridded": {"method": "probe", "shift": {"grid": [1, 2, 3, 4]}, "tuning": {"budget": 3}},
    }
    evaluator = {"name": "cold-start", "repeats": 1, "metrics": "mae"}
    runs = run_experiment(write_registry(models, baselines=[], evaluator=evaluator, tuning={"folds": 2}), "test")
    assert runs[0].config["model"]["tuning"] == runs[1].config["model"]["tuning"]
    assert runs[0].config["model"]["tuning"].items() >= {"budget": 3, "metric": "mae", "hide": "shared"}.items()
    # 96 of the 120 users train, with 16 ratings each, and an inner fold has half of them.
    assert sorted(int(rows) for *_, rows in fits("probe")) == [48 * 16] * 12 + [96 * 16] * 2


REVERSE = """
from tastebridge import core

class Reverse(core.Reranker):
    name = "reverse"

    def rerank(self, candidates, context):
        return candidates.items[::-1]

@core.hookimpl
def tastebridge_rerankers():
    return [Reverse]
"""


def test_tuning_judges_lists_as_the_experiment_makes_them():
    def tuned_in(**lists):
        model = {"method": {"grid": ["ave", "cmf"]}}
        evaluator = {"name": "cold-start", "repeats": 1, "metrics": "ndcg", **lists}
        Path("reverse.py").write_text(REVERSE)
        project = write_registry({"m": model}, top={"plugins": {"files": ["reverse.py"]}}, evaluator=evaluator)
        return plan_experiment(project, "test").models["m"].choice

    data = loaded(**PLANTED.spec())[0]
    plain, upside_down = tuned_in(), tuned_in(rerank="reverse", repeat_items=True)
    assert [Predictor.fit(each, data, Context()).method.inner.name for each in (plain, upside_down)] == ["cmf", "ave"]
    for hide in ("shared", "rows", "future", "last"):
        assert inner_evaluator(upside_down.config.tuning, False, hide).config.repeat_items


def test_candidates_share_factors_and_only_the_winners_are_stored():
    project = write_registry({"m": {"method": "emcdr", "latent_model": "noted", "mapper": {"grid": ["linear", "mlp"]}}})
    run_experiment(project, "test")
    assert len(fits("latent")) == 2 * (3 + 1) * 2
    assert {row["kind"]: row["entries"] for row in project.store.cache.contents()}["latent model"] == 2 * 2


def test_paths_in_a_tuned_model_start_at_the_registry(monkeypatch):
    write_registry({"m": {"method": "probe", "file": {"grid": ["0.txt", "1.txt"]}}})
    for shift in "01":
        Path(f"{shift}.txt").write_text(shift)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    project = core.Project("../registry.yaml")
    project.fit("m", "data", "m")
    assert "file=0.txt" in project.load("m").predictor.method.summary()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"latent_model": {"factors": {"grid": [4, 0]}}}, r"line \d+: models.m.latent_model.factors: .* not 0"),
        ({"latent_model": {"factors": {"grid": []}}}, "latent_model.factors: .*at least 1"),
        ({"latent_model": {"prior": {"search": [0, 1], "log": True}}}, "above 0 with `log`"),
        ({"tuning": {"folds": 2}}, "models.m.tuning: there is nothing to tune"),
        ({"mapper": {"grid": ["linear", "mpl"]}}, "did you mean 'mlp'"),
        ({"mapper": {"grid": [{"name": "mlp", "epochs": {"grid": [1]}}]}}, "cannot hold further grids"),
        ({"mapper": {"grid": ["mlp"]}, "tuning": {"metric": "ndcg"}}, "as in ndcg@10"),
        ({"mapper": {"grid": ["mlp"]}, "tuning": {"budget": 1001}}, "less than or equal to 1000"),
        ({"latent_model": {"grid": ["mf", "bpr"]}, "tuning": {"metric": "rmse"}}, "cannot be tuned for rmse"),
        ({"latent_model": {name: {"grid": list(range(1, 41))} for name in ("factors", "prior")}}, "set tuning.budget"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(TastebridgeError, match=message):
        write_registry({"m": {"method": "emcdr", **settings}}).fit("m", "data", "m")
