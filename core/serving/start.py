"""Starts the server."""

import os
import socket
from collections.abc import Sequence

from tastebridge.core.base.errors import TastebridgeError, import_extra
from tastebridge.core.project.project import Project
from tastebridge.core.serving.locality import TOKEN_VARIABLE, is_loopback, read_tokens

MAX_WORKERS = 256


def serve(
    project: Project,
    names: Sequence[str] = (),
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    access_log: bool = False,
    workers: int = 1,
) -> None:
    """Serve the current version of these stored models, or of every deployment, until interrupted."""
    if read_tokens()[0] is None and not is_loopback(host):
        raise TastebridgeError(
            f"other machines could reach '{host}': set {TOKEN_VARIABLE} to a secret that they must send"
        )
    if not 1 <= workers <= MAX_WORKERS:
        raise TastebridgeError(f"a server has from 1 to {MAX_WORKERS} workers, not {workers}")
    uvicorn, *_ = (import_extra(name, "serve") for name in ("uvicorn", "httptools", "fastapi", "prometheus_client"))
    from tastebridge.core.serving.live import log
    from tastebridge.core.serving.process import run_server
    from tastebridge.core.serving.workers import run_workers

    def announce() -> None:
        shown = f"[{host}]" if ":" in host else host
        log.info(f"Ready at http://{shown}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")

    with _bound(host, port) as listener:
        if workers == 1:
            run_server(project, names, listener, access_log, announce)
        else:
            uvicorn.Config(None)  # It sets up the server's log.
            run_workers(project, names, listener, workers, access_log, announce)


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
