"""`tastebridge run`."""

import logging

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show, summarise
from tastebridge.core.cli import output_format, printable, replay, run_experiments, worker_options

log = logging.getLogger("tastebridge")


@click.command()
@click.argument("experiments", nargs=-1)
@click.option("--seeds", type=int, metavar="N", help="Train each model so many times on each split.")
@click.option("--no-cache", is_flag=True, help="Compute everything anew, and cache nothing.")
@click.option(
    "--replay", "replayed", type=int, metavar="RUN", help="Run a stored run again, and check that its metrics repeat."
)
@worker_options
@common_options
def run(
    experiments: tuple[str, ...], seeds: int | None, no_cache: bool, replayed: int | None, workers: core.Workers
) -> None:
    """Run the registry's experiments, or the demo if there is no registry."""
    project = current_project()
    if replayed is not None:
        if experiments or seeds is not None:
            raise click.UsageError("--replay takes its settings from the stored run, so name no experiment or seeds")
        again, difference = replay(project, replayed, workers)
        show(summarise(project, [again]).numbers(deviations=again.seed_count > 1))
        if difference:
            raise core.TastebridgeError(f"run {again.id} does not repeat run {replayed}: {difference}")
        _conclude(f"Run {again.id} repeats every metric of run {replayed}.")
        return
    if project.is_demo:
        log.info("There is no registry.yaml here, so this is the demo, on generated data.")
    names = experiments or tuple(project.registry.experiments)
    if not names:
        raise core.TastebridgeError("the registry has no experiments")
    batches = run_experiments(project, names, seeds=seeds, workers=workers, cache=not no_cache)
    runs = [run for batch in batches for run in batch]
    show(summarise(project, runs).numbers(deviations=any(run.seed_count > 1 for run in runs)))
    _conclude("\n".join(printable(core.verdict(project.store, batch)) for batch in batches))
    # Nobody asked for a control, and a plugin's method may be unable to run as one. Its failure has been warned of.
    if failed := [run for run in runs if run.error and not run.config["role"].get("control")]:
        raise core.TastebridgeError("\n".join(f"run {run.id} ({run.model}) failed: {run.error}" for run in failed))


def _conclude(text: str) -> None:
    """After the table, unless stdout is for a program."""
    click.echo(f"\n{text}", err=output_format() != "table")
