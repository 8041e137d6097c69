"""Runs an experiment: every model on every split, each model recorded as a run."""

import logging
import time

from tastebridge.core.choice import Choice
from tastebridge.core.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.engine.project import Project
from tastebridge.core.engine.registry import ExperimentSpec, entry
from tastebridge.core.errors import TastebridgeError, describe
from tastebridge.core.experiments.measures import Measures
from tastebridge.core.experiments.split import Fold
from tastebridge.core.packing import fingerprint, pack
from tastebridge.core.predictor import Predictor, one_blas_thread
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import Method
from tastebridge.core.store.runs import Run, Trial

log = logging.getLogger("tastebridge")


def evaluate(choice: Choice[Method], fold: Fold, evaluator: Evaluator, context: Context) -> Measures:
    """Fit on a fold's training data and measure on its test rows."""
    with one_blas_thread():
        return evaluator.measure(Predictor.fit(choice, fold.training, context), fold, context)


def run_experiment(project: Project, name: str) -> list[Run]:
    spec = entry(project.registry.experiments, "experiment", name)
    dataset, evaluator = project.registry.datasets[spec.dataset], spec.evaluator.build()
    data, labels = load_dataset(dataset, evaluator.held_out_files())
    evaluator.check(data)
    models = _models(project, spec, evaluator, data)
    context = project.context(spec.seed)
    splits = list(evaluator.splits(data, context.child("splits")))
    if not splits or not all(split.train.any() and split.test.any() for split in splits):
        raise TastebridgeError(
            f"'{evaluator.name}' leaves nothing to train on or nothing to test: the data is too small"
        )

    shared_config = {"dataset": dataset.model_dump(mode="json"), "evaluator": spec.evaluator.settings()}
    data_hash, split_hash, versions = fingerprint((data, labels)), fingerprint(splits), project.versions()
    runs = [
        Run(
            "experiment",
            name,
            label,
            shared_config | {"model": choice.settings()},
            spec.seed,
            data_hash,
            versions,
            split_hash,
        )
        for label, choice in models.items()
    ]
    with project.store.runs.recording(runs) as ids:
        for position in context.track(range(len(splits)), name):
            fold = Fold(data, splits[position])
            for run, (label, choice) in zip(ids, models.items(), strict=True):
                started, measures, error = time.perf_counter(), None, None
                try:
                    measures = evaluate(choice, fold, evaluator, context.child(position))
                except Exception as failure:  # One failed trial must not cost the others.
                    error = describe(failure)
                    log.warning(f"{label} failed on split {position + 1}: {error}")
                metrics = measures.overall() if measures else {}
                trial = Trial(position, fold.split.condition, time.perf_counter() - started, metrics, error)
                project.store.runs.add_trial(run, trial, pack({"measures": measures}) if measures else None)
        for run in ids:
            trials = project.store.runs.trials(run)
            error = next((trial.error for trial in trials if trial.error), None)
            project.store.runs.finish(run, {"trials": sum(trial.seconds for trial in trials)}, error)
    return [project.store.runs.get(run) for run in ids]


def _models(project: Project, spec: ExperimentSpec, evaluator: Evaluator, data: Dataset) -> dict[str, Choice[Method]]:
    """The experiment's models, which must all be able to run, and those of the baselines that can."""
    models = {}
    for label in dict.fromkeys([*spec.models, *spec.baselines]):
        choice = project.method(label)
        method = choice.build()
        try:
            method.check(data)
            if not evaluator.can_measure(method.predicts_ratings):
                raise TastebridgeError("it only ranks, but the evaluator measures only rating errors")
            models[label] = choice
        except TastebridgeError as error:
            if label in spec.models:
                raise TastebridgeError(f"model '{label}': {error}") from None
    return models
