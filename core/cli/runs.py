"""The `runs` commands, which list, show and delete stored runs."""

import json

import click
import yaml

from tastebridge.core.cli.options import common_options, current_project, output_format, show
from tastebridge.core.workflows.experiments.results import metric_table, run_table


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def runs(context: click.Context) -> None:
    """List, show or delete stored runs."""
    if context.invoked_subcommand is None:
        context.invoke(list_runs)


@runs.command("list")
@common_options
def list_runs() -> None:
    """List every run."""
    show(run_table(current_project().store))


@runs.command("show")
@click.argument("number", type=int)
@common_options
def show_run(number: int) -> None:
    """Show a run's settings, versions, timings and metrics."""
    store = current_project().store
    record = store.runs.get(number)
    metrics = metric_table(store, [record])
    if output_format() == "json":
        click.echo(json.dumps(vars(record) | {"metrics": list(metrics)}, indent=2))
        return
    if output_format() == "table":
        click.echo(yaml.safe_dump(vars(record), sort_keys=False, default_flow_style=None, allow_unicode=True))
    if metrics or output_format() == "csv":
        show(metrics)


@runs.command("delete")
@click.argument("numbers", type=int, nargs=-1, required=True)
@common_options
def delete_runs(numbers: tuple[int, ...]) -> None:
    """Delete runs, with their metrics and models."""
    store = current_project().store
    store.runs.delete(numbers)
    store.models.drop_unused_files()
