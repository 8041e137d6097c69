"""The check that a model beats a baseline on held-out rows before it goes live."""

import logging
import statistics

from tastebridge.core.choice import Choice
from tastebridge.core.config import validate
from tastebridge.core.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.loading import DatasetSpec, load_dataset
from tastebridge.core.deployments.spec import GateSpec
from tastebridge.core.engine.project import Project
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.experiments.measures import ERRORS
from tastebridge.core.experiments.runner import evaluate
from tastebridge.core.experiments.split import Fold
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import Method


def pass_gate(
    project: Project, gate: GateSpec, candidate: Choice[Method], spec: DatasetSpec, data: Dataset, context: Context
) -> None:
    """Train the candidate and the baseline on the same splits, and raise unless the candidate wins."""
    method = candidate.build()
    metric = gate.metric or ("rmse" if method.predicts_ratings and data.target.values is not None else "ndcg@10")
    baseline = gate.baseline or ("bias" if metric in ERRORS else "popular")
    evaluator = (gate.evaluator or _usual_evaluator(project, method, data, metric)).build()
    if files := evaluator.held_out_files():
        data = load_dataset(spec, files)[0]
    evaluator.check(data)
    splits = list(evaluator.splits(data, context.child("splits")))
    if not splits or not all(split.train.any() and split.test.any() for split in splits):
        raise TastebridgeError(f"the data is too small for the gate's evaluator, '{evaluator.name}'")

    def measured(choice: Choice[Method]) -> float:
        figures = []
        for position in context.track(range(len(splits)), f"Gate: {choice.component.name}"):
            found = evaluate(choice, Fold(data, splits[position]), evaluator, context.child(position)).overall()
            if metric not in found:
                raise TastebridgeError(f"gate, for '{choice.component.name}': {unknown('metric', metric, found)}")
            figures.append(found[metric])
        return statistics.fmean(figures)

    theirs, ours = measured(project.method(baseline)), measured(candidate)
    lead = theirs - ours if metric in ERRORS else ours - theirs
    result = f"{metric} is {ours:.4f} against {theirs:.4f} for '{baseline}' ({evaluator.name})"
    if not lead > gate.margin:  # Not `<=`: NaN must not pass.
        needed = f", and must be better by more than {gate.margin:g}" if gate.margin else ""
        raise TastebridgeError(f"the gate refused the new version: {result}{needed}. Nothing was changed.")
    logging.getLogger("tastebridge").info(f"Passed the gate: {result}.")


def _usual_evaluator(project: Project, method: Method, data: Dataset, metric: str) -> Choice[Evaluator]:
    """A model that transfers is judged on newcomers; any other could only tie with the baseline there."""
    name = "cold-start" if data.sources and method.uses_sources else "holdout"
    kind, _, length = metric.partition("@")
    settings = {"name": name, "metrics": kind, "k": length or 10}
    evaluator = validate(GateSpec, {"evaluator": settings}, catalog=project.catalog).evaluator
    assert evaluator is not None
    return evaluator
