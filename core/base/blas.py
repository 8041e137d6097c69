"""BLAS sums in an order that depends on its thread count, so it gets one thread; parallel work uses `Context.map`."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any


@functools.cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  It brings a second BLAS, which must be loaded to be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
