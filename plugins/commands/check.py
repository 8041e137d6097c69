"""`tastebridge check`."""

from typing import Any

import click

from tastebridge import core
from tastebridge.core.cli import dataset_from_options, dataset_options, unknown


@click.command()
@dataset_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@core.common_options
def check(strict: bool, **options: Any) -> None:
    """Describe a dataset and spot mistakes in it. Without options, every dataset of the registry."""
    project = core.current_project()
    if any(options.values()):
        dataset, settings = dataset_from_options(**options)
        if settings:
            raise click.UsageError(f"--set takes only a dataset's keys here, not {', '.join(settings)}")
        if isinstance(dataset, str) and dataset not in project.registry.datasets:
            raise core.TastebridgeError(unknown("dataset", dataset, project.registry.datasets))
        table = core.describe_dataset(project.registry.datasets[dataset] if isinstance(dataset, str) else dataset)
    elif datasets := project.registry.datasets:
        table = core.Table.of(
            {"dataset": name, **row} for name, spec in datasets.items() for row in core.describe_dataset(spec)
        )
    else:
        raise click.UsageError("the registry has no datasets: give --target FILE")
    core.show(table)
    if failures := [row["detail"] for row in table if row["fact"] == "error" or (strict and row["fact"] == "warning")]:
        raise core.TastebridgeError("\n".join(failures))
