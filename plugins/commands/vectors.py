"""`tastebridge vectors`."""

import logging
from pathlib import Path

import click

from tastebridge.core import Side, common_options, current_project
from tastebridge.core.cli import FILE, counted, refuse_overwriting


@click.command()
@click.argument("name")
@click.option("--output", type=FILE, required=True, help="A .parquet file, written whole or not at all.")
@click.option(
    "--of",
    "side",
    type=click.Choice(["items", "users"]),
    default="items",
    show_default=True,
    help="Whose vectors to write.",
)
@click.option("--in", "domain", metavar="DOMAIN", help="The domain whose vectors to write.")
@common_options
def vectors(name: str, output: Path, side: Side, domain: str | None) -> None:
    """Write ids and embeddings as Parquet, for a vector database."""
    project = current_project()
    refuse_overwriting(output, [], project, name)
    table = project.load(name).vectors(side, domain=domain, output=output)
    width = table["vector"].type.list_size
    logging.getLogger("tastebridge").info(
        f"Wrote {counted(len(table), 'vectors')} of {counted(width, 'numbers')} to {output}."
    )
