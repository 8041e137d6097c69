"""The options that say where a command's work runs."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tastebridge.core.cli.options import F
from tastebridge.core.workflows.cluster.fitting import EVENTS_PER_ITEM, LARGEST_SAMPLE_SIZE, SAMPLE_SIZE
from tastebridge.core.workflows.cluster.partitions import PARTITION_SIZE
from tastebridge.core.workflows.cluster.workers import MAX_WORKERS, Workers


def worker_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --workers and --scheduler. The command gets them as one argument, `workers: Workers`."""

    @click.option("--workers", type=click.IntRange(1, MAX_WORKERS), default=1, help="Processes on this machine.")
    @click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
    @functools.wraps(command)
    def with_workers(*arguments: Any, workers: int, scheduler: str | None, **options: Any) -> Any:
        return command(*arguments, workers=Workers(workers, scheduler), **options)

    return with_workers


def partition_options(command: F) -> F:
    """Add --partition-size and --scratch. They are None unless given."""
    size = f"With Parquet parts: the events that one job holds.  [default: {PARTITION_SIZE}]"
    scratch = "With Parquet parts: a folder for working files, which every worker can reach."
    command = click.option("--scratch", type=click.Path(file_okay=False, path_type=Path), help=scratch)(command)
    return click.option("--partition-size", type=click.IntRange(1), metavar="EVENTS", help=size)(command)


def from_parts_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of a fit from Parquet parts. The command gets those that are given as a dict, `from_parts`."""
    text = (
        "Fit from Parquet parts, and learn from random users who have this many events.  "
        f"[default: {SAMPLE_SIZE}, or up to {LARGEST_SAMPLE_SIZE} for {EVENTS_PER_ITEM} an item]"
    )

    @worker_options
    @click.option("--sample", type=click.IntRange(1), metavar="EVENTS", help=text)
    @partition_options
    @functools.wraps(command)
    def with_options(*arguments: Any, workers: Workers, **options: Any) -> Any:
        given = taken(options, "sample", "partition_size", "scratch") | ({} if workers.here else {"workers": workers})
        return command(*arguments, from_parts=given, **options)

    return with_options


def taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and give those of them that are set."""
    return {name: value for name in names if (value := options.pop(name)) is not None}
