"""`tastebridge deploy`."""

import logging
from pathlib import Path
from typing import Any

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show
from tastebridge.core.cli import FILE, from_parts_options, version_table

log = logging.getLogger("tastebridge")


@click.command()
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the versions of NAME, or of every deployment.")
@click.option("--rollback", is_flag=True, help="Return to the version that the current one replaced.")
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="Make this stored version current.")
@click.option("--filters", is_flag=True, help="Take the registry's filters, without training.")
@click.option("--allow", type=FILE, help="Replace the list of the only items to recommend, without training.")
@click.option("--deny", type=FILE, help="Replace the list of items never to recommend, without training.")
@click.option(
    "--clear",
    type=click.Choice(["allow", "deny"]),
    multiple=True,
    help="Remove the allow or deny list, without training.",
)
@click.option("--in", "within", metavar="DOMAIN", help="The one target that --allow, --deny and --clear are for.")
@click.option("--accept-smaller", is_flag=True, help="Deploy although there are far fewer users, items or rows.")
@click.option("--accept-unknown", is_flag=True, help="Accept a filter whose ids the model does not know.")
@from_parts_options
@common_options
def deploy(
    name: str | None,
    listing: bool,
    rollback: bool,
    to: int | None,
    filters: bool,
    allow: Path | None,
    deny: Path | None,
    clear: tuple[str, ...],
    within: str | None,
    accept_smaller: bool,
    accept_unknown: bool,
    from_parts: dict[str, Any],
) -> None:
    """Fit the registry's deployment NAME and make it the current version."""
    project = current_project()
    files = {key: file for key, file in (("allow", allow), ("deny", deny)) if file}
    if sum(map(bool, (listing, rollback or to, filters, files or clear))) > 1 or files.keys() & clear:
        raise click.UsageError("give only one of --list, --rollback or --to, --filters, and a change to each list")
    if within and not (files or clear):
        raise click.UsageError("--in goes with --allow, --deny or --clear")
    if listing:
        show(version_table(project, name))
    elif name is None:
        names = ", ".join(project.deployment_names) or "none"
        raise click.UsageError(f"give a deployment's NAME; the registry has {names}")
    elif rollback or to:
        log.info(f"'{name}' is now at version {project.store.models.roll_back(name, to).version}.")
    elif filters:
        core.apply_registry_filters(project, name, accept_unknown=accept_unknown)
    elif files or clear:
        core.set_filters(project, name, domain=within, **(dict.fromkeys(clear) | files), accept_unknown=accept_unknown)
    else:
        if project.is_demo:
            log.info("There is no registry.yaml here, so this is the demo, on generated data.")
        core.deploy(project, name, accept_smaller=accept_smaller, accept_unknown=accept_unknown, **from_parts)
