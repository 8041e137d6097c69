"""`tastebridge run`."""

import logging

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show

log = logging.getLogger("tastebridge")


@click.command()
@click.argument("experiments", nargs=-1)
@common_options
def run(experiments: tuple[str, ...]) -> None:
    """Run the registry's experiments, or the demo if there is no registry."""
    project = current_project()
    if project.is_demo:
        log.info("There is no registry.yaml here, so this is the demo, on generated data.")
    names = experiments or tuple(project.registry.experiments)
    if not names:
        raise core.TastebridgeError("the registry has no experiments")
    runs = [run for name in names for run in core.run_experiment(project, name)]
    show(core.summary_table(project.store, runs))
    if failed := [run for run in runs if run.error]:
        raise core.TastebridgeError("\n".join(f"run {run.id} ({run.model}) failed: {run.error}" for run in failed))
