"""Several server processes on one socket. Run as a module, this is one of them."""

import json
import logging
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.project.project import Project
from tastebridge.core.serving.metrics import FOLDER_VARIABLE
from tastebridge.core.serving.process import STOP_SECONDS, run_server
from tastebridge.core.store.mapping import MappedFiles

_RESTART_SECONDS = 1
_READY = "ready"
log = logging.getLogger("uvicorn.error")


def run_workers(
    project: Project,
    names: Sequence[str],
    listener: socket.socket,
    count: int,
    access_log: bool,
    announce: Callable[[], None],
) -> None:
    """Until interrupted. A worker that dies is replaced, but one that cannot start at first stops them all."""
    if os.name != "posix":
        raise TastebridgeError("several workers need Linux or macOS; run one server for each port instead")
    with tempfile.TemporaryDirectory(prefix="tastebridge-") as scratch, selectors.DefaultSelector() as selector:
        mapped = project.store.models.mapped_files
        settings = {
            "project": project.arguments() | {"threads": max(project.context().threads // count, 1)},
            "names": list(names),
            "access_log": access_log,
            "socket": listener.fileno(),
            "mapped": str(mapped.folder if mapped.can_be_used() else Path(scratch, "mapped")),
        }
        workers: list[_Worker] = []

        def start() -> None:
            workers.append(worker := _Worker(settings, scratch))
            selector.register(worker.reports, selectors.EVENT_READ, worker)

        try:
            # The first goes ahead alone: it compiles the kernels and writes the mapped files, which the others reuse.
            for batch in (1, count - 1):
                for _ in range(batch):
                    start()
                for worker in workers[-batch:]:
                    if (report := worker.reports.readline().strip()) != _READY:
                        raise TastebridgeError(json.loads(report) if report else "a worker died as it started")
            announce()
            while True:
                for worker in [key.data for key, _ in selector.select()]:
                    if (report := worker.reports.readline().strip()) != _READY:
                        selector.unregister(worker.reports)
                        workers.remove(worker)
                        cause = json.loads(report) if report else f"status {worker.process.wait()}"
                        log.error(f"Worker {worker.process.pid} has ended ({cause}); another takes its place.")
                        worker.stop()
                        worker.wait()
                        time.sleep(_RESTART_SECONDS)
                        start()
        finally:
            for worker in workers:
                worker.stop()
            for worker in workers:
                worker.wait()


class _Worker:
    """It reports on a pipe that it is ready, or why it is not. It stops when its standard input closes."""

    def __init__(self, settings: dict[str, Any], metrics_folder: str) -> None:
        ours, theirs = os.pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps(settings | {"reports": theirs})],
            stdin=subprocess.PIPE,
            pass_fds=[settings["socket"], theirs],
            env=os.environ | {FOLDER_VARIABLE: metrics_folder},
            start_new_session=True,  # Ctrl-C goes to the parent alone, which stops each worker once.
        )
        os.close(theirs)
        self.reports = os.fdopen(ours)

    def stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def wait(self) -> None:
        try:
            self.process.wait(STOP_SECONDS + 5)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.reports.close()


def _work(settings: dict[str, Any]) -> None:
    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    project, listener = Project(**settings["project"]), socket.socket(fileno=settings["socket"])
    project.store.models.mapped_files = MappedFiles(Path(settings["mapped"]), least_bytes=0)
    with os.fdopen(settings["reports"], "w", buffering=1) as reports:
        try:
            run_server(
                project, settings["names"], listener, settings["access_log"], lambda: print(_READY, file=reports)
            )
        except TastebridgeError as error:
            print(json.dumps(str(error)), file=reports)


if __name__ == "__main__":
    _work(json.loads(sys.argv[1]))
