"""The check on held-out rows that a new version beats a baseline and is no worse than the live version."""

import logging
import statistics

from tastebridge.core.choice import Choice
from tastebridge.core.config import validate
from tastebridge.core.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.loading import DatasetSpec, load_dataset
from tastebridge.core.deployments.live_version import LiveVersion
from tastebridge.core.deployments.spec import GateSpec
from tastebridge.core.engine.project import Project
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.experiments.measures import ERRORS, Measures
from tastebridge.core.experiments.paired import LEVEL, ROUNDING, paired_by_user
from tastebridge.core.experiments.plan import splits_of
from tastebridge.core.experiments.runner import evaluate
from tastebridge.core.experiments.scores import gain
from tastebridge.core.experiments.split import Fold
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.method import Method
from tastebridge.core.tuning.fairness import usual_metric

log = logging.getLogger("tastebridge")


def pass_gate(
    project: Project,
    gate: GateSpec,
    candidate: Choice[Method],
    spec: DatasetSpec,
    loaded: tuple[Dataset, Labels],
    live: LiveVersion | None,
    context: Context,
) -> None:
    """Train the candidate, the baseline and the live version for the same test rows; raise unless the first wins."""
    data, labels = loaded
    method, given = candidate.build(), gate.evaluator
    named = [method, project.method(gate.baseline).build()] if gate.baseline else [method]
    rates = data.target.values is not None and all(each.predicts_ratings for each in named)
    metric = gate.metric or usual_metric(given.build().config if given else EvaluatorConfig.model_construct(), rates)
    baseline = gate.baseline or ("bias" if metric in ERRORS else "popular")
    if metric in ERRORS and not rates:
        raise TastebridgeError(f"the gate's {metric} needs ratings, and a model and a baseline that predict them")
    choice = given or _usual_evaluator(project, method, data, metric)
    if gate.tolerance is None:
        live = None
    if live:
        choice = _with_ratings_and_lists(choice, data)
    if files := (evaluator := choice.build()).held_out_files():
        data, labels = load_dataset(spec, files)
    splits = splits_of(choice, data, context, models=2)

    def measured(model: Choice[Method], version: LiveVersion | None = None) -> list[Measures]:
        found = []
        for position in context.track(range(len(splits)), f"Gate: {model.component.name}"):
            fold = Fold(data, splits[position].expanded())
            fold = version.on_own_data(fold, labels) if version else fold
            found.append(evaluate(model, fold, evaluator, context.child(position)))
        return found

    def mean(model: Choice[Method], measures: list[Measures]) -> float:
        figures = [each.overall() for each in measures]
        if lacking := [found for found in figures if metric not in found]:
            raise TastebridgeError(f"gate, for '{model.component.name}': {unknown('metric', metric, lacking[0])}")
        return statistics.fmean(found[metric] for found in figures)

    rival = project.method(baseline)
    theirs = mean(rival, measured(rival))
    ours = mean(candidate, new := measured(candidate))
    lead = gain(metric, ours - theirs)
    result = f"{metric} is {ours:.4f} against {theirs:.4f} for '{baseline}' ({evaluator.name})"
    if not lead > gate.margin + ROUNDING:  # Not `<=`: NaN must not pass.
        needed = f", and must be better by more than {gate.margin:g}" if gate.margin else ""
        problem = f"the gate refused the new version: {result}{needed}. Nothing was changed."
        if abs(lead) <= ROUNDING and evaluator.name == "cold-start":
            problem += " A tie means that the source did not help; `gate: {evaluator: holdout}` judges warm ratings."
        raise TastebridgeError(problem)
    if live:
        try:
            old = measured(project.method(live.settings), live)
        except TastebridgeError as error:
            raise TastebridgeError(
                f"the gate cannot train {live.reference} again to compare with it: {error}. "
                "To deploy without that, set the gate's `tolerance: null`"
            ) from error
        result += _no_worse(new, old, [metric, "rmse", f"ndcg@{evaluator.config.k[0]}"], gate, live.reference)
    log.info(f"Passed the gate: {result}.")


def _no_worse(new: list[Measures], old: list[Measures], metrics: list[str], gate: GateSpec, reference: str) -> str:
    """Raise if a metric that both versions have fell by more than the tolerance and by more than chance."""
    results, losses = "", []
    for metric in dict.fromkeys(metrics):
        if all(metric in each.per_user for each in (*new, *old)):
            pairs = [(a.users, a.per_user[metric], b.per_user[metric]) for a, b in zip(new, old, strict=True)]
            # As one repeat: an allowance for the spread of a few repeats would let a clear loss through.
            difference = paired_by_user([pairs])
            result = f"{metric} is {difference.value:.4f} against {difference.baseline:.4f} for {reference}"
            is_large = -gain(metric, difference.size) > (gate.tolerance or 0) * abs(difference.baseline)
            if is_large and difference.p is not None and difference.p < LEVEL:
                losses.append(result)
            results += f"; {result}"
    if losses:
        raise TastebridgeError(
            f"the gate refused the new version: {', and '.join(losses)}. Nothing was changed. "
            "The gate's `tolerance` says how much worse than the live version it may be"
        )
    return results


def _with_ratings_and_lists(choice: Choice[Evaluator], data: Dataset) -> Choice[Evaluator]:
    """The same evaluator, measuring both: a model can keep its rating error and lose its lists."""
    if not (named := choice.build().config.metrics):
        return choice
    metrics = dict.fromkeys([*named, *(["ndcg"] if data.target.values is None else ["rmse", "ndcg"])])
    return Choice(choice.component, choice.config.model_copy(update={"metrics": tuple(metrics)}))


def _usual_evaluator(project: Project, method: Method, data: Dataset, metric: str) -> Choice[Evaluator]:
    """A model that transfers is judged on newcomers; any other could only tie with the baseline there."""
    name = "cold-start" if data.sources and method.uses_sources else "holdout"
    kind, _, length = metric.partition("@")
    settings = {"name": name, "metrics": kind, "k": length or 10}
    evaluator = validate(GateSpec, {"evaluator": settings}, catalog=project.catalog).evaluator
    assert evaluator is not None
    return evaluator
