"""`tastebridge forget`."""

from pathlib import Path

import click

from tastebridge.core import common_options, current_project
from tastebridge.core.cli import FILE, file_settings


@click.command()
@click.option("--user", "users", multiple=True, metavar="ID", help="A user to forget; more ids may follow.")
@click.argument("more", nargs=-1, metavar="[ID]...")
@click.option("--users", "users_file", type=FILE, help="A file of user ids.")
@click.option("--undo", is_flag=True, help="Stop leaving these users out of later fits and events.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="How to read --users: users.columns.user=2."
)
@common_options
def forget(
    users: tuple[str, ...], more: tuple[str, ...], users_file: Path | None, undo: bool, assignments: tuple[str, ...]
) -> None:
    """Remove users from every version, event and run in the store, and from later fits."""
    if bool(users) == bool(users_file) or (more and not users):
        raise click.UsageError("give --user and one or more ids, or --users and a file of them")
    project, settings = current_project(), file_settings(assignments, "users").get("users", {})
    given = {"path": users_file, **settings} if users_file else [*users, *more]
    (project.unforget if undo else project.forget)(given)
