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
from tastebridge.core.experiments.paired import ROUNDING
from tastebridge.core.experiments.plan import splits_of
from tastebridge.core.experiments.runner import evaluate
from tastebridge.core.experiments.scores import gain
from tastebridge.core.experiments.split import Fold
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.method import Method
from tastebridge.core.tuning.fairness import usual_metric


def pass_gate(
    project: Project, gate: GateSpec, candidate: Choice[Method], spec: DatasetSpec, data: Dataset, context: Context
) -> None:
    """Train the candidate and the baseline on the same splits, and raise unless the candidate wins."""
    method, given = candidate.build(), gate.evaluator
    named = [method, project.method(gate.baseline).build()] if gate.baseline else [method]
    rates = data.target.values is not None and all(each.predicts_ratings for each in named)
    metric = gate.metric or usual_metric(given.build().config if given else EvaluatorConfig.model_construct(), rates)
    baseline = gate.baseline or ("bias" if metric in ERRORS else "popular")
    if metric in ERRORS and not rates:
        raise TastebridgeError(f"the gate's {metric} needs ratings, and a model and a baseline that predict them")
    choice = given or _usual_evaluator(project, method, data, metric)
    if files := (evaluator := choice.build()).held_out_files():
        data = load_dataset(spec, files)[0]
    splits = splits_of(choice, data, context, models=2)

    def measured(model: Choice[Method]) -> float:
        figures = []
        for position in context.track(range(len(splits)), f"Gate: {model.component.name}"):
            fold = Fold(data, splits[position].expanded())
            if metric not in (found := evaluate(model, fold, evaluator, context.child(position)).overall()):
                raise TastebridgeError(f"gate, for '{model.component.name}': {unknown('metric', metric, found)}")
            figures.append(found[metric])
        return statistics.fmean(figures)

    theirs, ours = measured(project.method(baseline)), measured(candidate)
    lead = gain(metric, ours - theirs)
    result = f"{metric} is {ours:.4f} against {theirs:.4f} for '{baseline}' ({evaluator.name})"
    if not lead > gate.margin + ROUNDING:  # Not `<=`: NaN must not pass.
        needed = f", and must be better by more than {gate.margin:g}" if gate.margin else ""
        problem = f"the gate refused the new version: {result}{needed}. Nothing was changed."
        if abs(lead) <= ROUNDING and evaluator.name == "cold-start":
            problem += " A tie means that the source did not help; `gate: {evaluator: holdout}` judges warm ratings."
        raise TastebridgeError(problem)
    logging.getLogger("tastebridge").info(f"Passed the gate: {result}.")


def _usual_evaluator(project: Project, method: Method, data: Dataset, metric: str) -> Choice[Evaluator]:
    """A model that transfers is judged on newcomers; any other could only tie with the baseline there."""
    name = "cold-start" if data.sources and method.uses_sources else "holdout"
    kind, _, length = metric.partition("@")
    settings = {"name": name, "metrics": kind, "k": length or 10}
    evaluator = validate(GateSpec, {"evaluator": settings}, catalog=project.catalog).evaluator
    assert evaluator is not None
    return evaluator
