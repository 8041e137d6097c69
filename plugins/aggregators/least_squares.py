"""What `ga` and `exact` share: the objective, the population's weights, and how far users shrink toward them."""

import copy
from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from tastebridge.core import Aggregator, Config, Context, Floats, Ratings
from tastebridge.plugins.aggregators.objective import Objective, distance_form
from tastebridge.plugins.aggregators.simplex import descend, minimise

_SHRINKAGES = (3000, 1000, 300, 100, 30, 10, 3, 1)
_RESAMPLES, _RESAMPLED_GROUPS = 400, 1000
_USERS_FOR_SHRINKAGE = 3000


class LeastSquaresConfig(Config):
    mode: Literal["filter", "wrapper"] = Field(
        "filter", description="Fit the weights to the user's own criterion ratings, or to held-out predictions of them"
    )
    shrinkage: float | None = Field(
        None, ge=0, description="Pull toward everyone's weights, in noise variances; 0 is off; by default by validation"
    )


class LeastSquares(Aggregator):
    """For each user, the weights w >= 0 with sum(w) = 1 that minimise

        sum over their rows of (overall - w . criteria)^2 + shrinkage * noise variance * |w - population weights|^2

    The population weights minimise the first term over all users, and their mean squared error is the noise variance.
    `weights` is users x criteria. `everyone` is 3 x criteria: the population weights and their 95% intervals.
    """

    config: LeastSquaresConfig

    @property
    def learns_from_predictions(self) -> bool:
        return self.config.mode == "wrapper"

    @abstractmethod
    def solve(self, objective: Objective, penalty: Floats, context: Context) -> Floats:
        """Each user's weights w with the least error plus w'(penalty)w."""

    def fit(self, overall: Ratings, criteria: Floats, context: Context) -> None:
        objective = Objective.of(overall, criteria)
        centre = descend(
            np.full((1, criteria.shape[1]), 1 / criteria.shape[1]),
            lambda near: objective.quadratic(near).sum(axis=0, keepdims=True),
            lambda weights: objective.errors(weights).sum(keepdims=True),
        )[0]
        self.everyone = np.vstack([centre, _intervals(objective, centre, context)])
        unit_penalty = distance_form(centre) * objective.errors(centre).sum() / max(objective.rows, 1)
        shrinkage = self.config.shrinkage
        if shrinkage is None:
            shrinkage = _best_shrinkage(overall, criteria, centre, unit_penalty, context)
        self.penalty = unit_penalty * shrinkage
        self.weights = self._weights(objective, context)

    def population(self) -> Floats:
        return self.everyone

    def fold_in(self, overall: Ratings, criteria: Floats, context: Context) -> Floats:
        return copy.copy(self)._weights(Objective.of(overall, criteria), context)

    def _weights(self, objective: Objective, context: Context) -> Floats:
        weights = self.solve(objective, self.penalty, context)
        weights[np.diff(objective.starts) == 0] = self.everyone[0]
        return weights


def _intervals(objective: Objective, centre: Floats, context: Context) -> Floats:
    """By the Bayesian bootstrap over users, since one user's ratings are not independent."""
    forms = objective.quadratic(centre)[np.diff(objective.starts) > 0]
    groups = np.zeros((min(len(forms), _RESAMPLED_GROUPS), *forms.shape[1:]))
    np.add.at(groups, np.arange(len(forms)) % _RESAMPLED_GROUPS, forms)
    bootstrap_weights = context.child("intervals").rng().exponential(size=(_RESAMPLES, len(groups)))
    low, high = np.quantile(minimise(np.tensordot(bootstrap_weights, groups, 1)), [0.025, 0.975], axis=0)
    return np.array([np.minimum(low, centre), np.maximum(high, centre)])


def _best_shrinkage(
    overall: Ratings, criteria: Floats, centre: Floats, unit_penalty: Floats, context: Context
) -> float:
    """The shrinkage with the least error on a quarter of the rows, held out from a sample of the users."""
    generator = context.child("shrinkage").rng()
    sampled = generator.random(overall.user_count) * overall.user_count < _USERS_FOR_SHRINKAGE
    sampled, held_out = sampled[overall.users], generator.random(len(overall)) < 0.25
    training, validation = (Objective.of(overall, criteria, sampled & rows) for rows in (~held_out, held_out))
    tested = np.diff(validation.starts) > 0
    forms, weights = training.quadratic(centre)[tested], np.tile(centre, (overall.user_count, 1))

    def error(shrinkage: float) -> float:
        weights[tested] = minimise(forms + shrinkage * unit_penalty)
        return float(validation.errors(weights).sum())

    return min(_SHRINKAGES, key=error)
