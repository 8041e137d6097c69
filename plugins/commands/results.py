"""`tastebridge results`, and the options that choose a slice."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tastebridge.core import common_options, current_project, show, summarise
from tastebridge.core.cli import FILE, experiment_runs, output_format


def slice_options(command: Callable[..., None]) -> Callable[..., None]:
    by = click.option(
        "--by", multiple=True, metavar="SLICE", help="Such as history:5,20 or gender or item.genre. May be repeated."
    )
    attributes = click.option("--attributes", type=FILE, help="The table for --by, in place of the dataset's.")
    return by(attributes(command))


def slices_from(by: tuple[str, ...], attributes: Path | None) -> list[dict[str, Any]]:
    if attributes and not by:
        raise click.UsageError("--attributes needs --by")
    return [{"by": text, "attributes": attributes} for text in by]


@click.command()
@click.argument("runs", nargs=-1)
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Such as ndcg@10, or all. May be repeated.")
@slice_options
@click.option("--decimals", type=click.IntRange(0, 12), default=4, show_default=True, help="For text and LaTeX.")
@click.option("--percent", is_flag=True, help="In text and LaTeX, give the metrics of lists in percent.")
@common_options
def results(
    runs: tuple[str, ...],
    metrics: tuple[str, ...],
    by: tuple[str, ...],
    attributes: Path | None,
    decimals: int,
    percent: bool,
) -> None:
    """Show the mean metrics of RUNS. Give run numbers or experiments; by default the latest one."""
    project = current_project()
    chosen = experiment_runs(project.store, runs or [experiment_runs(project.store)[-1].name])
    summary = summarise(project, chosen, metrics=metrics, slices=slices_from(by, attributes) or None)
    show(summary.for_paper(decimals, percent=percent) if output_format() in ("table", "latex") else summary.numbers())
