"""`tastebridge run`."""

import logging

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show

log = logging.getLogger("tastebridge")


@click.command()
@click.argument("experiments", nargs=-1)
@click.option("--no-cache", is_flag=True, help="Compute everything anew, and cache nothing.")
@click.option("--replay", type=int, metavar="RUN", help="Run a stored run again, and check that its metrics repeat.")
@core.worker_options
@common_options
def run(experiments: tuple[str, ...], no_cache: bool, replay: int | None, workers: core.Workers) -> None:
    """Run the registry's experiments, or the demo if there is no registry."""
    project = current_project()
    if replay is not None:
        if experiments:
            raise click.UsageError("--replay takes its settings from the stored run, so name no experiment")
        again, difference = core.replay(project, replay, workers)
        show(core.summary_table(project.store, [again]))
        if difference:
            raise core.TastebridgeError(f"run {again.id} does not repeat run {replay}: {difference}")
        _conclude(f"Run {again.id} repeats every metric of run {replay}.")
        return
    if project.is_demo:
        log.info("There is no registry.yaml here, so this is the demo, on generated data.")
    names = experiments or tuple(project.registry.experiments)
    if not names:
        raise core.TastebridgeError("the registry has no experiments")
    batches = core.run_experiments(project, names, workers=workers, cache=not no_cache)
    runs = [run for batch in batches for run in batch]
    show(core.summary_table(project.store, runs))
    _conclude("\n".join(core.printable(core.verdict(project.store, batch)) for batch in batches))
    # Nobody asked for a control, and a plugin's method may be unable to run as one. Its failure has been warned of.
    if failed := [run for run in runs if run.error and not run.config["role"].get("control")]:
        raise core.TastebridgeError("\n".join(f"run {run.id} ({run.model}) failed: {run.error}" for run in failed))


def _conclude(text: str) -> None:
    """After the table, unless stdout is for a program."""
    click.echo(f"\n{text}", err=core.output_format() != "table")
