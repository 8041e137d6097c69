"""`tastebridge import`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project, import_model


@click.command("import")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--name", help="The name to store it as.  [default: the name that it was exported from]")
@common_options
def import_(file: Path, name: str | None) -> None:
    """Store the model in FILE, which `export` wrote, as a new current version."""
    import_model(current_project(), file, name)
