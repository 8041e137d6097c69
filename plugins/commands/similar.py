"""`tastebridge similar`."""

from pathlib import Path
from typing import Any

import click

from tastebridge.core import common_options, current_project
from tastebridge.core.cli import FILE, deliver, output_option, refuse_overwriting, rule_options


@click.command()
@click.argument("name")
@click.option("--item", required=True, metavar="ID")
@click.option("--from", "item_domain", metavar="DOMAIN", help="The item's domain, if its id is ambiguous.")
@click.option("--in", "domain", metavar="DOMAIN", help="The domain to list items of.")
@click.option("-n", type=click.IntRange(1), default=10, show_default=True, help="Items to list.")
@click.option("--allow", type=FILE, help="A file of the only items to list.")
@click.option("--deny", type=FILE, help="A file of items never to list.")
@rule_options
@output_option
@common_options
def similar(name: str, output: Path | None, **query: Any) -> None:
    """List the items that are most like one item."""
    project = current_project()
    refuse_overwriting(output, [query["allow"], query["deny"]], project, name)
    deliver([project.load(name).similar(**query, context=project.context())], output)
