"""Refusing work that cannot fit in memory, before any of it is done."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from tastebridge.core.errors import TastebridgeError

_NEGLIGIBLE = 1 << 26
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 leaves blank: the files of the limit and the usage, and the statistic of idle cache.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Call this before a large allocation, with an estimate in bytes."""
    if needed > _NEGLIGIBLE and needed > (free := free_memory()):
        raise TastebridgeError(f"{job} needs about {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free: {remedy}")


def free_memory() -> int:
    """The least of what the machine, the process's resource limits and its container leave."""
    return max(0, min([psutil.virtual_memory().available, *_left_by_resource_limits(), *_left_by_cgroups()]))


def _left_by_resource_limits() -> Iterator[int]:
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _left_by_cgroups() -> Iterator[int]:
    """A limit may be set on the process's own group or on any group above it."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller in _CGROUP_NAMES:
            limit, usage, idle = _CGROUP_NAMES[controller]
            own = Path(group.lstrip("/"))
            for folder in (_CGROUP_ROOT / controller / each for each in (own, *own.parents)):
                # A container does not see the groups above its own, and no limit is spelt "max".
                with contextlib.suppress(OSError, ValueError):
                    left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                    statistics = dict(entry.split() for entry in (folder / "memory.stat").read_text().splitlines())
                    yield left + int(statistics.get(idle, 0))
