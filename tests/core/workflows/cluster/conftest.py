import json
import subprocess
import sys

import pytest
from helpers.cluster import LOOPBACK, wait_for

from tastebridge.core import Workers


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, in a folder that has none of the tests' files."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def start(program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        address = json.loads(wait_for(folder / "scheduler.json"))["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        yield Workers(scheduler=address), {process.pid: process for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()
