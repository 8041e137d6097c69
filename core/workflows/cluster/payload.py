"""What every job of a batch needs, in a form that reaches a worker without a shared disk."""

import threading
import uuid
from typing import Any

import numpy as np

from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.packing import Packed, pack, unpack

_last_opened: dict[str, Any] = {}
_opening = threading.Lock()


class Payload:
    """Anything that can be packed, with the plugins that it needs."""

    def __init__(self, contents: object, catalog: Catalog) -> None:
        self.catalog = catalog
        self._label = uuid.uuid4().hex
        # The manifest is an array too, since joblib shares arrays between jobs and copies all else.
        self._parts = pack(contents).parts()

    def open(self) -> Any:
        """Unpacked once in each process."""
        with _opening:
            if self._label not in _last_opened:
                _last_opened.clear()
                parts = [np.require(part, requirements=["W", "E"]) for part in self._parts]
                _last_opened[self._label] = unpack(Packed.of_parts(parts), self.catalog)
            return _last_opened[self._label]
