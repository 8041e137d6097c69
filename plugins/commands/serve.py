"""`tastebridge serve`."""

import contextlib

import click

from tastebridge import core
from tastebridge.core import common_options, current_project


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs $TASTEBRIDGE_TOKEN.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The port; 0 picks a free one."
)
@click.option("--access-log", is_flag=True, help="Print a line for each request.")
@click.option("--workers", type=click.IntRange(1), default=1, help="Processes, which share the port and the models.")
@common_options
def serve(names: tuple[str, ...], host: str, port: int, access_log: bool, workers: int) -> None:
    """Serve every deployment, or the stored models NAMES, over HTTP. New versions need no restart."""
    with contextlib.suppress(KeyboardInterrupt):
        core.serve(current_project(), names, host=host, port=port, access_log=access_log, workers=workers)
