"""A stored run's data, splits and models, made again from its record. The store keeps none of them."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from tastebridge.core.base.blas import one_blas_thread
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.project import Project
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.store.runs import Run
from tastebridge.core.store.stage_cache import StageCache
from tastebridge.core.workflows.experiments.paired import ROUNDING
from tastebridge.core.workflows.experiments.plan import Plan
from tastebridge.core.workflows.experiments.trials import Work

Settings = TypeVar("Settings", bound=BaseModel)


class Retrained(NamedTuple):
    trial: int
    predictor: Predictor
    fold: Fold
    context: Context


def recorded(kind: type[Settings], settings: object, project: Project, run: Run, *, absolute: bool = False) -> Settings:
    """Settings from a run's record, whose paths start in the folder that it was run in."""
    folder = (project.store.database.path.resolve().parent / run.config["folder"]).resolve()
    is_here = folder == Path.cwd().resolve() and not absolute
    return validate(kind, settings, catalog=project.catalog, folder=Path() if is_here else folder)


def work_of(project: Project, run: Run, *, absolute: bool = False) -> Work:
    settings: dict[str, Any] = {"evaluator": run.config["evaluator"], "models": {run.model: run.config["model"]}}
    return recorded(Work, settings, project, run, absolute=absolute)


def plan_of(project: Project, run: Run, purpose: str) -> Plan:
    """Without models. `purpose` ends the sentence "it cannot be"."""
    dataset, evaluator = recorded(DatasetSpec, run.config["dataset"], project, run), work_of(project, run).evaluator
    plan = Plan.of(project, run.name, dataset, evaluator, run.seed, run.config.get("seeds", 1))
    if plan.data_hash != run.data_hash:
        raise TastebridgeError(f"the data has changed since run {run.id}, so it cannot be {purpose}")
    return plan


def same_plan(project: Project, run: Run, purpose: str) -> Plan:
    """For setting stored figures beside the rows that they were measured on."""
    plan = plan_of(project, run, purpose)
    if plan.split_hash != run.split_hash:
        raise TastebridgeError(f"the evaluator no longer makes the splits of run {run.id}, so it cannot be {purpose}")
    return plan


def retrained(project: Project, run: Run, plan: Plan) -> Iterator[Retrained]:
    """The model of each trial that succeeded, checked to give the stored figures. Cached stages are used."""
    work, stages = work_of(project, run), StageCache(project.store.cache.get)
    done = [trial for trial in project.store.runs.trials(run.id) if not trial.error]
    for trial in project.context().track(done, f"Training {run.model} again"):
        split, seed = plan.trials[trial.split]
        fold, context = (
            Fold(plan.data, plan.splits[split].expanded()),
            Context(seed, project.context().threads, cache=stages),
        )
        with one_blas_thread():
            predictor = Predictor.fit(work.models[run.model], fold.training, context)
            figures = work.evaluator.build().measure(predictor, fold, context).overall()
            # The engine may have added figures to those of the evaluator.
            if change := changed_figure(trial.split, trial.metrics, trial.metrics | figures):
                raise TastebridgeError(
                    f"run {run.id} ({run.model}) no longer gives its stored figures: {change}. Run the experiment again"
                )
            yield Retrained(trial.split, predictor, fold, context)


def changed_figure(trial: int, stored: Mapping[str, float], new: Mapping[str, float]) -> str | None:
    for metric, value in stored.items():
        # Another kind of processor may round the last digits differently.
        if not math.isclose(value, now := new.get(metric, math.nan), abs_tol=ROUNDING):
            return f"{metric} in trial {trial + 1} was {value:.6f} and is now {now:.6f}"
    return None
