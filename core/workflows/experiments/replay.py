"""Runs a stored run again from its own record, without the cache."""

from dataclasses import replace

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.project.project import Project
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.cluster.workers import Workers
from tastebridge.core.workflows.experiments.plan import PlannedModel
from tastebridge.core.workflows.experiments.results import require_experiment
from tastebridge.core.workflows.experiments.runner import run_plan
from tastebridge.core.workflows.experiments.stored_plan import changed_figure, plan_of, work_of


def replay(project: Project, number: int, workers: Workers | None = None) -> tuple[Run, str | None]:
    """The new run, and how its metrics differ from the stored ones, if they do."""
    old = require_experiment(project.store.runs.get(number))
    if not any(trial.metrics for trial in project.store.runs.trials(number)):
        raise TastebridgeError(f"run {number} finished no trial, so it has no metrics to repeat")
    work, plan = work_of(project, old), plan_of(project, old, "replayed")
    models = {old.model: PlannedModel(work.models[old.model], old.config["role"] | {"replays": number})}
    (new,) = run_plan(project, replace(plan, models=models), workers, cache=False)
    return new, _difference(project.store, old, new)


def _difference(store: Store, old: Run, new: Run) -> str | None:
    again = {trial.split: trial.metrics for trial in store.runs.trials(new.id)}
    for trial in store.runs.trials(old.id):
        if change := changed_figure(trial.split, trial.metrics, again.get(trial.split, {})):
            changed = [name for name, version in old.versions.items() if new.versions.get(name) != version]
            return change + (f"; the version of {', '.join(changed)} has changed" if changed else "")
    return None
