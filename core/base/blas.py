"""BLAS sums in an order that depends on its thread count, so it gets one thread; parallel work uses `Context.map`."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any


@functools.cache
def _controller() -> Any:
    import scipy
    from threadpoolctl import ThreadpoolController

    # scipy brings a second BLAS, which must be loaded to be limited. Importing `scipy.linalg` would take far longer.
    spec = PathFinder.find_spec("cython_blas", [str(Path(scipy.__file__).with_name("linalg"))])
    assert spec is not None, "scipy.linalg.cython_blas is a public module"
    ctypes.CDLL(spec.origin)
    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
