"""`tastebridge report`."""

import logging
from pathlib import Path

import click

from tastebridge.core import common_options, current_project, write_report
from tastebridge.core.cli import experiment_runs


@click.command()
@click.argument("runs", nargs=-1)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), default="report.html", show_default=True
)
@click.option(
    "--tables",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the tables as CSV, Markdown and LaTeX.",
)
@click.option("--baseline", metavar="MODEL|RUN", help="What to compare with.  [default: the best baseline]")
@common_options
def report(runs: tuple[str, ...], output: Path, tables: Path | None, baseline: str | None) -> None:
    """Write one HTML page on RUNS: run numbers or experiments, by default the latest runs of each."""
    # A slip must not put a page in the place of the store or a rating file.
    if output.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the name must end in .html", param_hint="--output")
    project = current_project()
    write_report(project, experiment_runs(project.store, runs), output, tables=tables, baseline=baseline)
    logging.getLogger("tastebridge").info(f"Wrote {output}" + (f", and the tables in {tables}." if tables else "."))
