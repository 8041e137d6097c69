import pytest

from tastebridge.core import TastebridgeError
from tastebridge.core.base import cgroups, memory
from tastebridge.core.kernels import require_memory

MB = 1_000_000


def test_a_refusal_gives_the_estimate_and_the_remedy():
    require_memory(100 * MB, "a small job", "")
    with pytest.raises(TastebridgeError, match=r"a large job needs about 1,000,000\.0 GB, but .* is free: do less"):
        require_memory(1e15, "a large job", "do less")


@pytest.mark.parametrize(
    ("line", "folder", "names", "unlimited"),
    [
        ("0::/pod/job", ".", ("memory.max", "memory.current", "inactive_file"), "max"),
        (
            "4:memory:/pod/job",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
            1 << 62,
        ),
    ],
    ids=["version 2", "version 1"],
)
@pytest.mark.parametrize("limited", ["pod/job", "pod", "."])
def test_a_containers_limit_counts_and_its_idle_cache_is_free(
    tmp_path, monkeypatch, line, folder, names, unlimited, limited
):
    for group in ("pod/job", "pod", "."):
        place = tmp_path / folder / group
        place.mkdir(parents=True, exist_ok=True)
        (place / names[0]).write_text(f"{100 * MB if group == limited else unlimited}\n")
        (place / names[1]).write_text(f"{80 * MB}\n")
        (place / "memory.stat").write_text(f"anon 5\n{names[2]} {30 * MB}\n")
    (tmp_path / "own").write_text(f"3:cpu:/other\n{line}\n")
    monkeypatch.setattr(cgroups, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    assert memory.free_memory() == 50 * MB


@pytest.mark.skipif(not hasattr(memory.psutil, "RLIMIT_AS"), reason="this system has no such limits")
@pytest.mark.parametrize(("name", "usage"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_resource_limit_counts(name, usage):
    process, resource = memory.psutil.Process(), getattr(memory.psutil, name)
    before = process.rlimit(resource)
    process.rlimit(resource, (getattr(process.memory_info(), usage) + 200 * MB, before[1]))
    try:
        free = memory.free_memory()
    finally:
        process.rlimit(resource, before)
    assert free == pytest.approx(200 * MB, rel=0.1)
