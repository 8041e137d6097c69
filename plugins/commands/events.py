"""`tastebridge events`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project, show
from tastebridge.core.cli import output_option, refuse_overwriting


@click.command()
@click.argument("name")
@output_option
@click.option("--before", metavar="TIME", help="Only the events before a date, such as 2024-01-31.")
@click.option("--in", "within", metavar="DOMAIN", help="Only the events of one domain.")
@click.option("--prune", is_flag=True, help="Delete the events from the store once they are written.")
@common_options
def events(name: str, output: Path | None, before: str | None, within: str | None, prune: bool) -> None:
    """Count the events that are stored for NAME, or write them to a file."""
    project = current_project()
    if output:
        refuse_overwriting(output, [], project, name)
        project.export_events(name, output, before=before, domain=within, prune=prune)
    elif before or within or prune:
        raise click.UsageError("--before, --in and --prune go with --output")
    else:
        show(project.event_summary(name))
