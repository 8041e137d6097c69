"""Runs an experiment: every model on every split, each model recorded as a run. Only this process writes the store."""

import contextlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from tastebridge.core.base.plurals import counted
from tastebridge.core.project.project import Project
from tastebridge.core.store.runs import Run, Trial
from tastebridge.core.workflows.cluster.workers import Workers
from tastebridge.core.workflows.experiments.execution import Execution
from tastebridge.core.workflows.experiments.plan import Plan, Seeds
from tastebridge.core.workflows.experiments.planning import plan_experiment
from tastebridge.core.workflows.experiments.trial_result import TrialResult
from tastebridge.core.workflows.experiments.trials import Outcome

log = logging.getLogger("tastebridge")


def run_experiment(
    project: Project, name: str, *, seeds: Seeds | None = None, workers: Workers | None = None, cache: bool = True
) -> list[Run]:
    """`seeds` takes the place of the experiment's own. Without `cache`, the store's cache is not read or added to."""
    return run_plan(project, plan_experiment(project, name, seeds), workers, cache)


def run_experiments(
    project: Project,
    names: Sequence[str],
    *,
    seeds: Seeds | None = None,
    workers: Workers | None = None,
    cache: bool = True,
) -> list[list[Run]]:
    """`run_experiment` for each, once all are known to be able to run."""
    # The later plans are made twice, so that only one experiment's data is in memory at a time.
    for name in names[1:]:
        plan_experiment(project, name, seeds)
    return [run_experiment(project, name, seeds=seeds, workers=workers, cache=cache) for name in names]


def run_plan(project: Project, plan: Plan, workers: Workers | None = None, cache: bool = True) -> list[Run]:
    runs, execution = project.store.runs, Execution(project, plan, workers or Workers(), cache)
    shared = {
        "dataset": plan.dataset.model_dump(mode="json"),
        "evaluator": plan.evaluator.settings(),
        "seeds": plan.seeds,
        "fit_seeds": [trial.seed for trial in plan.trials],
        "slices": [each.model_dump(mode="json") for each in plan.slices],
        "cold": plan.data.shared if plan.is_cold else None,
        # Where relative paths start, as seen from the store: a replay then works from anywhere, and after a move.
        "folder": os.path.relpath(Path.cwd(), project.store.database.path.resolve().parent),
    }
    record = (plan.seed, plan.data_hash, project.versions(), plan.split_hash)
    started = [
        Run("experiment", plan.name, label, shared | {"model": each.choice.settings(), "role": each.role}, *record)
        for label, each in plan.models.items()
    ]
    with runs.recording(started) as ids, contextlib.closing(execution.outcomes()) as outcomes:
        run_of = dict(zip(plan.models, ids, strict=True))
        steps = project.context().track(range(len(ids) * len(plan.trials)), plan.name)
        for _, (position, outcome) in zip(steps, outcomes, strict=True):
            runs.add_trial(run_of[outcome.label], _trial(plan, position, outcome), outcome.result)
        for run in ids:
            trials = runs.trials(run)
            error = next((trial.error for trial in trials if trial.error), None)
            runs.finish(run, {"trials": sum(trial.seconds for trial in trials)}, error)
    if execution.trials_reused or execution.stages_reused:
        log.info(
            f"Reused {execution.trials_reused:,} of {counted(len(ids) * len(plan.trials), 'trials')} "
            f"and {counted(execution.stages_reused, 'trained stages')}."
        )
    return [runs.get(run) for run in ids]


def _trial(plan: Plan, position: int, outcome: Outcome) -> Trial:
    split, seed = plan.trials[position]
    condition = plan.splits[split].condition
    if outcome.result is None:
        log.warning(f"{outcome.label} failed on split {split + 1}, with the seed {seed}: {outcome.error}")
        return Trial(position, condition, 0, {}, outcome.error)
    result = TrialResult.read(outcome.result)
    for warning in result.warnings:
        log.warning(warning)
    return Trial(position, condition, result.seconds, result.measures.overall())
