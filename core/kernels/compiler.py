"""The `kernel` decorator: numba compilation on first use, cached on disk, running without the GIL."""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")


@functools.cache
def _announce_compilation() -> None:
    logging.getLogger("tastebridge").info("Compiling kernels for this machine; later runs reuse them.")


class _InlineKernel:
    """Has no entry from Python, which halves its compile time, and no cache, as it lives in its callers'."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__, self.__doc__ = function, function.__name__, function.__doc__

    def _compile(self, **options: bool) -> Any:
        import numba

        import tastebridge.core.kernels.simd  # noqa: F401  numba must see its intrinsics before it starts typing.

        return numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(self.__wrapped__)

    @functools.cached_property
    def _compiled(self) -> Any:
        return self._compile(forceinline=True, no_cpython_wrapper=True)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._compiled._numba_type_


class _Kernel(_InlineKernel):
    @functools.cached_property
    def _compiled(self) -> Any:
        from tastebridge.core.kernels.disk_cache import enable_caching

        compiled = self._compile()
        # numba refuses when neither the package nor the home folder is writable; each process then compiles.
        with contextlib.suppress(RuntimeError):
            enable_caching(compiled)
        return compiled

    def __call__(self, *arguments: Any) -> Any:
        compiled = self._compiled
        if compiled.overloads:
            return compiled(*arguments)
        from numba.core import event

        with event.install_timer("numba:compile", lambda seconds: _announce_compilation()):
            return compiled(*arguments)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` with numba when it is first called. Run it on threads with `Context.map`."""
    return cast(Callable[P, R], _Kernel(function))


def inline_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A small function that only kernels call, and that is pasted into them."""
    return cast(Callable[P, R], _InlineKernel(function))
