"""Starts the server."""

import logging
import os
import socket
from collections.abc import Sequence

from tastebridge.core.base.blas import one_blas_thread
from tastebridge.core.base.errors import TastebridgeError, import_extra
from tastebridge.core.project.project import Project
from tastebridge.core.serving.locality import TOKEN_VARIABLE, is_loopback


def serve(
    project: Project, names: Sequence[str] = (), *, host: str = "127.0.0.1", port: int = 8000, access_log: bool = False
) -> None:
    """Serve the current version of these stored models, or of every deployment, until interrupted."""
    token = _read_token()
    if token is None and not is_loopback(host):
        raise TastebridgeError(
            f"other machines could reach '{host}': set {TOKEN_VARIABLE} to a secret that they must send"
        )
    uvicorn, *_ = (import_extra(name, "serve") for name in ("uvicorn", "httptools", "fastapi", "prometheus_client"))
    from tastebridge.core.serving.app import create_app
    from tastebridge.core.serving.live import LiveModels, log
    from tastebridge.core.serving.protocol import LimitedHttpProtocol

    models = LiveModels(project, names)
    app = create_app(models, token, project.context().threads)
    config = uvicorn.Config(
        app, http=LimitedHttpProtocol, ws="none", access_log=access_log, timeout_graceful_shutdown=30
    )
    notes = logging.getLogger("tastebridge")
    level = notes.level
    notes.setLevel(logging.WARNING)  # Each unknown id would be a line.
    try:
        with _bound(host, port) as listener, one_blas_thread():
            models.start()
            listener.listen()
            shown = f"[{host}]" if ":" in host else host
            log.info(f"Ready at http://{shown}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
            uvicorn.Server(config).run([listener])
    finally:
        notes.setLevel(level)


def _read_token() -> str | None:
    if TOKEN_VARIABLE not in os.environ:
        return None
    # An empty one is most often a secret that failed to arrive, so it must not mean "no authentication".
    if not (token := os.environ[TOKEN_VARIABLE].strip()):
        raise TastebridgeError(
            f"{TOKEN_VARIABLE} is empty: set it to a secret, or unset it to serve this machine alone"
        )
    if not (token.isascii() and token.isprintable()):
        raise TastebridgeError(f"{TOKEN_VARIABLE} must be printable ASCII, as it travels in a header")
    return token


def _bound(host: str, port: int) -> socket.socket:
    """Bound before the models load, so that a port in use is reported at once, but not yet listening."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        raise TastebridgeError(f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}") from None
    return listener
