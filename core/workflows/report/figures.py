"""Which charts an experiment's runs give."""

import contextlib
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tastebridge.core.stages.search_space import spelt
from tastebridge.core.workflows.experiments.comparison import headline
from tastebridge.core.workflows.experiments.run_results import RunResults, best_of
from tastebridge.core.workflows.experiments.trial_result import WEIGHT_EDGES
from tastebridge.core.workflows.report.charts import Chart, Line


def charts_of(scores: Sequence[RunResults]) -> Iterator[Chart]:
    scores = [each for each in scores if each.trials]
    models = [each for each in scores if not each.role["baseline"]] or scores
    for metric in headline(models):
        measured = [each for each in models if metric in each.metrics]
        baseline = best_of([each for each in scores if not any(each is model for model in models)], metric)
        yield from _by_condition(measured, baseline, metric)
        yield from _by_sweep(measured, metric)
    yield from _curves(models)
    yield from _weights(models)


def _by_condition(models: Sequence[RunResults], baseline: RunResults | None, metric: str) -> Iterator[Chart]:
    conditions = list(dict.fromkeys(name for each in models for name in each.conditions.values()))
    if len(conditions) < 2:
        return
    setting = conditions[0].partition("=")[0] if "=" in conditions[0] else "condition"
    places = dict(zip(conditions, _positions([name.removeprefix(f"{setting}=") for name in conditions]), strict=True))
    setting = "cold fraction" if setting == "fraction" else setting

    def line(each: RunResults) -> Line:
        points = {places[name]: each.within(name).values(metric) for name in conditions}
        return _line(each.role["model"], points, each is baseline)

    panels = defaultdict(list)
    for each in models:
        panels[spelt(each.role["sweep"])].append(line(each))
    for values, lines in panels.items():
        title = f"{metric.upper()} by {setting}" + (f", {values}" if values else "")
        yield Chart(title, setting, metric.upper(), [*lines, *([line(baseline)] if baseline else [])])


def _by_sweep(models: Sequence[RunResults], metric: str) -> Iterator[Chart]:
    """Means alone: a baseline, or the spread between splits, would dwarf the differences between values."""
    for setting in dict.fromkeys(name for each in models for name in each.role["sweep"]):
        swept = [each for each in models if setting in each.role["sweep"]]
        places = _positions([str(each.role["sweep"][setting]) for each in swept])
        series: dict[str, dict[Any, list[float]]] = defaultdict(dict)
        for each, place in zip(swept, places, strict=True):
            others = {name: value for name, value in each.role["sweep"].items() if name != setting}
            series[f"{each.role['model']} {spelt(others)}".strip()][place] = [statistics.fmean(each.values(metric))]
        lines = [_line(label, points) for label, points in series.items()]
        if len(set(places)) > 1:
            yield Chart(f"{metric.upper()} by {setting}", setting, metric.upper(), lines)


def _curves(models: Sequence[RunResults]) -> Iterator[Chart]:
    by_component: dict[str, dict[bytes, Line]] = defaultdict(dict)
    named_axes: dict[str, tuple[str, str]] = {}
    for each in models:
        trial = next(iter(each.trials.values()))
        named_axes |= trial.curve_axes
        for name, curve in trial.curves.items():
            component, _, place = name.partition(" ")
            line = Line(f"{each.run.model} {place}".strip(), range(1, len(curve) + 1), curve.tolist())
            # Models that share a stage have the same curve.
            by_component[component].setdefault(curve.tobytes(), line)
    for component, lines in by_component.items():
        axes = named_axes.get(component, ("check", "validation loss"))
        yield Chart(f"Training of {component}, first split", *axes, list(lines.values()))


def _weights(models: Sequence[RunResults]) -> Iterator[Chart]:
    middles = ((WEIGHT_EDGES[1:] + WEIGHT_EDGES[:-1]) / 2).tolist()
    for each in models:
        weights = next(iter(each.trials.values())).weights
        if lines := [Line(criterion, middles, counts.tolist()) for criterion, counts in weights.items()]:
            yield Chart(f"Criterion weights of {each.run.model}, first split", "weight", "users", lines)


def _line(label: str, points: dict[Any, list[float]], is_baseline: bool = False) -> Line:
    """Each point's mean and standard deviation."""
    places = [place for place, values in points.items() if values]
    places = places if any(isinstance(place, str) for place in places) else sorted(places)
    spread = [statistics.stdev(points[place]) if len(points[place]) > 1 else 0.0 for place in places]
    return Line(label, places, [statistics.fmean(points[place]) for place in places], spread, is_baseline)


def _positions(texts: list[str]) -> list[float] | list[str]:
    with contextlib.suppress(ValueError):
        return [float(text) for text in texts]
    return texts
