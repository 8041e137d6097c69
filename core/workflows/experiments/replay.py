"""Runs a stored run again from its own record, without the cache."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.project import Project
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.cluster.workers import Workers
from tastebridge.core.workflows.experiments.paired import ROUNDING
from tastebridge.core.workflows.experiments.plan import Plan, PlannedModel
from tastebridge.core.workflows.experiments.results import require_experiment
from tastebridge.core.workflows.experiments.runner import run_plan
from tastebridge.core.workflows.experiments.trials import Work


def replay(project: Project, number: int, workers: Workers | None = None) -> tuple[Run, str | None]:
    """The new run, and how its metrics differ from the stored ones, if they do."""
    old = require_experiment(project.store.runs.get(number))
    if not any(trial.metrics for trial in project.store.runs.trials(number)):
        raise TastebridgeError(f"run {number} finished no trial, so it has no metrics to repeat")
    folder = (project.store.database.path.resolve().parent / old.config["folder"]).resolve()
    place: dict[str, Any] = {"catalog": project.catalog, "folder": Path() if folder == Path.cwd().resolve() else folder}
    settings = {"evaluator": old.config["evaluator"], "models": {old.model: old.config["model"]}}
    work, dataset = validate(Work, settings, **place), validate(DatasetSpec, old.config["dataset"], **place)
    plan = Plan.of(old.name, dataset, work.evaluator, project.context(old.seed), old.config.get("seeds", 1))
    if plan.data_hash != old.data_hash:
        raise TastebridgeError(f"the data has changed since run {number}, so it cannot be replayed")
    models = {old.model: PlannedModel(work.models[old.model], old.config["role"] | {"replays": number})}
    (new,) = run_plan(project, replace(plan, models=models), workers, cache=False)
    return new, _difference(project.store, old, new)


def _difference(store: Store, old: Run, new: Run) -> str | None:
    again = {trial.split: trial.metrics for trial in store.runs.trials(new.id)}
    for trial in store.runs.trials(old.id):
        for metric, value in trial.metrics.items():
            # Another kind of processor may round the last digits differently.
            if not math.isclose(value, now := again.get(trial.split, {}).get(metric, math.nan), abs_tol=ROUNDING):
                changed = [name for name, version in old.versions.items() if new.versions.get(name) != version]
                cause = f"; the version of {', '.join(changed)} has changed" if changed else ""
                return f"{metric} in trial {trial.split + 1} was {value:.6f} and is now {now:.6f}{cause}"
    return None
