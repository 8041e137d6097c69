"""`tastebridge export-runs`."""

import logging
from pathlib import Path

import click

from tastebridge.core import common_options, current_project, export_runs
from tastebridge.core.cli import EXPORTED_PARTS, experiment_runs


@click.command("export-runs")
@click.argument("runs", nargs=-1)
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="A new folder.")
@click.option(
    "--only", multiple=True, type=click.Choice(EXPORTED_PARTS), help="A part to write; may be repeated.  [default: all]"
)
@common_options
def export(runs: tuple[str, ...], output: Path, only: tuple[str, ...]) -> None:
    """Write the splits, predictions, lists and metrics per user of RUNS; by default of the latest experiment."""
    project = current_project()
    chosen = experiment_runs(project.store, runs or [experiment_runs(project.store)[-1].name])
    export_runs(project, chosen, output, only=only)
    logging.getLogger("tastebridge").info(f"Wrote {output}. Its trials.csv says where each trial's files are.")
