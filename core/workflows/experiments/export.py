"""Runs as files: their splits, predictions, lists and metrics per user."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from tastebridge.core.base import defaults
from tastebridge.core.base.arrays import Array
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.table import Table
from tastebridge.core.data.saving import write_rows
from tastebridge.core.project.project import Project
from tastebridge.core.scoring.top_n import EMPTY
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, Measures
from tastebridge.core.stages.evaluation.predictions import Predictions
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.method import Method
from tastebridge.core.store.cache_keys import paths_in
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.comparison import read_results
from tastebridge.core.workflows.experiments.plan import Plan
from tastebridge.core.workflows.experiments.run_results import RunResults, require_comparable
from tastebridge.core.workflows.experiments.split_files import SplitFiles, model_names, names_in, write_columns
from tastebridge.core.workflows.experiments.stored_plan import retrained, same_plan, work_of

EXPORTED_PARTS = ("splits", "predictions", "lists", "users")
log = logging.getLogger("tastebridge")


def export_runs(
    project: Project, runs: Sequence[Run], folder: str | os.PathLike[str], *, only: Collection[str] = ()
) -> None:
    """Write runs on the same splits into a new folder, which appears whole or not at all.

    The store has only the metrics. So the data is read again, and for predictions and lists the models are retrained.
    """
    only = [only] if isinstance(only, str) else only
    if wrong := [part for part in only if part not in EXPORTED_PARTS]:
        raise TastebridgeError(unknown("part", wrong[0], EXPORTED_PARTS))
    if not runs:
        raise TastebridgeError("there are no runs to export")
    require_comparable(runs)
    final = Path(folder).expanduser().resolve()
    try:
        if final.exists() and any(final.iterdir()):
            raise TastebridgeError(f"{folder} is not empty: name a new folder")
        scores = read_results(project.store, {run.id: run for run in runs}.values())
        plan = same_plan(project, runs[0], "exported")
        final.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".tastebridge-", dir=final.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir(0o700)  # The files are personal.
            _write(project, plan, scores, only or EXPORTED_PARTS, draft)
            if final.exists():
                final.rmdir()
            draft.rename(final)
    except OSError as error:
        raise TastebridgeError(f"cannot write {folder}: {error.strerror or error}") from error


def _write(project: Project, plan: Plan, scores: Sequence[RunResults], parts: Collection[str], folder: Path) -> None:
    write_rows(Table.of(_trial_rows(plan, scores), ["run"]), folder / "trials.csv")
    if "splits" in parts:
        registry = _write_splits(project, plan, [each.run for each in scores], folder)
        text = yaml.safe_dump(registry, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
        (folder / "registry.yaml").write_text(text, encoding="utf-8")
    names = names_in(plan.data, plan.labels)
    for each in scores:
        for trial, result in each.trials.items() if "users" in parts else ():
            write_columns(folder / _place(each.run, trial) / "users.csv", _per_user(result.measures, names["users"]))
        if "predictions" not in parts and "lists" not in parts:
            continue
        evaluator = work_of(project, each.run).evaluator.build()
        for trial, predictor, fold, context in retrained(project, each.run, plan):
            answers, test = evaluator.predictions(predictor, fold, context)[max(evaluator.config.k)], fold.test
            place = folder / _place(each.run, trial)
            if "predictions" in parts and test.values is not None and predictor.method.predicts_ratings:
                pairs = {"user": names["users"][test.users], "item": names["items"][test.items]}
                write_columns(place / "predictions.csv", pairs | {"rating": test.rated, "predicted": answers.predicted})
            if "lists" in parts and evaluator.can_measure(predicts_ratings=False):
                write_columns(place / "lists.csv", _lists(answers, evaluator, plan, names["users"]))


def _place(run: Run, trial: int) -> str:
    return f"run-{run.id}/trial-{trial + 1}"


def _split_name(position: int) -> str:
    return f"split-{position + 1}"


def _trial_rows(plan: Plan, scores: Sequence[RunResults]) -> Iterator[dict[str, Any]]:
    for each in scores:
        for trial, figures in each.figures.items():
            split, seed = plan.trials[trial]
            labels = {"run": each.run.id, "model": each.run.model, "condition": each.conditions[trial]}
            # A spreadsheet would round so long a number. With underscores it is text, which `fit --seed` still takes.
            where = {"split": _split_name(split), "seed": f"{seed:_}", "folder": _place(each.run, trial)}
            yield labels | where | figures | {"summary": each.trials[trial].summary}


def _per_user(measures: Measures, users: Array) -> dict[str, Array]:
    """A metric that does not count each user once has its weights beside it."""
    columns = {"user": users[measures.users], "history": measures.history_lengths}
    for name, metric in measures.per_user.items():
        if GROUP_MARK not in name:
            columns[name] = np.where(metric.weights > 0, metric.values**0.5 if metric.root else metric.values, np.nan)
            if not np.isin(metric.weights, (0, 1)).all():
                columns[f"{name}_weight"] = metric.weights
    return columns


def _lists(answers: Predictions, evaluator: Evaluator, plan: Plan, users: Array) -> dict[str, Array]:
    fold, lists = answers.fold, answers.ranks.judged_lists()
    relevant = fold.test.take(evaluator.relevant(fold.test)).of_users(answers.users)
    owners, places = np.nonzero(lists != EMPTY)
    return {
        "user": users[answers.users[owners]],
        "rank": places + 1,
        "item": model_names(fold, plan.labels)["items"][lists[owners, places]],
        "relevant": relevant.take_columns(fold.model_rows("items") >= 0).holds(lists)[owners, places].astype(int),
    }


def _portable(choice: Choice[Method]) -> Any:
    """A model's settings. A tuned one records where its paths start, which is nobody else's business if it has none."""

    def without_folder(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        is_tuned = node.get("method") == defaults.TUNING_METHOD
        return {key: without_folder(value) for key, value in node.items() if not (is_tuned and key == "folder")}

    return choice.settings() if len(set(paths_in(choice))) > 1 else without_folder(choice.settings())


def _write_splits(project: Project, plan: Plan, runs: Sequence[Run], folder: Path) -> dict[str, Any]:
    """Gives a registry with a dataset for each split, and an experiment that repeats its trials."""
    uses = Counter(run.model for run in runs)
    named = {run.model + f" (run {run.id})" * (uses[run.model] > 1): run for run in runs}
    works = {name: work_of(project, run, absolute=True) for name, run in named.items()}
    contenders = [name for name, run in named.items() if not run.config["role"]["baseline"]] or list(named)
    models = {name: _portable(choice) for name, work in works.items() for choice in work.models.values()}
    settings = next(iter(works.values())).evaluator.settings()
    measuring = {key: settings[key] for key in EvaluatorConfig.model_fields if settings[key] not in (None, [])}
    files, datasets, experiments = SplitFiles(plan.data, plan.labels, folder), {}, {}
    for position, split in enumerate(plan.splits):
        name = _split_name(position)
        datasets[name], evaluator = files.write(Fold(plan.data, split.expanded()), name)
        if evaluator:
            experiments[name] = {
                "dataset": name,
                "models": list(contenders),
                "baselines": [each for each in named if each not in contenders],
                "evaluator": {"name": evaluator["name"], **measuring, **evaluator},
                "seeds": [trial.seed for trial in plan.trials if trial.split == position],
            }
    if len(experiments) < len(datasets):
        log.warning(
            "A published split cannot hand over a history, test a training pair again or rank a choice of old items, "
            f"so registry.yaml has no experiment for {len(datasets) - len(experiments):,} of the splits."
        )
    loaded = project.registry.plugins
    plugins = {"files": [str(path.resolve()) for path in loaded.files], "disable": list(loaded.disable)}
    return {"plugins": plugins, "datasets": datasets, "models": models, "experiments": experiments}
