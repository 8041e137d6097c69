"""Vectors of users or items together with the ratings behind them, for a mapper that asks for both."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask
from tastebridge.core.base.packing import storable
from tastebridge.core.data.events import Ratings, Side, other
from tastebridge.core.scoring.factors import Factors


@storable
@dataclass(frozen=True, eq=False)
class RatedVectors:
    """Some users of one domain, or some items in the users' place. Their partners are the other side's rows."""

    vectors: Floats
    """Rows x width, with the bias last."""
    ratings: Ratings
    """Rows x partners, with the values and times that the domain has."""
    partners: Floats
    """Every partner's vector, with the bias last."""
    mean: float
    """A score is this mean, plus the two biases, plus the product of the two vectors' factors."""
    predicts_ratings: bool
    """Whether that score is a rating. Otherwise it only ranks."""

    @classmethod
    def of(cls, factors: Factors, ratings: Ratings, side: Side, predicts_ratings: bool) -> "RatedVectors":
        pairs = replace(ratings.with_values(ratings.values), times=ratings.times).by(side)
        return cls(factors.vectors(side), pairs, factors.vectors(other(side)), factors.mean, predicts_ratings)

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, keep: Mask) -> "RatedVectors":
        """Some of the rows, renumbered in order. The partners stay as they are."""
        ratings = self.ratings.take(keep[self.ratings.users]).without_unused(keep, np.ones(len(self.partners), bool))
        return replace(self, vectors=self.vectors[keep], ratings=ratings)
