"""Ratings to factors."""

from abc import ABC, abstractmethod
from typing import ClassVar

from tastebridge.core.base.arrays import Floats, Mask
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.fold_in import Population


class LatentModel(Component, ABC):
    stage = "latent model"
    _hook = "tastebridge_latent_models"
    predicts_ratings: ClassVar[bool] = False
    """True if the factors give ratings, which the data must then have; False if they only rank."""
    factors: Factors
    noise: float | None = None
    """The variance of a rating about its prediction, if `fit` knows it."""

    @abstractmethod
    def fit(self, ratings: Ratings, context: Context) -> None:
        """Set `self.factors`, with a row for every user and item, including those without ratings."""

    def fit_near(self, ratings: Ratings, side: Side, priors: Floats, held: Mask, pull: float, context: Context) -> None:
        """`fit`, with the vectors of `side` that `held` marks drawn toward their rows of `priors`, not toward zero.

        `priors` has the shape of those factors. `pull` is above 0 and at most 1, where the held rows that have
        ratings equal their priors. A held row without ratings ends near its prior.
        """
        raise UnsupportedError(f"'{self.name}' cannot train toward a prior")

    @classmethod
    def takes_prior(cls) -> bool:
        """Whether it defines `fit_near`."""
        return cls.fit_near is not LatentModel.fit_near

    def fold_in(self, history: Ratings, side: Side, context: Context, start: Floats | None = None) -> Floats:
        """A vector for each of the `side` of `history`, with the other side's held fixed.

        `start` holds a guess at each, and is the answer for one without ratings. By default it is `typical`.
        """
        population = self._population(side)
        start = population.mean if start is None else start
        if self.predicts_ratings:
            return population.from_ratings(history.by(side), start, self.noise or population.typical_noise(), context)
        return population.from_choices(history.by(side), start)

    def typical(self, side: Side) -> Floats:
        """The mean trained vector."""
        return self._population(side).mean

    def _population(self, side: Side) -> Population:
        populations: dict[Side, Population] = vars(self).setdefault("_populations", {})
        if side not in populations:
            populations[side] = Population.of(self.factors, side)
        return populations[side]
