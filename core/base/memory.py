"""Refusing work that cannot fit in memory, before any of it is done."""

from collections.abc import Iterator

import psutil

from tastebridge.core.base.cgroups import memory_left
from tastebridge.core.base.errors import TastebridgeError

_NEGLIGIBLE = 1 << 26


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Call this before a large allocation, with an estimate in bytes."""
    if needed > _NEGLIGIBLE and needed > (free := free_memory()):
        raise TastebridgeError(f"{job} needs about {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free: {remedy}")


def free_memory() -> int:
    """The least of what the machine, the process's resource limits and its container leave."""
    return max(0, min([psutil.virtual_memory().available, *_left_by_resource_limits(), *memory_left()]))


def _left_by_resource_limits() -> Iterator[int]:
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken
