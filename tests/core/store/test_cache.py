import contextlib
import importlib
import sqlite3
import sys
from pathlib import Path

import pytest
from helpers import cross_domain, loaded
from helpers.experiments import COLD_RMSE, EMCDR, figures, fits, write_registry

from tastebridge.core import Choice, Config, Context, Project, run_experiment
from tastebridge.core.store import cache_keys as keys
from tastebridge.core.store.stage_cache import with_temporary_cache
from tastebridge.plugins.methods.baselines.bias import Bias

NOTED = {"method": "emcdr", "latent_model": "noted"}


def run(model=NOTED, **settings):
    project = write_registry({"model": model}, baselines=[], **settings)
    return figures(project, run_experiment(project, "test"))


def test_another_mapper_reuses_the_factors():
    linear = run()
    assert len(fits("latent")) == 4
    assert run(NOTED | {"mapper": "mlp"}) != linear
    assert len(fits("latent")) == 4


@pytest.mark.parametrize(
    ("change", "trained"),
    [
        ({}, 0),
        ({"seed": 1}, 4),
        ({"planted": cross_domain(cold=0, seed=1)}, 4),
        ({"evaluator": COLD_RMSE | {"repeats": 3}}, 2),
        ({"evaluator": COLD_RMSE | {"fractions": [0.1, 0.2]}}, 2),
    ],
)
def test_only_what_changed_is_trained(change, trained):
    run()
    run(**change)
    assert len(fits("latent")) == 4 + trained


def test_other_metrics_are_measured_on_the_same_factors():
    run()
    assert list(run(evaluator=COLD_RMSE | {"metrics": "mae"})["model"][0]) == ["mae", "fallback", "fallback_ratings"]
    assert len(fits("latent")) == 4


def test_threads_are_not_in_the_key_but_a_plugins_text_is():
    run()
    run_experiment(Project(threads=2), "test")
    assert len(fits("latent")) == 4
    Path("probes.py").write_text(Path("probes.py").read_text() + "# edited\n")
    run_experiment(Project(), "test")
    assert len(fits("latent")) == 8


def test_a_packages_helper_is_part_of_its_code_version(monkeypatch):
    Path("outside").mkdir()
    Path("outside/__init__.py").write_text("from tastebridge.core import Component\nclass Part(Component): ...\n")
    monkeypatch.syspath_prepend(Path.cwd())
    part, versions = importlib.import_module("outside").Part, []
    for text in ("A = 1", "A = 2", "A = 1"):
        Path("outside/helper.py").write_text(text)
        keys._class_version.cache_clear()
        keys._package_version.cache_clear()
        versions.append(keys.code_version(Choice(part, Config())))
    del sys.modules["outside"]
    assert versions[0] == versions[2] != versions[1]


def test_a_file_that_a_setting_names_is_in_the_key():
    results = []
    for shift in "01":
        Path("shift.txt").write_text(shift)
        results.append(run({"method": "probe", "file": "shift.txt"}))
    assert results[0] != results[1]


def test_cached_stages_give_the_same_figures():
    run(EMCDR)
    cached, project = run(EMCDR | {"mapper": "mlp"}), Project()
    assert cached == figures(project, run_experiment(project, "test", cache=False))


def test_a_component_with_private_state_is_trained_each_time():
    for metric in ("rmse", "mae"):
        assert metric in run(NOTED | {"mapper": "private"}, evaluator=COLD_RMSE | {"metrics": metric})["model"][0]


def test_changing_a_fitted_component_leaves_the_cache_alone():
    data, context = loaded(**cross_domain().spec())[0], with_temporary_cache(Context())
    context.fit(Choice(Bias, Config()), data).factors.items[:] = 0
    assert context.fit(Choice(Bias, Config()), data).factors.items.any()


def test_a_damaged_entry_is_computed_again():
    before = run()
    with contextlib.closing(sqlite3.connect("tastebridge.db")) as connection, connection:
        connection.execute("DELETE FROM chunks WHERE artifact IN (SELECT artifact FROM cache)")
    assert run() == run() == before
    assert len(fits("latent")) == 8


def test_the_limit_drops_stages_before_trials(cli):
    run(EMCDR, top={"cache": {"gigabytes": 8e-6}})
    held = {row["kind"]: row for row in cli.rows("cache")}
    assert sum(row["megabytes"] for row in held.values()) <= 0.008
    assert held["trial"]["entries"] == 2


def test_clearing_frees_the_space_and_keeps_the_runs(cli):
    assert cli.rows("cache") == []
    write_registry({"model": EMCDR | {"latent_model": {"factors": 100}}})
    cli("run")
    size, compared = Path("tastebridge.db").stat().st_size, cli.rows("compare")
    assert "Freed 0." in cli("cache", "clear").stderr
    assert Path("tastebridge.db").stat().st_size < size - 250_000
    assert (cli.rows("cache"), cli.rows("compare")) == ([], compared)
    cli("run", "--no-cache")
    assert cli.rows("cache") == []
