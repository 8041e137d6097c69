import shutil
from pathlib import Path

import pytest
from helpers import cross_domain
from helpers.experiments import COLD_RMSE, EMCDR, figures, fits, write_registry

from tastebridge.core import Project, run_experiment

PROBE = {"method": "probe"}


def test_a_failed_trial_is_recorded_and_the_rest_go_on(cli):
    project = write_registry({"broken": PROBE | {"does": "fail"}, "sound": PROBE})
    assert "run 1 (broken) failed: RuntimeError: planted" in cli.error("run")
    assert [run.status for run in project.store.runs.all()] == ["failed", "done", "done", "done"]
    assert [trial.error for trial in project.store.runs.trials(1)] == ["RuntimeError: planted"] * 2
    assert "no metrics to repeat" in cli.error("run", "--replay", 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": {"source": "source.csv", "target": {"path": "target.csv", "implicit": True}}}, "needs ratings"),
        ({"baselines": ["popular"]}, "model 'popular': it only ranks"),
        ({"sweep": {"shiftt": [1, 2]}}, "did you mean 'shift'"),
        ({"sweep": {"shift": list(range(40)), "steps": list(range(40))}}, "limit of 1,000 combinations"),
        ({"sweep": {"shift": list(range(1000))}, "evaluator": COLD_RMSE | {"repeats": 101}}, "limit of 100,000"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(cli, settings, message):
    cross_domain().write()
    write_registry({"probe": PROBE}, **settings)
    assert message in cli.error("run")
    assert not fits("probe")
    assert not Path("tastebridge.db").exists()


def test_a_later_experiment_is_checked_before_the_first_trains(cli):
    first = {"dataset": "data", "models": "probe", "evaluator": COLD_RMSE}
    write_registry({"probe": PROBE}, top={"experiments": {"first": first, "second": first | {"models": "popular"}}})
    assert "it only ranks" in cli.error("run")
    assert not fits("probe")


def test_an_interrupted_experiment_resumes():
    project = write_registry({"p": PROBE | {"does": "interrupt"}}, baselines=[], evaluator=COLD_RMSE | {"repeats": 4})
    with pytest.raises(KeyboardInterrupt):
        run_experiment(project, "test")
    assert project.store.runs.get(1).status == "interrupted"
    resumed = run_experiment(project, "test")
    assert len(fits("probe")) == 3 + 2
    assert figures(project, resumed) == figures(project, run_experiment(project, "test", cache=False))


def test_a_warning_is_heard_again_from_the_cache(cli):
    write_registry({"p": PROBE | {"does": "warn"}}, baselines=[])
    assert [cli("run").stderr.count("planted warning") for _ in range(2)] == [1, 1]
    assert len(fits("probe")) == 2


def test_a_run_replays_from_its_record_after_a_move(cli, monkeypatch):
    Path("project").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("project")
        write_registry({"paper": EMCDR | {"mapper": {"grid": ["linear", "mlp"]}}}, baselines=[])
        cli("run")
    shutil.move("project", "moved")
    for number in (1, 2):
        replayed = cli("run", "--replay", number, "--store", "moved/tastebridge.db", "--threads", 2)
        assert f"Run {number + 1} repeats every metric of run {number}." in replayed.stdout


def test_a_replay_trains_again_and_notices_change(cli):
    Path("shift.txt").write_text("0")
    write_registry({"p": PROBE | {"file": "shift.txt"}}, baselines=[])
    cli("run")
    Path("shift.txt").write_text("1")
    assert "run 2 does not repeat run 1: rmse in trial 1 was" in cli.error("run", "--replay", 1)
    cross_domain(seed=1).write()
    assert "the data has changed since run 1" in cli.error("run", "--replay", 1)


def test_the_example_registries_are_valid():
    registries = list((Path(__file__).parents[4] / "examples/emcdr-paper").glob("*.yaml"))
    assert len(registries) == 2
    for path in registries:
        ratings = Project(path).registry.experiments["ratings"]
        assert len(ratings.evaluator.config.fractions) * ratings.evaluator.config.repeats == 50
