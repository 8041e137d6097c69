"""The check on held-out rows that a new version beats a baseline and is no worse than the live version."""

import logging
import statistics
from collections.abc import Mapping

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.deployment_spec import GateSpec
from tastebridge.core.project.project import Project
from tastebridge.core.project.tuning_spec import Tuning
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Meaning, Measures
from tastebridge.core.stages.evaluation.metric_choice import MetricChoice, usual_metric
from tastebridge.core.stages.evaluation.timing import timing_of
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig, main_metric, meanings_of, measured_by
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.workflows.deployments.live_version import LiveVersion
from tastebridge.core.workflows.experiments.paired import LEVEL, ROUNDING, paired_by_user
from tastebridge.core.workflows.experiments.splitting import load_and_split
from tastebridge.core.workflows.experiments.trials import evaluate

log = logging.getLogger("tastebridge")


def pass_gate(
    project: Project,
    name: str,
    gate: GateSpec,
    candidate: Choice[Method],
    spec: DatasetSpec,
    loaded: tuple[Dataset, Labels],
    live: LiveVersion | None,
    context: Context,
    rerank: tuple[Choice[Reranker], ...] = (),
) -> None:
    """Train the candidate, the baseline and the live version for the same test rows; raise unless the first wins."""
    data, labels = loaded
    method, given = candidate.build(), gate.evaluator
    named = [method, project.method(gate.baseline).build()] if gate.baseline else [method]
    rates = data.target.values is not None and all(each.predicts_ratings for each in named)
    chosen = _metric_of(project, gate, rates)
    metric, of_ratings = (chosen.label, chosen.judges_ratings) if chosen else (gate.metric or "", False)
    if of_ratings and not rates:
        raise TastebridgeError(f"the gate's {metric} needs ratings, and a model and a baseline that predict them")
    choice = given or _usual_evaluator(project, method, data, chosen, context)
    choice = _also_measuring(choice, [chosen] if chosen else [])
    if rerank and not choice.build().config.rerank:  # Lists are judged as the deployment would serve them.
        choice = Choice(choice.component, choice.config.model_copy(update={"rerank": rerank}))
    if gate.tolerance is None:
        live = None
    # A model can keep its rating error and lose its lists, so the live version is met on both.
    usual = [usual_metric(of_ratings=True)] if data.target.values is not None else []
    usual.append(usual_metric(of_ratings=False).at(choice.build().config.k[0]))
    if live:
        choice = _also_measuring(choice, usual)
    evaluator = choice.build()
    if labels.sample and evaluator.held_out_files():
        raise TastebridgeError("the gate of a fit from parts tests on the sample, so its evaluator can name no files")
    data, labels, splits = load_and_split(spec, choice, context, 2, lambda: project.amendments(name), loaded)
    baseline = gate.baseline or _usual_baseline(Fold(data, splits[0].expanded()), of_ratings)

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

    baseline_model = project.method(baseline)
    theirs = mean(baseline_model, measured(baseline_model))
    ours = mean(candidate, new := measured(candidate))
    meanings = meanings_of(new[0], evaluator.config)
    lead = meanings[metric].gain(ours - theirs)
    result = f"{metric} is {ours:.4f} against {theirs:.4f} for '{baseline}' ({evaluator.name})"
    if not lead > gate.margin + ROUNDING:  # Not `<=`: NaN must not pass.
        needed = f", and must be better by more than {gate.margin:g}" if gate.margin else ""
        problem = f"the gate refused the new version: {result}{needed}. Nothing was changed."
        if abs(lead) <= ROUNDING and evaluator.name == defaults.COLD_EVALUATOR:
            problem += " A tie means that the source did not help; "
            problem += f"`gate: {{evaluator: {defaults.WARM_EVALUATOR}}}` judges warm ratings."
        raise TastebridgeError(problem)
    if live:
        try:
            old = measured(project.method(live.settings), live)
        except TastebridgeError as error:
            raise TastebridgeError(
                f"the gate cannot train {live.reference} again to compare with it: {error}. "
                "To deploy without that, set the gate's `tolerance: null`"
            ) from error
        judged = {name: meanings[name] for name in (metric, *(each.label for each in usual)) if name in meanings}
        result += _no_worse(new, old, judged, gate, live.reference)
    log.info(f"Passed the gate{f' in {data.names[0]}' if spec.data else ''}: {result}.")


def _no_worse(
    new: list[Measures], old: list[Measures], metrics: dict[str, Meaning], gate: GateSpec, reference: str
) -> str:
    """Raise if a metric that both versions have fell by more than the tolerance and by more than chance."""
    results, losses = "", []
    for metric, meaning in metrics.items():
        if all(metric in each.per_user for each in (*new, *old)):
            pairs = [(a.users, a.per_user[metric], b.per_user[metric]) for a, b in zip(new, old, strict=True)]
            # As one repeat: an allowance for the spread of a few repeats would let a clear loss through.
            difference = paired_by_user([pairs])
            result = f"{metric} is {difference.value:.4f} against {difference.baseline:.4f} for {reference}"
            is_large = -meaning.gain(difference.size) > (gate.tolerance or 0) * abs(difference.baseline)
            if is_large and difference.p is not None and difference.p < LEVEL:
                losses.append(result)
            results += f"; {result}"
    if losses:
        raise TastebridgeError(
            f"the gate refused the new version: {', and '.join(losses)}. Nothing was changed. "
            "The gate's `tolerance` says how much worse than the live version it may be"
        )
    return results


def _metric_of(project: Project, gate: GateSpec, rates: bool) -> MetricChoice | None:
    """None for a name that no plugin has, which the gate's evaluator may still measure by itself."""
    config = gate.evaluator.build().config if gate.evaluator else EvaluatorConfig.model_construct()
    if gate.metric is None:
        return main_metric(config, rates)
    if gate.evaluator and gate.metric.partition("@")[0] not in project.catalog.named(MetricFormula.stage):
        return None
    # The gate can judge by whatever a model can be tuned for.
    return validate(Tuning, {"metric": gate.metric}, lambda place: "gate.", catalog=project.catalog).metric


def _also_measuring(choice: Choice[Evaluator], metrics: list[MetricChoice]) -> Choice[Evaluator]:
    """The same evaluator with these metrics too. One that it has already keeps its settings."""
    config = choice.build().config
    if {metric.label for metric in metrics} <= {metric.label for metric in measured_by(config)}:
        return choice
    own = config.metrics or [metric.at(None) for metric in measured_by(config)]
    named = {metric.component.name: metric.at(None) for metric in (*metrics, *own)}
    lengths = dict.fromkeys([*config.k, *(metric.k for metric in metrics if metric.k)])
    return Choice(choice.component, config.model_copy(update={"metrics": (*named.values(),), "k": (*lengths,)}))


def _usual_baseline(fold: Fold, of_ratings: bool) -> str:
    if of_ratings:
        return defaults.RATING_BASELINE
    return defaults.DATED_LIST_BASELINE if timing_of(fold.training) == "clock" else defaults.LIST_BASELINE


def _usual_evaluator(
    project: Project, method: Method, data: Dataset, metric: MetricChoice | None, context: Context
) -> Choice[Evaluator]:
    """A deployed model is asked about the future, so it is judged on that if the data's times allow.

    Otherwise a model that transfers is judged on newcomers; any other could only tie with the baseline there.
    """
    assert metric is not None, "only an evaluator that the gate names can have metrics of its own"
    measuring = {"metrics": metric.at(None), "k": metric.k or defaults.LIST_LENGTH}

    def chosen(settings: Mapping[str, object]) -> Choice[Evaluator]:
        evaluator = validate(GateSpec, {"evaluator": {**settings, **measuring}}, catalog=project.catalog).evaluator
        assert evaluator is not None
        return evaluator

    if timing := timing_of(data):
        by_time = chosen(defaults.TIMED_EVALUATORS[timing])
        try:
            by_time.build().check(data)
            list(by_time.build().splits(data, context))
        except TastebridgeError as error:
            log.warning(f"The gate cannot split by time, so it splits at random: {error}")
        else:
            return by_time
    return chosen(
        {"name": defaults.COLD_EVALUATOR if data.sources and method.uses_sources else defaults.WARM_EVALUATOR}
    )
