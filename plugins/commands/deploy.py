"""`tastebridge deploy`."""

import logging

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show

log = logging.getLogger("tastebridge")


@click.command()
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the versions of NAME, or of every deployment.")
@click.option("--rollback", is_flag=True, help="Return to the version that the current one replaced.")
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="Make this stored version current.")
@common_options
def deploy(name: str | None, listing: bool, rollback: bool, to: int | None) -> None:
    """Fit the registry's deployment NAME and make it the current version."""
    project = current_project()
    if listing:
        if rollback or to:
            raise click.UsageError("--list goes with neither --rollback nor --to")
        show(core.version_table(project, name))
    elif name is None:
        names = ", ".join(project.deployment_names) or "none"
        raise click.UsageError(f"give a deployment's NAME; the registry has {names}")
    elif rollback or to:
        log.info(f"'{name}' is now at version {project.store.models.roll_back(name, to).version}.")
    else:
        if project.is_demo:
            log.info("There is no registry.yaml here, so this is the demo, on generated data.")
        core.deploy(project, name)
