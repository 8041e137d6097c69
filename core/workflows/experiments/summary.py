"""The table of an experiment's results: a row per model, and a column per metric."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tastebridge.core.base.table import Table
from tastebridge.core.project.project import Project
from tastebridge.core.stages.evaluation import fallback_share
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, GROUP_SIZE, Meaning
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.cells import figure_cells, in_table_order
from tastebridge.core.workflows.experiments.comparison import chosen_metrics, read_results
from tastebridge.core.workflows.experiments.run_results import RunResults, meanings_in
from tastebridge.core.workflows.experiments.slicing import sliced, slices_of


@dataclass(frozen=True)
class _Row:
    labels: dict[str, Any]
    """`experiment`, `condition`, `model` and `run`; for a group, also its number of `users`."""
    figures: dict[str, list[float]]
    """Each metric's value in each trial."""
    block: object
    """Equal for rows that were tested on the same thing."""


@dataclass(frozen=True)
class Summary:
    rows: list[_Row]
    """Block by block."""
    meanings: dict[str, Meaning]
    """Of the metrics, in the order of their columns."""

    def numbers(self, *, deviations: bool = True) -> Table:
        """Each metric's mean over the trials, followed by their standard deviation, as `NAME` and `NAME_sd`."""
        columns = self._labels()
        for metric in self.meanings:
            values = [row.figures.get(metric, []) for row in self.rows]
            columns[metric] = [statistics.fmean(each) if each else None for each in values]
            if deviations and metric not in fallback_share.MEANINGS:
                columns[f"{metric}_sd"] = [statistics.stdev(each) if len(each) > 1 else None for each in values]
        return Table(columns)

    def for_paper(self, decimals: int = 4, *, percent: bool = False) -> Table:
        """Cells such as `0.9123 ± 0.0040`, with the best of each condition marked.

        With `percent`, the metrics of lists have the same digits as percentages: 0.0558 is 5.58.
        """
        labels = self._labels()
        columns = {name: cells for name, cells in labels.items() if name == "model" or len(set(cells)) > 1}
        if len(set(zip(labels["experiment"], labels["model"], strict=True))) == len(set(labels["run"])):
            columns.pop("run", None)
        for metric, meaning in self.meanings.items():
            if metric not in fallback_share.MEANINGS or any(any(row.figures.get(metric, ())) for row in self.rows):
                if percent and meaning.judges == "lists":
                    columns[f"{metric} (%)"] = self._cells(metric, 100, max(decimals - 2, 0))
                else:
                    columns[metric] = self._cells(metric, 1, decimals)
        return Table(columns)

    def _labels(self) -> dict[str, list[Any]]:
        return Table.of((row.labels for row in self.rows), ("experiment", "condition", "model", "run")).columns

    def _cells(self, metric: str, scale: float, decimals: int) -> list[Any]:
        blocks = itertools.groupby(self.rows, lambda row: row.block)
        rivals = ([row.figures.get(metric, []) for row in rows] for _, rows in blocks)
        meaning = self.meanings[metric]
        return [cell for each in rivals for cell in figure_cells(each, metric, meaning, scale=scale, decimals=decimals)]


def summarise(
    project: Project, runs: Iterable[Run], *, metrics: Collection[str] = (), slices: object = None
) -> Summary:
    """A row per condition and run, where a group of users or items is a further condition.

    `slices` are written as in the registry, and by default are those that each experiment had there.
    """
    scores = read_results(project.store, runs)
    measured = meanings_in(scores)
    usual = [name for name, each in measured.items() if each.higher_is_better is not None]
    usual += [name for name in measured if name in fallback_share.MEANINGS]
    shown = chosen_metrics(scores, metrics) if metrics else in_table_order({name: measured[name] for name in usual})
    alike = defaultdict(list)
    for each in scores:
        alike[each.run.name, each.run.data_hash, each.run.split_hash].append(each)
    blocks = defaultdict(list)
    for key, batch in alike.items():
        for row in _rows(batch, key, shown):
            blocks[row.block].append(row)
        for name, group in sliced(project, batch, slices_of(project, batch[0].run, slices)).items():
            for row in _rows(group, key, [metric for metric in shown if GROUP_MARK not in metric], name):
                blocks[row.block].append(row)
    meanings = {name.partition(GROUP_MARK)[0]: measured[name] for name in shown}
    return Summary([row for block in blocks.values() for row in block], meanings)


def _rows(scores: Sequence[RunResults], key: object, metrics: Sequence[str], slice_name: str = "") -> Iterator[_Row]:
    for results in scores:
        for condition in dict.fromkeys(results.conditions.values()):
            each = results.within(condition)
            # An evaluator's own groups are named in the metric, as in `rmse:warm`.
            groups: dict[str, dict[str, list[float]]] = defaultdict(dict)
            for name in metrics:
                if values := each.values(name):
                    metric, _, group = name.partition(GROUP_MARK)
                    groups[group][metric] = values
            for group, figures in groups.items():
                words = " ".join(filter(None, (condition, slice_name, group and f"{GROUP_SIZE}={group}")))
                labels = {"experiment": each.run.name, "condition": words, "model": each.run.model, "run": each.run.id}
                if slice_name:
                    sizes = [float(len(each.trials[trial].measures.users)) for trial in each.figures]
                else:
                    sizes = each.values(f"{GROUP_SIZE}{GROUP_MARK}{group}")
                size = {GROUP_SIZE: round(statistics.fmean(sizes))} if sizes else {}
                yield _Row(labels | size, figures, (key, words))
