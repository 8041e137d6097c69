"""Source vectors to target vectors."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context


class Mapper(Component, ABC):
    """Rows are users or items; a mapper is not told which. The last column is the bias, and widths may differ."""

    stage = "mapper"
    _hook = "tastebridge_mappers"
    uses_ratings: ClassVar[bool] = False
    """True to get each `source` and `target` as `RatedVectors`. Otherwise they are matrices, with a vector per row."""

    @abstractmethod
    def fit(self, source: Any, target: Any, context: Context) -> None:
        """Learn from matching rows of the two domains."""

    @abstractmethod
    def map(self, source: Any) -> Floats:
        """A target vector for each row."""
