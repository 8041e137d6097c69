"""Criterion ratings to an overall rating."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Ratings


class Aggregator(Component, ABC):
    stage = "aggregator"
    _hook = "tastebridge_aggregators"
    per_user: ClassVar[tuple[str, ...]] = ("weights",)
    weights: Floats
    """Users x criteria; each row is non-negative and sums to one."""

    @property
    def learns_from_predictions(self) -> bool:
        """True to get held-out predictions of the criteria in place of the users' own ratings of them."""
        return False

    @abstractmethod
    def fit(self, overall: Ratings, criteria: Floats, context: Context) -> None:
        """Set `self.weights`. `criteria` has a row for each row of `overall`, on its scale; NaN is a blank."""

    def population(self) -> Floats:
        """Three rows: everyone's weights, then the low and the high end of their 95% intervals."""
        mean, error = self.weights.mean(axis=0), self.weights.std(axis=0) / np.sqrt(len(self.weights))
        bounds: Floats = np.clip([mean, mean - 1.96 * error, mean + 1.96 * error], 0, 1)
        return bounds

    def fold_in(self, overall: Ratings, criteria: Floats, context: Context) -> Floats:
        """Weights for the new users of `overall`; by default everyone's."""
        return np.tile(self.population()[0], (overall.user_count, 1))

    def intervals(self, overall: Ratings, criteria: Floats, weights: Floats, context: Context) -> Floats | None:
        """Users x criteria x 2: the ends of a 95% interval for each of the `weights`. By default there are none.

        It is asked after `fit` with the same rows, and if it gave intervals then, after each `fold_in` too.
        """
        return None
