"""Ratings to factors."""

from abc import ABC, abstractmethod
from typing import ClassVar

from tastebridge.core.component import Component
from tastebridge.core.context import Context
from tastebridge.core.data.ratings import Ratings
from tastebridge.core.factors import Factors


class LatentModel(Component, ABC):
    stage = "latent model"
    predicts_ratings: ClassVar[bool] = False
    """True if the factors give ratings, which the data must then have; False if they only rank."""
    factors: Factors

    @abstractmethod
    def fit(self, ratings: Ratings, context: Context) -> None:
        """Set `self.factors`, with a row for every user and item, including those without ratings."""
