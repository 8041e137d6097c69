"""Runs against a baseline, with intervals and corrected p-values."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from tastebridge.core.base import defaults
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.table import Table
from tastebridge.core.project.project import Project
from tastebridge.core.stages.evaluation import fallback_share
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, Meaning
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments import slicing
from tastebridge.core.workflows.experiments.paired import LEVEL, ROUNDING, Difference, holm
from tastebridge.core.workflows.experiments.run_results import (
    Pairing,
    RunResults,
    best_of,
    meanings_in,
    require_comparable,
)

_COLUMNS = "condition metric slice model run baseline baseline_run value baseline_value difference low high pairs p"


def compare_runs(
    store: Store | Project,
    runs: Sequence[Run],
    *,
    baseline: str | None = None,
    metrics: Collection[str] = (),
    by_history: bool = False,
    slices: object = (),
    paired_by: Pairing = "user",
) -> Table:
    """A row per condition, metric, slice and run. Holm's correction covers the whole table.

    `baseline` is a model's name or a run's number. By default it is, for each metric, the best of the runs that were
    only baselines, or else the first run. `slices` are as in the registry. They may need to read the data again, with
    its plugins, so give the project in place of its store.
    """
    if len(runs) < 2:
        raise TastebridgeError("a comparison needs two runs or more")
    if slices and by_history:
        raise TastebridgeError("give `by_history` or slices, not both: the slice `history` has the same groups")
    require_comparable(runs)
    project = store if isinstance(store, Project) else Project(store=store.database.path)
    scores = read_results(store.store if isinstance(store, Project) else store, runs)
    if slices:
        chosen_metrics(scores, metrics)  # A wrong name must not wait for the slices.
    groups = slicing.sliced(project, scores, slicing.slices_of(project, runs[0], slices)) if slices else None
    table = comparison(scores, baseline, metrics, by_history, paired_by, groups)
    if not table:
        raise TastebridgeError("these runs have no metric in common on any split")
    return table


def read_results(store: Store, runs: Iterable[Run]) -> list[RunResults]:
    """With a warning for each run that is not whole."""
    scores = [RunResults.read(store, run) for run in runs]
    for run in (each.run for each in scores if each.run.status != "done"):
        logging.getLogger("tastebridge").warning(
            f"Run {run.id} ({run.model}) has the status {run.status}, so only the splits that it finished count."
        )
    return scores


def comparison(
    scores: Sequence[RunResults],
    baseline: str | None = None,
    metrics: Collection[str] = (),
    by_history: bool = False,
    paired_by: Pairing = "user",
    groups: slicing.Groups | None = None,
) -> Table:
    """A run meets the same baseline in every group."""
    groups = slicing.by_history(scores) if by_history else groups
    rows, differences, meanings = [], [], meanings_in(scores)
    for condition in dict.fromkeys(name for each in scores for name in each.conditions.values()):
        within = [each.within(condition) for each in scores]
        grouped = {
            name: {each.run.id: each.within(condition) for each in group}
            for name, group in ({"": list(scores)} if groups is None else groups).items()
        }
        for metric in chosen_metrics(scores, metrics):
            # A figure that only describes cannot say which baseline is best.
            deciding = headline(scores)[-1] if meanings[metric].higher_is_better is None else metric
            for ours, theirs in ((a.run, b.run) for a, b in _pairs(within, baseline, deciding or metric)):
                for name, group in grouped.items():
                    if found := group[ours.id].against(group[theirs.id], metric, paired_by):
                        names = (condition, metric, name, ours.model, ours.id, theirs.model, theirs.id)
                        figures = (found.value, found.baseline, found.size, found.low, found.high, found.pairs or None)
                        rows.append(dict(zip(_COLUMNS.split(), (*names, *figures, found.p), strict=True)))
                        differences.append(found)
    _judge(rows, differences, meanings)
    columns = Table.of(rows, (*_COLUMNS.split(), "p_holm", "verdict", "repeats_needed")).columns
    headings = {"slice": "history" if by_history else "slice" if groups is not None else ""}
    return Table({heading: cells for name, cells in columns.items() if (heading := headings.get(name, name))})


def _judge(rows: list[dict[str, Any]], differences: list[Difference], meanings: dict[str, Meaning]) -> None:
    """Add `p_holm`, `verdict` and `repeats_needed` to the rows."""
    for row, corrected in zip(rows, holm([found.p for found in differences]), strict=True):
        row |= {"p_holm": corrected, "verdict": _word(row["difference"], corrected, meanings[row["metric"]])}
    # Holm's correction shares the level among the rows that are still open.
    unclear = [(row, found) for row, found in zip(rows, differences, strict=True) if row["verdict"] == "unclear"]
    for row, found in unclear:
        row["repeats_needed"] = found.repeats_needed(LEVEL / len(unclear))


def headline(scores: Sequence[RunResults]) -> list[str]:
    """Of the metrics that were measured, one for ratings and one for ranking."""
    judging = {name: meaning for name, meaning in meanings_in(scores).items() if meaning.higher_is_better is not None}
    places = {name: place for place, name in enumerate(defaults.HEADLINE_METRICS)}
    preferred = sorted(judging, key=lambda name: places.get(name.partition("@")[0], len(places)))
    firsts = (next((name for name in preferred if judging[name].judges == kind), None) for kind in ("ratings", "lists"))
    return [name for name in firsts if name] or preferred[:1] or [""]


def chosen_metrics(scores: Sequence[RunResults], asked: Collection[str]) -> list[str]:
    measured = meanings_in(scores)
    describing = [name for name, meaning in measured.items() if meaning.higher_is_better is None]
    # The fallback's share and the groups' sizes tell of the test, so a difference in them is no finding.
    measured = {name: each for name, each in measured.items() if name not in fallback_share.MEANINGS}
    describing = [name for name in describing if GROUP_MARK not in name]
    chosen = [] if asked else [*headline(scores), *describing]
    for name in [asked] if isinstance(asked, str) and asked else asked:
        if not (matches := [metric for metric in measured if name.lower() in _names_of(metric)]):
            raise TastebridgeError(unknown("metric", name, measured))
        chosen += matches
    return [name for name in dict.fromkeys(chosen) if name in measured]


def _names_of(metric: str) -> tuple[str, ...]:
    """`NAME@10:warm` is also among `NAME@10` and `NAME`."""
    whole = metric.partition(GROUP_MARK)[0]
    return "all", metric, whole, whole.partition("@")[0]


def _pairs(scores: Sequence[RunResults], baseline: str | None, metric: str) -> Iterator[tuple[RunResults, RunResults]]:
    if baseline is None:
        usual = [each for each in scores if each.role["baseline"]]
        others = [each for each in scores if not each.role["baseline"]]
        if others and (best := best_of(usual, metric)):
            yield from ((each, best) for each in others)
        elif measured := [each for each in scores if metric in each.metrics]:
            yield from ((each, measured[0]) for each in measured[1:])
        return
    named = [each for each in scores if baseline in each.names]
    if not named:
        raise TastebridgeError(unknown("baseline", baseline, (each.run.model for each in scores)))
    for ours in scores:
        # In a sweep, a model meets the baseline that has the same values.
        alike = [each for each in named if each.role["sweep"] == ours.role["sweep"]]
        if (theirs := (alike or named)[0]) is not ours:
            yield ours, theirs


def _word(difference: Any, p: float | None, meaning: Meaning) -> str | None:
    if p is None:
        return None
    if p >= LEVEL:
        return "unclear" if abs(difference) > ROUNDING else "same"
    words = ("higher", "lower") if meaning.higher_is_better is None else ("better", "worse")
    return words[meaning.gain(difference) < 0]
