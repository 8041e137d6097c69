"""`lanes`, the SIMD operations, which import numba only when a kernel is compiled."""

import importlib
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands for a module that imports numba; kernels only look inside while they compile."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(importlib.import_module(self.__name__), name)


lanes: Any = _Deferred("tastebridge.core.kernels.simd")
