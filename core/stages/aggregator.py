"""Criterion ratings to an overall rating."""

from abc import ABC, abstractmethod

from tastebridge.core.arrays import Floats
from tastebridge.core.component import Component
from tastebridge.core.context import Context
from tastebridge.core.data.ratings import Ratings


class Aggregator(Component, ABC):
    stage = "aggregator"
    weights: Floats
    """Users x criteria; each row is non-negative and sums to one."""

    @abstractmethod
    def fit(self, overall: Ratings, criteria: Floats, context: Context) -> None:
        """Set `self.weights`. `criteria` has a row for each row of `overall`, on its scale; NaN is a blank."""
