"""Which charts an experiment's runs give."""

import contextlib
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tastebridge.core.stages.search_space import spelt
from tastebridge.core.workflows.experiments.comparison import headline
from tastebridge.core.workflows.experiments.run_results import RunResults, averaged_over, best_of
from tastebridge.core.workflows.experiments.trial_result import WEIGHT_EDGES
from tastebridge.core.workflows.report.charts import Chart, Line
from tastebridge.core.workflows.report.styles import other_colour

Colours = Mapping[str, str]


def charts_of(scores: Sequence[RunResults], colours: Colours) -> Iterator[Chart]:
    scores = [each for each in scores if each.trials]
    models = [each for each in scores if not each.role["baseline"]] or scores
    for metric in headline(models):
        measured = [each for each in models if metric in each.metrics]
        baseline = best_of([each for each in scores if not any(each is model for model in models)], metric)
        yield from _by_sweep(measured, metric, colours)
        yield from _by_condition(measured, baseline, metric, colours)
    yield from _curves(models, colours)
    yield from _weights(models)


def _by_condition(
    models: Sequence[RunResults], baseline: RunResults | None, metric: str, colours: Colours
) -> Iterator[Chart]:
    conditions = list(dict.fromkeys(name for each in models for name in each.conditions.values()))
    if len(conditions) < 2:
        return
    setting = conditions[0].partition("=")[0] if "=" in conditions[0] else "condition"
    places = dict(zip(conditions, _positions([name.removeprefix(f"{setting}=") for name in conditions]), strict=True))
    setting = "cold fraction" if setting == "fraction" else setting

    def line(each: RunResults) -> Line:
        points = {places[name]: each.within(name).values(metric) for name in conditions}
        return _line(each.role["model"] + " (baseline)" * (each is baseline), colours[each.role["model"]], points)

    panels = defaultdict(list)
    for each in models:
        panels[spelt(each.role["sweep"])].append(line(each))
    for values, lines in panels.items():
        title = f"{metric.upper()} by {setting}" + (f", {values}" if values else "")
        lines += [line(baseline)] if baseline else []
        note = "Bars are standard deviations." if any(any(each.spread or ()) for each in lines) else ""
        yield Chart(title, setting, metric.upper(), lines, note)


def _by_sweep(models: Sequence[RunResults], metric: str, colours: Colours) -> Iterator[Chart]:
    """Means alone: a baseline, or the spread between splits, would dwarf the differences between values."""
    for setting in dict.fromkeys(name for each in models for name in each.role["sweep"]):
        swept = [each for each in models if setting in each.role["sweep"]]
        places = _positions([str(each.role["sweep"][setting]) for each in swept])
        series: dict[tuple[str, str], dict[Any, list[float]]] = defaultdict(dict)
        for each, place in zip(swept, places, strict=True):
            others = {name: value for name, value in each.role["sweep"].items() if name != setting}
            series[each.role["model"], spelt(others)][place] = [statistics.fmean(each.values(metric))]
        lines = [_line(f"{name} {rest}".strip(), colours[name], points) for (name, rest), points in series.items()]
        if len(set(places)) > 1:
            note = f"Figures are {words}." if (words := averaged_over(swept)) else ""
            yield Chart(f"{metric.upper()} by {setting}", setting, metric.upper(), lines, note)


def _curves(models: Sequence[RunResults], colours: Colours) -> Iterator[Chart]:
    by_component: dict[str, dict[bytes, Line]] = defaultdict(dict)
    named_axes: dict[str, tuple[str, str]] = {}
    for each in models:
        trial = next(iter(each.trials.values()))
        named_axes |= trial.curve_axes
        for name, curve in trial.curves.items():
            component, _, place = name.partition(" ")
            label = f"{each.run.model} {place}".strip()
            line = Line(label, colours[each.role["model"]], range(1, len(curve) + 1), curve.tolist())
            # Models that share a stage have the same curve.
            by_component[component].setdefault(curve.tobytes(), line)
    for component, lines in by_component.items():
        axes = named_axes.get(component, ("check", "validation loss"))
        yield Chart(f"Training of {component}, first split", *axes, list(lines.values()))


def _weights(models: Sequence[RunResults]) -> Iterator[Chart]:
    middles = ((WEIGHT_EDGES[1:] + WEIGHT_EDGES[:-1]) / 2).tolist()
    for each in models:
        weights = next(iter(each.trials.values())).weights
        if np.count_nonzero(sum(weights.values())) > 1:  # Equal weights leave nothing to draw.
            lines = [Line(name, other_colour(k), middles, weights[name].tolist()) for k, name in enumerate(weights)]
            yield Chart(f"Criterion weights of {each.run.model}, first split", "weight", "users", lines)


def _line(label: str, colour: str, points: dict[Any, list[float]]) -> Line:
    """Each point's mean and standard deviation."""
    places = [place for place, values in points.items() if values]
    places = places if any(isinstance(place, str) for place in places) else sorted(places)
    spread = [statistics.stdev(points[place]) if len(points[place]) > 1 else 0.0 for place in places]
    return Line(label, colour, places, [statistics.fmean(points[place]) for place in places], spread)


def _positions(texts: list[str]) -> list[float] | list[str]:
    with contextlib.suppress(ValueError):
        return [float(text) for text in texts]
    return texts
