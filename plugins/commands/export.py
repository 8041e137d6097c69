"""`tastebridge export`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project, export_model


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@common_options
def export(name: str, file: Path) -> None:
    """Write the stored model NAME, or NAME@VERSION, to FILE."""
    export_model(current_project(), name, file)
