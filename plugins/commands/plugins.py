"""`tastebridge plugins`."""

import click

from tastebridge.core import common_options, current_project, show
from tastebridge.core.engine.inventory import plugin_table


@click.command()
@common_options
def plugins() -> None:
    """List every component and command, with its origin and settings."""
    show(plugin_table(current_project().catalog))
