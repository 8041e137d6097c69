"""An experiment's result in one sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from tastebridge.core.experiments.comparison import headline
from tastebridge.core.experiments.measures import ERRORS
from tastebridge.core.experiments.paired import LEVEL, ROUNDING
from tastebridge.core.experiments.plan import BASELINES
from tastebridge.core.experiments.scores import Scores, best_of, gain
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run


def verdict(store: Store, runs: Sequence[Run]) -> str:
    """Whether the source or the criteria helped: the best model that had them against the best that had neither."""
    return verdict_of([Scores.read(store, run) for run in runs])


def verdict_of(scores: Sequence[Scores]) -> str:
    contenders, baselines = [each for each in scores if each.extras], [each for each in scores if not each.extras]
    if not contenders:
        baselines = [each for each in scores if each.role["baseline"]]
        contenders = [each for each in scores if not each.role["baseline"]]
    findings = [found for metric in headline(contenders) if (found := _finding(contenders, baselines, metric))]
    if not findings:
        return f"In {scores[0].run.name}, no model and baseline share a metric, so nothing can be said of what helped."
    first, last = findings[0], findings[-1]
    text = f"In {scores[0].run.name}, {first.subject} {first.claim}"
    if last is not first:
        text += " and " if first.is_ahead == last.is_ahead else " but "
        text += last.claim if last.subject == first.subject else f"{last.subject} {last.claim}"
    return f"{text}."


class _Finding(NamedTuple):
    subject: str
    claim: str
    is_ahead: bool


def _is_control(baseline: Scores, metric: str) -> bool:
    """Whether beating it takes the extras. Any good model beats the simple baselines for someone that it knows."""
    method, for_newcomers = baseline.run.config["model"]["method"], "bias" if metric in ERRORS else "popular"
    is_strong = method not in BASELINES or (baseline.run.config["cold"] and method == for_newcomers)
    return bool(is_strong) and metric in baseline.metrics


def _finding(contenders: Sequence[Scores], baselines: Sequence[Scores], metric: str) -> _Finding | None:
    ours, theirs = best_of(contenders, metric), best_of(baselines, metric)
    if not ours or not theirs or not (found := ours.against(theirs, metric)):
        return None
    # The best of several was picked by these very figures, so its p-value is multiplied by their number.
    tries = sum(metric in each.metrics for each in contenders)
    leads = gain(metric, found.size) > ROUNDING
    is_ahead = leads and found.p is not None and found.p * tries < LEVEL
    subject, done, do = "the best model", "beat the baselines", "beat the baselines"
    if ours.extras and any(_is_control(each, metric) for each in baselines):
        extras = [f"the {name}" for name in sorted(ours.extras, reverse=True)]
        subject, done, do = " and ".join(extras) + " together" * (len(extras) > 1), "helped", "help"
    verb = done if is_ahead else f"did not clearly {do}" if leads else f"did not {do}"
    doubt = ", a gap that may be chance" if leads and not is_ahead else ""
    claim = (
        f"{verb} on {metric.upper()} ({found.value:.4f} for {ours.run.model} "
        f"against {found.baseline:.4f} for the best baseline, {theirs.run.model}{doubt})"
    )
    return _Finding(subject, claim, is_ahead)
