"""The script behind the EMCDR paper's tables, on generated data."""

import json
import runpy
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from helpers.pages import DOCS

from tastebridge import core

EXAMPLE = DOCS.parent / "examples/emcdr-paper"


def write_registry(fractions):
    registry = yaml.safe_load((EXAMPLE / "douban.yaml").read_text())
    registry["datasets"]["douban"] = {"source": "demo:books", "target": "demo:music"}
    for name in ("printed-rmse", "printed-auc"):
        experiment = registry["experiments"][name]
        experiment["models"] = experiment["models"][2:4]
        experiment |= {"sweep": {"latent_model.factors": [2]}, "tuning": {"folds": 2}, "baselines": ["bias"]}
        experiment["evaluator"] |= {"fractions": fractions, "repeats": 2}
    Path("registry.yaml").write_text(yaml.safe_dump(registry))


def tables():
    return CliRunner().invoke(runpy.run_path(EXAMPLE / "tables.py")["main"], ["registry.yaml", "--repeats", "2"])


def test_its_largest_fraction_is_what_run_measures_and_it_resumes():
    write_registry([0.2, 0.5])
    printed, path = tables().stdout, Path("registry.printed-rmse.jsonl")
    assert "| 2 | `MF-LIN` | " in printed and "| 2 | `BPR-LIN` | " in printed
    lines = path.read_text().splitlines(keepends=True)
    project = core.Project()
    for run in core.run_experiment(project, "printed-rmse"):
        ours = [record["figures"]["fraction=0.5"] for record in map(json.loads, lines) if record["label"] == run.model]
        trials = [trial for trial in project.store.runs.trials(run.id) if trial.condition == "fraction=0.5"]
        assert ours == pytest.approx([trial.metrics["rmse"] for trial in trials], abs=1e-9)
    path.write_text("".join(lines[:-2]))
    assert tables().stdout == printed


def test_it_refuses_to_tune_on_test_rows():
    write_registry([0.5, 0.2])
    assert "tuning would see test rows" in tables().stderr
