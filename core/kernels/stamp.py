"""A digest of everything that goes into a kernel's machine code.

numba pastes the functions that a kernel calls into it and freezes the globals that it reads, yet stamps the result
with the kernel's own file alone. This follows the names in the kernel's code instead, through any number of modules.
"""

import contextlib
import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

# Their versions stand for their code.
_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
# No kernel names what these hold: the compiler's options, and the operators on SIMD vectors with their width.
_IN_EVERY_KERNEL = [Path(__file__).with_name(name).read_bytes() for name in ("compiler.py", "layout.py", "simd.py")]


def stamp_of(function: Any) -> bytes:
    """Changes when `function`, a function that it calls or a constant that one of them reads does."""
    versions = (sys.version, numba.__version__, np.__version__)
    digest = hashlib.sha256()
    for part in (*versions, *_IN_EVERY_KERNEL, *_parts(function, [], set())):
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.digest()


def _parts(value: Any, names: list[str], seen: set[object]) -> Iterator[str | bytes]:
    """What identifies `value` to code that uses `names`. `seen` ends cycles of calls and of imports."""
    if isinstance(value, ModuleType):
        yield value.__name__
        if not _in_library(value.__name__) and (value, *names) not in seen:
            seen.add((value, *names))
            for name in names:
                if hasattr(value, name):
                    yield from _parts(getattr(value, name), names, seen)
    elif isinstance(value, np.ndarray):
        yield from (repr((value.dtype, value.shape)), value.tobytes())
    elif isinstance(value, tuple):
        yield repr((type(value), len(value), getattr(value, "_fields", ())))
        for member in value:
            yield from _parts(member, names, seen)
    elif isinstance(value, CodeType):
        yield from (value.co_code, repr(value.co_names))
        yield from _parts(value.co_consts, names, seen)
    elif callable(value) or hasattr(value, "__wrapped__"):  # An inline kernel cannot be called from Python.
        yield from _callable_parts(inspect.unwrap(value), seen)
    else:
        yield repr(value)


def _callable_parts(value: Any, seen: set[object]) -> Iterator[str | bytes]:
    module = getattr(value, "__module__", None) or ""
    yield f"{module}.{getattr(value, '__qualname__', None) or repr(value)}"
    if isinstance(value, type):
        yield repr(list(value) if isinstance(value, EnumMeta) else getattr(value, "_fields", ()))
    if _in_library(module) or not isinstance(value, type | FunctionType) or value in seen:
        return
    seen.add(value)
    # The file also holds what no name leads to, such as the `numba.extending.overload` of a function.
    with contextlib.suppress(OSError, TypeError):
        yield Path(inspect.getfile(value)).read_bytes()
    if isinstance(value, FunctionType):
        # The loaded code counts too, since a process that outlives an upgrade compiles old code beside new files.
        names = sorted(set(_names_in(value.__code__)))
        used = tuple(value.__globals__[name] for name in names if name in value.__globals__)
        enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
        yield from _parts((value.__code__, value.__defaults__, used, enclosed), names, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    """Of globals and attributes, in inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _in_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
