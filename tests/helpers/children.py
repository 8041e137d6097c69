"""Commands in child processes that meet with trouble. They fork from a server that has done the slow imports."""

import ctypes
import itertools
import multiprocessing
import os
import resource
import signal
import sqlite3
import tempfile
import time
from pathlib import Path

import psutil

from tastebridge.cli import main

_PRELOADED = "tastebridge.cli numba pandas pyarrow.compute pyarrow.csv scipy.linalg scipy.sparse sqlite_utils"
_PATIENCE = 300


class Child:
    """Runs each command (a list of arguments) in turn, after `trouble()`. Leaving the `with` block kills it."""

    def __init__(self, *commands, trouble=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED.split())
        self._log = Path(tempfile.mkdtemp(dir=".")) / "output"
        self._log.touch()
        self.process = context.Process(target=_work, args=(commands, trouble, self._log))
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.join()

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition):
        """The first true result of `condition()`, which must come while the child lives."""
        deadline = time.monotonic() + _PATIENCE
        while not (result := condition()):
            assert self.process.is_alive() and time.monotonic() < deadline, self.output
            time.sleep(0.02)
        return result

    def finish(self):
        """The exit status, negative for a signal, and all that was printed."""
        with self:
            self.process.join(_PATIENCE)
        return self.process.exitcode, self.output


def _work(commands, trouble, log):
    with log.open("w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if trouble:
        trouble()
    for arguments in commands:
        try:
            main([str(part) for part in arguments])
        except SystemExit as end:
            if end.code:
                raise


def _on_connect(action):
    connect = sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        action(connection)
        return connection

    sqlite3.connect = watched


def die_at_write(number):
    """SIGKILL just before that statement, counting those that change the store. Each is listed in writes.txt."""
    counter = itertools.count(1)

    def trace(statement):
        if statement.lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE", "CREATE", "COMMIT")):
            if next(counter) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            with Path("writes.txt").open("a") as writes:
                print(*statement[:40].split(), file=writes)

    def watch(connection):
        # With no cache to speak of, unfinished work reaches the file, as a large model's does.
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(trace)

    _on_connect(watch)


def limit_file_size(size, fatal=False):
    """A write past `size` bytes fails, as on a full disk; if `fatal` it kills the process half way through a commit."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def limit_pages(count):
    """SQLite reports a full disk once the store has this many pages."""
    _on_connect(lambda connection: connection.execute(f"PRAGMA max_page_count = {count}"))


def limit_resources(more_bytes, cpu_seconds):
    """Cap the memory that may still be allocated, and the processor time."""
    size = psutil.Process().memory_info().data + more_bytes
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (size, size))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))


def obey_permissions():
    """Root ignores a file's mode, until it gives up its capabilities (Linux's capset, version 3)."""
    if os.geteuid() == 0:
        header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0
