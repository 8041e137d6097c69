"""What the commands that answer with lists share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from tastebridge.core.base.table import Table
from tastebridge.core.cli.options import FILE, F, show
from tastebridge.core.data.saving import write_rows
from tastebridge.core.project.assignments import assigned, parse_assignments


def output_option(command: F) -> F:
    """Add --output, for `deliver`."""
    text = "Write to a .csv, .jsonl or .parquet file, whole or not at all."
    return click.option("--output", type=FILE, help=text)(command)


def deliver(tables: Iterable[Table], output: Path | None) -> None:
    if output:
        write_rows(tables, output)
    else:
        show(tables)


def rule_options(command: F) -> F:
    """Add --where, --at-most and --diversity, which are named as the fields of a `Query`."""
    for option in (
        click.option(
            "--diversity", type=click.FloatRange(0, 1), default=0.0, metavar="X", help="From 0 to 1: vary the list."
        ),
        click.option("--at-most", multiple=True, metavar="N:ATTRIBUTE", help="Items per value; may be repeated."),
        click.option(
            "--where", multiple=True, metavar="CONDITION", help="Such as genre=jazz or 'price<20'; may be repeated."
        ),
    ):
        command = option(command)
    return command


def file_settings(assignments: tuple[str, ...], *files: str) -> dict[str, Any]:
    """From options such as `--set history.sheet=2`: by file, how to read it."""
    settings = assigned({}, parse_assignments(assignments))
    for key, value in settings.items():
        if key not in files or not isinstance(value, dict):
            raise click.UsageError(f"--set takes {' or '.join(file + '.SETTING' for file in files)} here, not '{key}'")
        if "path" in value:
            raise click.UsageError(f"--set says how to read the {key} file, and cannot name another")
    return settings
