"""`tastebridge plugins`."""

import json
import logging
from pathlib import Path

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show
from tastebridge.core.cli import (
    PLUGIN_KINDS,
    assigned,
    check_table,
    counted,
    parse_assignments,
    plugin_table,
    registry_schema,
    write_plugin_package,
)


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def plugins(context: click.Context) -> None:
    """List, create or check plugins. Alone, it lists every component with its origin and settings."""
    if context.invoked_subcommand is None:
        show(plugin_table(current_project().catalog, getattr(context.find_root().command, "commands", ())))


@plugins.command()
@common_options
def schema() -> None:
    """Print the registry's JSON Schema, with the settings of every loaded component."""
    click.echo(json.dumps(registry_schema(current_project().catalog), indent=2))


@plugins.command()
@click.argument("kind", type=click.Choice(PLUGIN_KINDS))
@click.argument("name")
@click.option(
    "--folder", type=click.Path(file_okay=False, path_type=Path), help="Where to write it.  [default: tastebridge-NAME]"
)
@common_options
def new(kind: str, name: str, folder: Path | None) -> None:
    """Write an installable package with a working plugin called NAME, and its test."""
    written = write_plugin_package(current_project().catalog, kind, name, folder)
    logging.getLogger("tastebridge").info(f"Wrote {written}. In that folder, run `pip install -e .` and `pytest`.")


@plugins.command()
@click.argument("names", nargs=-1)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A setting of the component.")
@common_options
def check(names: tuple[str, ...], assignments: tuple[str, ...]) -> None:
    """Run the contract checks on the named components, packages or files, or on all."""
    project = current_project()
    settings = assigned({}, parse_assignments(assignments))
    results = check_table(project.catalog, names, settings, project.context())
    show(results)
    if failed := results["result"].count("failed"):
        raise core.TastebridgeError(f"{failed} of {counted(len(results), 'components')} failed")
    if project.catalog.problems and not names:
        raise core.TastebridgeError("some plugins could not be loaded, and were not checked")
