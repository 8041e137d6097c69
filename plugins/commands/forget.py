"""`tastebridge forget`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project
from tastebridge.core.cli import FILE


@click.command()
@click.option("--user", "users", multiple=True, metavar="ID", help="May be repeated.")
@click.argument("more", nargs=-1, metavar="[ID]...")
@click.option("--users", "users_file", type=FILE, help="A file of user ids.")
@click.option("--undo", is_flag=True, help="Let later fits and events have these users again.")
@common_options
def forget(users: tuple[str, ...], more: tuple[str, ...], users_file: Path | None, undo: bool) -> None:
    """Remove users from every version, event and run in the store, and from later fits."""
    if bool(users) == bool(users_file) or (more and not users):
        raise click.UsageError("give --user and one or more ids, or --users and a file of them")
    project = current_project()
    (project.unforget if undo else project.forget)(users_file or [*users, *more])
