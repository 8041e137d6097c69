"""`tastebridge cache`."""

import logging

import click

from tastebridge.core import common_options, current_project, show


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def cache(context: click.Context) -> None:
    """Show or clear the store's cache of trials and trained stages."""
    if context.invoked_subcommand is None:
        show(current_project().store.cache.contents())


@cache.command()
@common_options
def clear() -> None:
    """Empty the cache and shrink the store. Runs and models stay."""
    stored = current_project().store.cache
    megabytes = sum(stored.contents()["megabytes"])
    stored.clear()
    logging.getLogger("tastebridge").info(f"Freed {megabytes:,.1f} MB.")
