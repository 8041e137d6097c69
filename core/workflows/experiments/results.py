"""Stored runs as tables."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.table import Table
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run


def metric_table(store: Store, runs: Iterable[Run]) -> Table:
    """A row per run, condition and metric: the mean and standard deviation over the repeats that succeeded."""
    rows = []
    for run in runs:
        repeats = defaultdict(list)
        for trial in store.runs.trials(run.id):
            for metric, value in trial.metrics.items():
                repeats[trial.condition, metric].append(value)
        rows += [
            {
                "run": run.id,
                "experiment": run.name,
                "model": run.model,
                "condition": condition,
                "metric": metric,
                "mean": statistics.fmean(values),
                "sd": statistics.stdev(values) if len(values) > 1 else None,
                "repeats": len(values),
            }
            for (condition, metric), values in repeats.items()
        ]
    return Table.of(rows, ("run", "experiment", "model", "condition", "metric", "mean", "sd", "repeats"))


def run_table(store: Store) -> Table:
    versions = {version.run: version.version for version in store.models.versions()}
    names = ("id", "kind", "name", "version", "model", "status", "started", "seconds", "error")
    rows = [
        vars(run) | {"version": versions.get(run.id), "seconds": round(sum(run.timings.values()), 3)}
        for run in store.runs.all()
    ]
    return Table({name: [row[name] for row in rows] for name in names})


def require_experiment(run: Run) -> Run:
    if run.kind != "experiment":
        raise TastebridgeError(f"run {run.id} is a {run.kind} and has no metrics; only `run` measures models")
    return run


def experiment_runs(store: Store, references: Iterable[str] = ()) -> list[Run]:
    """Runs by number, or by an experiment's name for its latest runs; by default the latest of every experiment."""
    runs = [run for run in store.runs.all() if run.kind == "experiment" and "replays" not in run.config["role"]]
    latest = {run.name: run.batch for run in runs}
    if not (references := list(references)):
        if not runs:
            raise TastebridgeError(f"there are no experiments in {store.database.path}: `tastebridge run` makes them")
        return [run for run in runs if run.batch == latest[run.name]]
    chosen = []
    for reference in references:
        if reference in latest:
            chosen += [run for run in runs if run.batch == latest[reference]]
        elif reference.isdecimal():
            chosen.append(require_experiment(store.runs.get(int(reference))))
        else:
            raise TastebridgeError(unknown("experiment", reference, latest))
    return chosen
