"""`tastebridge audience`."""

from pathlib import Path
from typing import Any

import click

from tastebridge.core import common_options, current_project
from tastebridge.core.cli import deliver, output_option, refuse_overwriting


@click.command()
@click.argument("name")
@click.option("--item", required=True, metavar="ID")
@click.option("--in", "domain", metavar="DOMAIN", help="The item's domain.")
@click.option("-n", type=click.IntRange(1), default=10, show_default=True, help="Users to list.")
@click.option("--repeats", is_flag=True, help="Also list users who have had the item.")
@click.option("--explain", is_flag=True, help="Add the history items behind each answer.")
@output_option
@common_options
def audience(name: str, output: Path | None, **query: Any) -> None:
    """List the users who are most likely to want an item."""
    project = current_project()
    refuse_overwriting(output, [], project, name)
    deliver([project.load(name).audience(**query, context=project.context())], output)
