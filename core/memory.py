"""Refusing work that cannot fit in memory, before any of it is done."""

import psutil

from tastebridge.core.errors import TastebridgeError

_NEGLIGIBLE = 1 << 26


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Call this before a large allocation, with an estimate in bytes."""
    if needed > _NEGLIGIBLE and needed > (free := free_memory()):
        raise TastebridgeError(f"{job} needs about {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free: {remedy}")


def free_memory() -> int:
    return int(psutil.virtual_memory().available)
