"""Linux's control groups, through which a container limits a process's memory and processor time."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By version: the files of the limit and the usage, and the statistic of idle cache.
_MEMORY_NAMES = {
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    2: ("memory.max", "memory.current", "inactive_file"),
}
# By version: the files that hold the quota and then its period.
_QUOTA_FILES = {1: ("cpu.cfs_quota_us", "cpu.cfs_period_us"), 2: ("cpu.max",)}


def memory_left() -> Iterator[int]:
    """In bytes, under each limit that applies to this process."""
    for version, folder in _groups("memory"):
        limit, usage, idle = _MEMORY_NAMES[version]
        # No limit is spelt "max".
        with contextlib.suppress(OSError, ValueError):
            left = int((folder / limit).read_text()) - int((folder / usage).read_text())
            statistics = dict(entry.split() for entry in (folder / "memory.stat").read_text().splitlines())
            yield left + int(statistics.get(idle, 0))


def cpu_quotas() -> Iterator[float]:
    """In cores, each quota that applies to this process."""
    for version, folder in _groups("cpu"):
        # No quota is spelt "max" or -1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = (
                int(word) for name in _QUOTA_FILES[version] for word in (folder / name).read_text().split()
            )
            if quota > 0:
                yield quota / period


def _groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and folder of the process's own group and of each above it, since any of them may set a limit.

    Not all the folders exist: a container sees its own group at the root.
    """
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        # Version 2 names no controller. Version 1 may name several, as "cpu,cpuacct", with a link for each.
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            version, root = (1, _ROOT / controller) if controllers else (2, _ROOT)
            own = Path(group.lstrip("/"))
            yield from ((version, root / each) for each in (own, *own.parents))
