"""Options that work on every command, before or after its name."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from tastebridge.core.base.context import MAX_THREADS, using_threads
from tastebridge.core.base.table import Table
from tastebridge.core.cli.console import progress_bar
from tastebridge.core.cli.repeats import given_twice
from tastebridge.core.data.data_source import using_sources
from tastebridge.core.data.formats import FORMATS, print_rows
from tastebridge.core.project.project import Project

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


def _remembered(name: str, **options: Any) -> Callable[[F], F]:
    def remember(context: click.Context, _: click.Parameter, value: object) -> None:
        # It may stand both before and after a command's name.
        if value is not None and context.meta.setdefault(f"tastebridge.{name}", value) != value:
            raise given_twice(f"--{name}")

    return click.option(f"--{name}", expose_value=False, callback=remember, **options)


def _given(name: str) -> Any:
    context = click.get_current_context(silent=True)  # Shell completion lists the commands without one.
    return context and context.meta.get(f"tastebridge.{name}")


def common_options(command: F) -> F:
    """Add --registry, --store, --threads and --format; `current_project` and `show` act on them."""
    for option in (
        _remembered(
            "format",
            type=click.Choice(list(FORMATS), case_sensitive=False),
            help="How to print rows.  [default: table]",
        ),
        _remembered("threads", type=click.IntRange(1, MAX_THREADS), help="[default: all cores]"),
        _remembered("store", type=FILE, help="[default: $TASTEBRIDGE_STORE, the registry's, or tastebridge.db]"),
        _remembered("registry", type=FILE, help="[default: registry.yaml]"),
    ):
        command = option(command)
    return command


def current_project() -> Project:
    if threads := _given("threads"):
        # Until the command ends, for work that does not go through the project.
        click.get_current_context().with_resource(using_threads(threads))
    project = Project(_given("registry"), _given("store"), threads=_given("threads"), progress=progress_bar)
    if command := click.get_current_context(silent=True):
        command.with_resource(using_sources(lambda: project.catalog))
    return project


def output_format() -> str:
    return str(_given("format") or "table")


def show(tables: Table | Iterable[Table]) -> None:
    """Print rows to stdout in the format that the user asked for."""
    print_rows(tables, output_format())
