"""`tastebridge add`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project
from tastebridge.core.cli import FILE, file_settings


@click.command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--in", "within", metavar="DOMAIN", help="The events' domain, if their item ids are ambiguous.")
@click.option("--accept-unknown", is_flag=True, help="Accept unknown ids although the file looks misread.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="How to read FILE: events.columns.item=2."
)
@common_options
def add(name: str, file: Path, within: str | None, accept_unknown: bool, assignments: tuple[str, ...]) -> None:
    """Store the events in FILE for the model NAME. Its answers use them at once, and its next fit too."""
    events = {"path": file, **file_settings(assignments, "events").get("events", {})}
    current_project().add_events(name, events, domain=within, accept_unknown=accept_unknown)
