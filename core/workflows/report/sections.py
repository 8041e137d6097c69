"""What a report says of each experiment."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from tastebridge.core.base.table import Table
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, GROUP_SIZE
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.comparison import comparison, headline
from tastebridge.core.workflows.experiments.run_results import RunResults, meanings_in
from tastebridge.core.workflows.experiments.verdict import verdict_of


@dataclass(frozen=True)
class Section:
    name: str
    scores: list[RunResults]
    differences: Table
    by_history: Table
    baseline: str | None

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
            "Splits": str(len({split for each in self.scores for split in each.conditions})),
            "Seed": str(run.seed),
            "Data hash": run.data_hash,
            "Started": run.started,
        }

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
        return [f"Run {run.id} ({run.model}): {run.status}{f'; {run.error}' if run.error else ''}" for run in runs]

    def results(self) -> dict[str, Table]:
        """Means and standard deviations, by title. With several conditions they go across, as in the EMCDR paper."""
        conditions = list(dict.fromkeys(name for each in self.scores for name in each.conditions.values()))
        metrics = list(dict.fromkeys(name for each in self.scores for name in each.metrics))
        if len(conditions) < 2:
            columns: dict[str, dict[str, str]] = defaultdict(dict)
            for name in metrics:
                heading, _, group = name.partition(GROUP_MARK)
                columns[f"Results for {group} users" if group else "Results"][heading] = name
            return {
                title: Table.of(
                    {"model": each.run.model} | {heading: _cell(each, name) for heading, name in names.items()}
                    for each in self.scores
                )
                for title, names in (columns or {"Results": {}}).items()
            }
        return {
            metric.upper(): Table.of(
                {"model": each.run.model} | {name: _cell(each.within(name), metric) for name in conditions}
                for each in self.scores
                if metric in each.metrics
            )
            for metric in dict.fromkeys([*headline(self.scores), *metrics])
        }

    def comparisons(self) -> dict[str, Table]:
        summaries = (
            {"model": each.run.model, "split": split + 1, "summary": trial.summary}
            for each in self.scores
            for split, trial in each.trials.items()
            if trial.summary
        )
        tables = {
            "Differences from the baseline": _for_people(self.differences),
            "Differences by history length": _for_people(self.by_history),
            "What the models chose": Table.of(summaries),
        }
        return {title: table for title, table in tables.items() if table}


def sections_of(store: Store, runs: Iterable[Run], baseline: str | None = None) -> list[Section]:
    """One for each experiment's runs that can be compared with each other."""
    groups: dict[tuple[object, ...], dict[int, Run]] = defaultdict(dict)
    for run in runs:
        groups[run.name, run.data_hash, run.split_hash, json.dumps(run.config["evaluator"])][run.id] = run
    experiments = [
        [RunResults.read(store, run) for run in _told_apart(list(group.values()))] for group in groups.values()
    ]
    having = [any(baseline in each.names for each in scores) for scores in experiments]
    sections = []
    for scores, has_it in zip(experiments, having, strict=True):
        # An experiment without that model keeps its usual baseline. A name that none has is a mistake.
        against = baseline if has_it or not any(having) else None
        tables = (comparison(scores, against), comparison(scores, against, by_history=True))
        sections.append(Section(scores[0].run.name, scores, *tables, against))
    return sections


def _told_apart(runs: Sequence[Run]) -> list[Run]:
    uses = Counter(run.model for run in runs)
    return [replace(run, model=f"{run.model} (run {run.id})") if uses[run.model] > 1 else run for run in runs]


def _cell(scores: RunResults, metric: str) -> str | None:
    if not (values := scores.values(metric)):
        return None
    if metric.startswith(GROUP_SIZE + GROUP_MARK):
        return f"{statistics.fmean(values):,.0f}"
    return f"{statistics.fmean(values):.4f}" + (f" ± {statistics.stdev(values):.4f}" if len(values) > 1 else "")


def _for_people(table: Table) -> Table:
    hidden = {"run", "baseline_run", "p"} | ({"condition"} if len(set(table["condition"])) < 2 else set())
    return Table({name.replace("_", " "): cells for name, cells in table.columns.items() if name not in hidden})
