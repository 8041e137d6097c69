"""`lanes`, the SIMD operations, which import numba only when a kernel is compiled."""

import importlib
from types import ModuleType
from typing import Any


class DeferredModule(ModuleType):
    """Stands for a module that is slow to import, until something in it is used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(importlib.import_module(self.__name__), name)


lanes: Any = DeferredModule("tastebridge.core.kernels.simd")
