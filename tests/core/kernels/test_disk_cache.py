"""A third party's kernels, loaded afresh as a new process would load them."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from tastebridge.core.kernels import stamp

SOURCES = {
    "their_constants": "import numpy as np\nSTEP = 1\nTABLE = np.array([10, 20])\n",
    "their_leaf": """
from tastebridge.core.kernels import inline_kernel
from their_constants import STEP

@inline_kernel
def leaf(x):
    return x + STEP + 100
""",
    "their_helper": """
import numba
import their_constants
import their_leaf

@numba.njit
def helper(x):
    return their_leaf.leaf(x) + their_constants.TABLE[1]
""",
    "their_kernel": """
from tastebridge.core.kernels import kernel
from their_helper import helper
from their_unrelated import OTHER

@kernel
def answer(x):
    return helper(x)
""",
    "their_unrelated": "OTHER = 1\n",
}


@pytest.fixture(autouse=True)
def _their_package(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        Path(f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))


def load():
    for name in SOURCES:
        sys.modules.pop(name, None)
    return importlib.import_module("their_kernel").answer


def run():
    """The kernel's answer, and whether it came from the disk."""
    answer = load()
    return answer(0), bool(answer._compiled.stats.cache_hits)


def edit(name, old, new):
    Path(f"{name}.py").write_text(SOURCES[name].replace(old, new))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("their_leaf", "100", "200"), (221, False)),
        (("their_helper", ") + their", ") - their"), (81, False)),
        (("their_constants", "STEP = 1", "STEP = 2"), (122, False)),
        (("their_constants", "20", "30"), (131, False)),
        (("their_unrelated", "1", "2"), (121, True)),
    ],
)
def test_a_kernel_is_compiled_again_only_when_what_it_uses_changes(change, expected):
    assert run() == (121, False)
    edit(*change)
    assert run() == expected
    assert run() == (expected[0], True)


def test_a_process_that_outlives_an_upgrade_leaves_no_old_code():
    old = load()
    edit("their_leaf", "100", "200")
    assert old(0) == 121
    assert run() == (221, False)


def test_a_change_to_the_vector_operations_compiles_everything_again(monkeypatch):
    run()
    monkeypatch.setattr(stamp, "_IN_EVERY_KERNEL", [b"another release"])
    assert run() == (121, False)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:2000] + bytes(64 * [255]) + data[2064:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_replaced(damage):
    run()
    (file,) = Path("kernels").glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert run() == (121, False)
    assert run() == (121, True)


def test_every_built_in_kernel_has_the_same_stamp_in_each_process():
    """An address or the order of a set in a stamp would compile that kernel at every start."""
    script = """
import gc, importlib, pkgutil, tastebridge.plugins
from tastebridge.core.kernels import compiler, stamp
for module in pkgutil.walk_packages(tastebridge.plugins.__path__, "tastebridge.plugins."):
    importlib.import_module(module.name)
for each in [each for each in gc.get_objects() if type(each) is compiler._Kernel]:
    print(each.__name__, stamp.stamp_of(each).hex())
"""
    first, second = (
        set(subprocess.check_output([sys.executable, "-c", script], env=os.environ | seed).splitlines())
        for seed in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert len(first) > 10 and first == second


def test_a_new_process_loads_a_kernel_that_hashes_without_importing_numbas_compilers():
    Path("their_set.py").write_text(
        "import sys\nfrom tastebridge.core.kernels import kernel\n\n"
        "@kernel\ndef distinct(x):\n    return len({'a': x, 'b': x}) + len({x, x + 1.5})\n\n"
        "print(distinct(1.0), 'numba.np.linalg' in sys.modules)"
    )
    command, environment = [sys.executable, "-c", "import their_set"], os.environ | {"PYTHONPATH": "."}
    outputs = [subprocess.check_output(command, env=environment, text=True).split() for _ in range(2)]
    assert outputs == [["4", "True"], ["4", "False"]]
