"""`tastebridge criteria`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project
from tastebridge.core.cli import deliver, output_option, refuse_overwriting


@click.command()
@click.argument("name")
@click.option(
    "--item", "items", multiple=True, metavar="ID", help="An item to show; may be repeated.  [default: every item]"
)
@click.option("--in", "domain", metavar="DOMAIN", help="The items' domain, if there are several.")
@output_option
@common_options
def criteria(name: str, items: tuple[str, ...], domain: str | None, output: Path | None) -> None:
    """Show an item's rating on each criterion, and where it has the most to gain."""
    project = current_project()
    refuse_overwriting(output, [], project, name)
    deliver([project.load(name).item_criteria(items or None, domain=domain)], output)
