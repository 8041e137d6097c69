"""The command line. It parses, calls `tastebridge.core` and prints; plugins add further commands."""

import json
import logging
from pathlib import Path
from typing import Any

import click
import yaml

from tastebridge import core
from tastebridge.core import FILE, common_options, current_project, show
from tastebridge.core.engine.assignments import assigned, parse_assignments
from tastebridge.core.engine.references import DEFAULT_METHOD
from tastebridge.core.experiments.results import run_table
from tastebridge.core.terminal.group import RootGroup

log = logging.getLogger("tastebridge")


@click.group(cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="tastebridge")
@common_options
def main() -> None:
    """Cross-domain and multi-criteria recommendation. Start with `tastebridge run`."""


@main.command()
@click.argument("name")
@core.dataset_options
@click.option("--method", default=DEFAULT_METHOD, show_default=True, help="A method, or a model in the registry.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="N", show_default=True)
@common_options
def fit(name: str, method: str, seed: int, **options: Any) -> None:
    """Fit a model and store it as NAME."""
    project = current_project()
    dataset, settings = core.dataset_from_options(**options)
    project.fit(name, dataset, assigned(project.model_settings(method), settings), seed=seed)


@main.command()
@click.argument("name")
@click.argument("pairs", type=FILE)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="How to read PAIRS: columns.item=7.")
@common_options
def predict(name: str, pairs: Path, assignments: tuple[str, ...]) -> None:
    """Predict a rating for each user and item in the file PAIRS."""
    project = current_project()
    file = assigned({"path": pairs}, parse_assignments(assignments))
    show(project.load(name).predict(file, context=project.context()))


@main.command()
@click.argument("name")
@click.option("--user", "users", multiple=True, metavar="ID", help="May be repeated.")
@click.option("--users", "users_file", type=FILE, help="A file of user ids.")
@click.option("--all", "everyone", is_flag=True, help="Every user that the model knows.")
@click.option("-n", type=click.IntRange(1), default=10, show_default=True, help="Items per user.")
@click.option("--allow", type=FILE, help="A file of the only items to recommend.")
@click.option("--deny", type=FILE, help="A file of items never to recommend.")
@common_options
def recommend(
    name: str,
    users: tuple[str, ...],
    users_file: Path | None,
    everyone: bool,
    n: int,
    allow: Path | None,
    deny: Path | None,
) -> None:
    """List the best items that each user has not rated."""
    if sum(map(bool, (users, users_file, everyone))) != 1:
        raise click.UsageError("give one of --user, --users and --all")
    project = current_project()
    model = project.load(name)
    show(model.recommend_in_batches(users or users_file, n, allow=allow, deny=deny, context=project.context()))


@main.group(invoke_without_command=True)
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
    metrics = core.metric_table(store, [record])
    if core.output_format() == "json":
        click.echo(json.dumps(vars(record) | {"metrics": list(metrics)}, indent=2))
        return
    if core.output_format() == "table":
        click.echo(yaml.safe_dump(vars(record), sort_keys=False, default_flow_style=None, allow_unicode=True))
    if metrics or core.output_format() == "csv":
        show(metrics)


@runs.command("delete")
@click.argument("numbers", type=int, nargs=-1, required=True)
@common_options
def delete_runs(numbers: tuple[int, ...]) -> None:
    """Delete runs, with their metrics and models."""
    current_project().store.runs.delete(numbers)
