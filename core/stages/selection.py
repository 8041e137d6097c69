"""Which shared users or items teach the mapper."""

from abc import ABC, abstractmethod

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context


class Selection(Component, ABC):
    stage = "selection"
    _hook = "tastebridge_selections"

    @abstractmethod
    def select(self, source_counts: Rows, target_counts: Rows, context: Context) -> Mask:
        """Given each shared entity's number of ratings in the two domains, say which to keep."""
