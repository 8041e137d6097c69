import os
from pathlib import Path

import psutil
import pytest
from helpers.experiments import write_registry

from tastebridge.core import Context, Project, Workers, fit, recommend_on, run_experiment
from tastebridge.core.base import cgroups
from tastebridge.core.base.context import all_cores, current_threads, using_threads

# A count that is never the default.
CHOSEN = os.cpu_count() + 1


@pytest.mark.parametrize("limited", ["pod/job", "pod", "."])
@pytest.mark.parametrize(("quota", "expected"), [(50_000, 1), (250_000, 3), (6_400_000, 16), (None, 16)])
@pytest.mark.parametrize("version", [1, 2])
def test_a_containers_quota_bounds_the_default(tmp_path, monkeypatch, version, quota, expected, limited):
    for group in ("pod/job", "pod", "."):
        given = quota if group == limited else None
        files = {
            1: {f"cpu/{group}/cpu.cfs_quota_us": given or -1, f"cpu/{group}/cpu.cfs_period_us": 100_000},
            2: {f"{group}/cpu.max": f"{given or 'max'} 100000"},
        }
        for name, text in files[version].items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(f"{text}\n")
    Path("own").write_text("5:cpuset:/other\n" + {1: "4:cpu,cpuacct:/pod/job\n", 2: "0::/pod/job\n"}[version])
    monkeypatch.setattr(cgroups, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda process: range(16), raising=False)
    assert all_cores.__wrapped__() == expected


def test_a_choice_of_threads_ends_with_its_block():
    with pytest.raises(KeyError), using_threads(CHOSEN), using_threads(None):
        assert Context().threads == CHOSEN
        raise KeyError
    assert current_threads() == all_cores()


def chosen():
    return Context(threads=CHOSEN)


USES = {
    "fit command": lambda cli, model: cli(
        "fit", "n", "--target", "target.csv", "--method", "bias", "--threads", CHOSEN
    ),
    "check command": lambda cli, model: cli("--threads", CHOSEN, "check"),
    "predict command": lambda cli, model: cli("predict", "m", "target.csv", "--threads", CHOSEN),
    "fit": lambda cli, model: fit("target.csv", method="bias", threads=CHOSEN),
    "project": lambda cli, model: Project(threads=CHOSEN).fit("n", "data", "bias"),
    "experiment": lambda cli, model: run_experiment(Project(threads=CHOSEN), "test"),
    "predict": lambda cli, model: model.predict("target.csv", context=chosen()),
    "history": lambda cli, model: model.with_history("target.csv", context=chosen()),
    "recommend": lambda cli, model: model.recommend(Path("target.csv"), context=chosen()),
    "batches": lambda cli, model: model.recommend_in_batches(Path("target.csv"), context=chosen()),
    "workers": lambda cli, model: recommend_on(Workers(), model, Path("target.csv"), context=chosen()),
}


@pytest.mark.parametrize("use", USES)
def test_the_reader_gets_the_chosen_threads(cli, monkeypatch, use):
    model = write_registry({"bias": {"method": "bias"}}).fit("m", "data", "bias")
    counts = set()

    class Watched(Context):
        def map(self, function, jobs):
            counts.add(self.threads)
            return super().map(function, jobs)

    monkeypatch.setattr("tastebridge.core.data.reading.table.Context", Watched)
    USES[use](cli, model)
    assert counts == {CHOSEN}
    assert current_threads() == all_cores()
