"""The chart that compares the models: for one metric, each model's figure with its interval, the best first."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.errors import import_extra
from tastebridge.core.workflows.experiments.comparison import headline
from tastebridge.core.workflows.experiments.paired import ROUNDING
from tastebridge.core.workflows.experiments.run_results import RunResults, averaged_over, best_of

MOST_MODELS = 15


@dataclass(frozen=True)
class Estimate:
    model: str
    colour: str
    value: float
    interval: tuple[float, float] | None
    marks: list[str]


@dataclass(frozen=True)
class Ranking:
    """The page draws it as rows of text and bars, so that a long name can wrap and still stand by its figure."""

    title: str
    note: str
    estimates: list[Estimate]
    ticks: list[float]

    def percent(self, value: float) -> float:
        """How far along the axis a value is."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def rankings_of(scores: Sequence[RunResults], colours: Mapping[str, str]) -> list[Ranking]:
    """One for ratings and one for lists, where they were measured."""
    measured = {metric: [each for each in scores if metric in each.metrics] for metric in headline(scores)}
    return [_ranking(own, metric, colours) for metric, own in measured.items() if own]


def _ranking(scores: Sequence[RunResults], metric: str, colours: Mapping[str, str]) -> Ranking:
    best, meaning = best_of(scores, metric), scores[0].meanings[metric]
    assert best is not None
    ranked = sorted(scores, key=lambda each: -meaning.gain(statistics.fmean(each.values(metric))))
    shown = [each for place, each in enumerate(ranked) if place < MOST_MODELS or each.role["baseline"] or each is best]
    estimates = [_estimate(each, best, metric, colours[each.role["model"]]) for each in shown]
    notes = [f"{'Higher' if meaning.higher_is_better else 'Lower'} is better"]
    notes += filter(None, [averaged_over(scores)])
    if len(shown) < len(ranked):
        notes.append(f"the best {MOST_MODELS} of {len(ranked)} runs, and the baselines")
    ends = [end for each in estimates for end in each.interval or (each.value,)]
    locator = import_extra("matplotlib.ticker", "report").MaxNLocator(4, steps=[1, 2, 5, 10])
    ticks = locator.tick_values(min(ends) - ROUNDING, max(ends) + ROUNDING) if np.ptp(ends) else ends[0] + np.r_[-1, 1]
    return Ranking(f"{metric.upper()} by model", "; ".join(notes) + ".", estimates, (ticks.round(9) + 0.0).tolist())


def _estimate(scores: RunResults, best: RunResults, metric: str, colour: str) -> Estimate:
    values, best_values = scores.values(metric), best.values(metric)
    value, marks = statistics.fmean(values), []
    if len(values) < len(best_values):
        marks.append(f"{len(values)} of {len(best_values)} trials")
    elif abs(value - statistics.fmean(best_values)) <= ROUNDING:
        marks.append("best")
    if scores.role["baseline"]:
        marks.append("control" if scores.role.get("control") else "baseline")
    return Estimate(scores.run.model, colour, value, interval_of(scores, metric), marks)


def interval_of(scores: RunResults, metric: str) -> tuple[float, float] | None:
    """The 95% interval of a run's figure. It is that of its difference from a run in which every user scores 0."""
    trials = {}
    for split, trial in scores.trials.items():
        zeros = {name: replace(own, values=np.zeros_like(own.values)) for name, own in trial.measures.per_user.items()}
        trials[split] = replace(trial, measures=replace(trial.measures, per_user=zeros))
    nothing = replace(scores, trials=trials, figures={split: {metric: 0.0} for split in scores.figures})
    is_per_user = any(metric in trial.measures.per_user for trial in trials.values())
    found = scores.against(nothing, metric, "user" if is_per_user else "repeat")
    if found is None or found.low is None or found.high is None:
        return None
    is_never_negative = all(
        (own.values >= 0).all() if (own := trial.measures.per_user.get(metric)) else min(scores.values(metric)) >= 0
        for trial in scores.trials.values()
    )
    return max(found.low, 0) if is_never_negative else found.low, found.high
