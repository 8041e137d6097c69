"""What a report says of each experiment."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.project.project import Project
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, GROUP_SIZE
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.cells import figure_cells, in_table_order
from tastebridge.core.workflows.experiments.comparison import comparison, headline
from tastebridge.core.workflows.experiments.run_results import RunResults, averaged_over, meanings_in
from tastebridge.core.workflows.experiments.slicing import Groups, sliced, slices_of
from tastebridge.core.workflows.experiments.verdict import verdict_of

_LEADING = ("model", "verdict", "metric", "condition", "history", "slice", "difference", "low", "high")
"""What a reader needs most of a difference, and so what a narrow screen shows without scrolling."""


@dataclass(frozen=True)
class Section:
    name: str
    scores: list[RunResults]
    differences: Table
    by_history: Table
    baseline: str | None
    groups: Groups
    """Of the experiment's `slices`."""
    slicing_fault: str

    @property
    def verdict(self) -> str:
        return verdict_of(self.scores, self.baseline)

    @property
    def facts(self) -> dict[str, str]:
        run = self.scores[0].run
        dataset = run.config["dataset"]
        parts = dataset["target"] if isinstance(dataset["target"], list) else [dataset["target"]]
        names = [PurePath(file["path"] or "a table").name for file in (*parts, *dataset["source"])]
        target, sources = " + ".join(names[: len(parts)]), names[len(parts) :]
        return {
            "Data": f"{', '.join(sources)} to {target}, shared {dataset['shared']}" if sources else target,
            "Evaluator": run.config["evaluator"]["name"],
            "Splits": str(len({trial // run.seed_count for each in self.scores for trial in each.conditions})),
            "Seed": str(run.seed),
            **({"Seeds per split": str(run.seed_count)} if run.seed_count > 1 else {}),
            "Data hash": run.data_hash,
            "Started": run.started,
        }

    @property
    def spread_note(self) -> str:
        """What the figures in the tables of results are."""
        seeds = self.scores[0].run.seed_count
        trials = max(max(Counter(each.conditions.values()).values(), default=0) for each in self.scores)
        counts = {"splits": -(-trials // seeds), "seeds": seeds}
        over = " and ".join(f"{count} {name}" for name, count in counts.items() if count > 1)
        over += " for each column" if over and averaged_over(self.scores) else ""
        return f"Mean ± standard deviation over {over}." if over else "Each figure is from one split and one seed."

    @property
    def glossary(self) -> dict[str, str]:
        """What each metric is, and which way is better."""
        directions = {True: "Higher is better.", False: "Lower is better.", None: ""}
        return {
            name: f"{meaning.description} {directions[meaning.higher_is_better]}".strip()
            for name, meaning in meanings_in(self.scores).items()
            if GROUP_MARK not in name
        }

    @property
    def problems(self) -> list[str]:
        runs = (each.run for each in self.scores if each.run.status != "done")
        failed = [f"Run {run.id} ({run.model}): {run.status}{f'; {run.error}' if run.error else ''}" for run in runs]
        return failed + ([f"The slices are left out: {self.slicing_fault}"] if self.slicing_fault else [])

    def results(self) -> dict[str, Table]:
        """Means and standard deviations, by title. With several conditions they go across, as in the EMCDR paper."""
        conditions = list(dict.fromkeys(name for each in self.scores for name in each.conditions.values()))
        metrics = in_table_order(meanings_in(self.scores))
        if len(conditions) > 1:
            columns = {name: [each.within(name) for each in self.scores] for name in conditions}
            measured = (metric for metric in [*headline(self.scores), *metrics] if metric)
            return {metric.upper(): self._across(columns, metric) for metric in dict.fromkeys(measured)}
        tables: dict[str, dict[str, list[str | None]]] = {"Results": {}}
        for metric in metrics:
            heading, _, group = metric.partition(GROUP_MARK)
            title = f"Results for {group} users" if group else "Results"
            tables.setdefault(title, {})[heading] = self._cells(self.scores, metric)
        models = [each.run.model for each in self.scores]
        return {title: Table({"model": models, **columns}) for title, columns in tables.items()}

    def results_by_slice(self) -> dict[str, Table]:
        """For the main metrics, with the groups across."""
        pooled = f", {words}" if (words := averaged_over(self.scores)) else ""
        groups = {name: group for name, group in self.groups.items() if any(each.figures for each in group)}
        metrics = headline(self.scores) if groups else ()
        return {f"{metric.upper()} by slice{pooled}": self._across(groups, metric) for metric in metrics}

    def _across(self, columns: Groups, metric: str) -> Table:
        """A row for each model that has the metric."""
        cells = {name: self._cells(scores, metric) for name, scores in columns.items()}
        rows = Table({"model": [each.run.model for each in self.scores], **cells})
        return Table.of(row for row, each in zip(rows, self.scores, strict=True) if metric in each.metrics)

    def _cells(self, scores: Sequence[RunResults], metric: str) -> list[str | None]:
        rivals = [each.values(metric) for each in scores]
        if metric.startswith(GROUP_SIZE + GROUP_MARK):
            return [f"{statistics.fmean(values):,.0f}" if values else None for values in rivals]
        return figure_cells(rivals, metric, meanings_in(self.scores)[metric])

    def comparisons(self) -> dict[str, Table]:
        summaries = (
            {"model": each.run.model, **_place_of(split, each.run), "summary": trial.summary}
            for each in self.scores
            for split, trial in each.trials.items()
            if trial.summary
        )
        tables = {
            "Differences from the baseline": _for_people(self.differences),
            "Differences by history length": _for_people(self.by_history),
            **self.results_by_slice(),
            "Differences by slice": _for_people(comparison(self.scores, self.baseline, groups=self.groups)),
            "What the models chose": Table.of(summaries),
        }
        return {title: table for title, table in tables.items() if table}


def sections_of(project: Project, runs: Iterable[Run], baseline: str | None = None) -> list[Section]:
    """One for each experiment's runs that can be compared with each other."""
    groups: dict[tuple[object, ...], dict[int, Run]] = defaultdict(dict)
    for run in runs:
        groups[run.name, run.data_hash, run.split_hash, json.dumps(run.config["evaluator"])][run.id] = run
    experiments = [
        [RunResults.read(project.store, run) for run in _told_apart(list(group.values()))] for group in groups.values()
    ]
    having = [any(baseline in each.names for each in scores) for scores in experiments]
    sections = []
    for scores, has_it in zip(experiments, having, strict=True):
        # An experiment without that model keeps its usual baseline. A name that none has is a mistake.
        against = baseline if has_it or not any(having) else None
        tables = (comparison(scores, against), comparison(scores, against, by_history=True))
        sections.append(Section(scores[0].run.name, scores, *tables, against, *_groups(project, scores)))
    return sections


def _groups(project: Project, scores: Sequence[RunResults]) -> tuple[Groups, str]:
    """Or why there are none. A slice by an attribute needs the data, which the rest of a report does not."""
    try:
        return sliced(project, scores, slices_of(project, scores[0].run, None)), ""
    except TastebridgeError as error:
        return {}, str(error)


def _place_of(trial: int, run: Run) -> dict[str, int]:
    split, seed = divmod(trial, run.seed_count)
    return {"split": split + 1} | ({"training": seed + 1} if run.seed_count > 1 else {})


def _told_apart(runs: Sequence[Run]) -> list[Run]:
    uses = Counter(run.model for run in runs)
    return [replace(run, model=f"{run.model} (run {run.id})") if uses[run.model] > 1 else run for run in runs]


def _for_people(table: Table) -> Table:
    hidden = {"run", "baseline_run", "p"} | ({"condition"} if len(set(table["condition"])) < 2 else set())
    hidden |= set() if any(table["repeats_needed"]) else {"repeats_needed"}
    names = [name for name in dict.fromkeys([*_LEADING, *table.columns]) if name in table.columns.keys() - hidden]
    return Table({name.replace("_", " "): table[name] for name in names})
