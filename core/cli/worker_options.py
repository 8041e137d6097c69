"""The options that say where a command's work runs."""

import functools
from collections.abc import Callable
from typing import Any

import click

from tastebridge.core.workflows.cluster.workers import MAX_WORKERS, Workers


def worker_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --workers and --scheduler. The command gets them as one argument, `workers: Workers`."""

    @click.option("--workers", type=click.IntRange(1, MAX_WORKERS), default=1, help="Processes on this machine.")
    @click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
    @functools.wraps(command)
    def with_workers(*arguments: Any, workers: int, scheduler: str | None, **options: Any) -> Any:
        return command(*arguments, workers=Workers(workers, scheduler), **options)

    return with_workers
