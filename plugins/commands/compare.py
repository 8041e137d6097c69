"""`tastebridge compare`."""

from pathlib import Path
from typing import Literal

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show
from tastebridge.core.cli import experiment_runs
from tastebridge.plugins.commands.results import slice_options, slices_from


@click.command()
@click.argument("runs", nargs=-1)
@click.option(
    "--baseline", metavar="MODEL|RUN", help="What to compare with.  [default: the best baseline, or else the first run]"
)
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Such as ndcg@10, or all. May be repeated.")
@click.option("--by-history", is_flag=True, help="Group users by their number of training interactions.")
@slice_options
@click.option(
    "--paired-by",
    type=click.Choice(["user", "repeat"]),
    default="user",
    show_default=True,
    help="What the significance test pairs.",
)
@common_options
def compare(
    runs: tuple[str, ...],
    baseline: str | None,
    metrics: tuple[str, ...],
    by_history: bool,
    by: tuple[str, ...],
    attributes: Path | None,
    paired_by: Literal["user", "repeat"],
) -> None:
    """Test whether RUNS differ from a baseline. Give run numbers or an experiment; by default the latest one."""
    project = current_project()
    store, slices = project.store, slices_from(by, attributes)
    chosen = experiment_runs(store, runs or [experiment_runs(store)[-1].name])
    if baseline and baseline.isdecimal() and all(baseline not in (str(run.id), run.model) for run in chosen):
        chosen += experiment_runs(store, [baseline])
    show(
        core.compare_runs(
            project,
            chosen,
            baseline=baseline,
            metrics=metrics,
            by_history=by_history,
            slices=slices,
            paired_by=paired_by,
        )
    )
