"""Source vectors to target vectors."""

from abc import ABC, abstractmethod

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context


class Mapper(Component, ABC):
    """Rows are users or items; a mapper is not told which. The last column is the bias, and widths may differ."""

    stage = "mapper"
    _hook = "tastebridge_mappers"

    @abstractmethod
    def fit(self, source: Floats, target: Floats, context: Context) -> None:
        """Learn from matching rows of the two matrices."""

    @abstractmethod
    def map(self, source: Floats) -> Floats:
        """A target vector for each row."""
