"""One server process, on a socket that is bound already."""

import logging
import socket
from collections.abc import Callable, Sequence

import uvicorn

from tastebridge.core.base.blas import one_blas_thread
from tastebridge.core.project.project import Project
from tastebridge.core.serving.app import create_app
from tastebridge.core.serving.live import LiveModels
from tastebridge.core.serving.locality import read_tokens
from tastebridge.core.serving.protocol import LimitedHttpProtocol

STOP_SECONDS = 30


def run_server(
    project: Project, names: Sequence[str], listener: socket.socket, access_log: bool, announce: Callable[[], None]
) -> None:
    """Until interrupted. `announce` is called once the models are warm and the port is open."""
    models, (token, write_token) = LiveModels(project, names), read_tokens()
    app = create_app(models, token, project.context().threads, write_token)
    config = uvicorn.Config(
        app, http=LimitedHttpProtocol, ws="none", access_log=access_log, timeout_graceful_shutdown=STOP_SECONDS
    )
    notes = logging.getLogger("tastebridge")
    level = notes.level
    notes.setLevel(logging.WARNING)  # Each unknown id would be a line.
    try:
        with one_blas_thread():
            models.start()
            listener.listen()
            announce()
            uvicorn.Server(config).run([listener])
    finally:
        notes.setLevel(level)
