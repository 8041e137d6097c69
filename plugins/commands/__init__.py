"""Built-in commands beyond those of `cli.py`."""

import click

from tastebridge.core import hookimpl


@hookimpl
def tastebridge_commands() -> list[click.Command]:
    return []
