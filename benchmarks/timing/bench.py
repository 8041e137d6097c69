"""The options of a run, and the ways to measure a process or a call."""

import ctypes
import gc
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

TASTEBRIDGE = [sys.executable, "-c", "from tastebridge.cli import main; main()"]
# A child starts with its parent's peak memory, so a small process stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LK_NUM_THREADS")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


@dataclass(frozen=True)
class Bench:
    scratch: Path
    generated: Path
    quick: bool = False
    threads: int = 2
    lenskit: str = sys.executable
    scales: list = field(default_factory=list)
    only: list = field(default_factory=list)

    def wants(self, row):
        return not self.only or row.startswith(tuple(self.only))

    def process(self, *command, **settings):
        """Wall time and peak resident memory. BLAS picks its own kernels, and bytecode is cached as usual."""
        environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, str(self.threads)) | settings
        for name in ("OPENBLAS_CORETYPE", "PYTHONDONTWRITEBYTECODE"):
            environment.pop(name, None)
        environment["TASTEBRIDGE_STORE"] = str(self.store)
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, cwd=self.scratch, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{launch[4:]} failed:\n{done.stderr}")
        seconds, kilobytes = map(float, done.stderr.split()[-2:])
        return Cost(seconds, kilobytes * 1024 / 1e6)

    def command(self, *arguments, **settings):
        return self.process(*TASTEBRIDGE, "--threads", self.threads, *arguments, **settings)

    @property
    def store(self):
        return self.scratch / "runs.db"

    def forget_store(self):
        for file in self.scratch.glob("runs.db*"):
            shutil.rmtree(file) if file.is_dir() else file.unlink()

    def call(self, function, *arguments, **settings):
        """The result, with the time taken and how far resident memory rose above its level at the start."""
        if not self.quick:
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before, started = _peak(), time.perf_counter()
        result = function(*arguments, **settings)
        return result, Cost(time.perf_counter() - started, max(_peak() - before, 0))


def _peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def duration(seconds):
    value, unit = (seconds, "s") if seconds >= 0.9995 else (seconds * 1000, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def note(text):
    print(f"Note: {text}.", file=sys.stderr, flush=True)


def print_table(rows):
    """As Markdown, row by row. The first row has every column."""
    names = []
    for row in rows:
        if not names:
            names = list(row)
            print(f"| {' | '.join(names)} |\n|{'---|' * len(names)}")
        print(f"| {' | '.join(str(row.get(name, '')) for name in names)} |", flush=True)
