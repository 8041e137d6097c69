"""What `ga` and `exact` share: the objective, the population's weights, and how far users shrink toward them."""

import copy
from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from tastebridge.core import Aggregator, Config, Context, Floats, Mask, Ratings
from tastebridge.plugins.aggregators.objective import Objective, distance_form
from tastebridge.plugins.aggregators.prior import Prior
from tastebridge.plugins.aggregators.simplex import descend, minimise

_RESAMPLES, _RESAMPLED_GROUPS = 400, 1000


class LeastSquaresConfig(Config):
    mode: Literal["filter", "wrapper"] = Field(
        "filter", description="Fit the weights to the user's own criterion ratings, or to held-out predictions of them"
    )
    shrinkage: float | None = Field(
        None, ge=0, description="Pull toward everyone's weights, in noise variances; 0 is off; by default estimated"
    )


class LeastSquares(Aggregator):
    """For each user, the weights w >= 0 with sum(w) = 1 that minimise

        sum over their rows of (overall - w . criteria)^2 + shrinkage * noise variance * |w - population weights|^2

    The population weights minimise the first term over all users, and their mean squared error is the noise variance.
    Without a `shrinkage`, the errors are weighed and the pull is estimated as `Prior` says.
    `weights` is users x criteria. `everyone` is 3 x criteria: the population weights and their 95% intervals.
    """

    config: LeastSquaresConfig
    prior: Prior | None = None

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
        self.everyone = np.vstack([centre, _population_intervals(objective, centre, context)])
        if self.config.shrinkage is None and len(centre) > 1:
            self.prior = Prior.fit(overall, criteria, centre, context)
            self.penalty = self.prior.penalty
        else:
            noise = objective.errors(centre).sum() / max(objective.rows, 1)
            self.penalty = distance_form(centre) * noise * (self.config.shrinkage or 0)
        self.weights = self._weights(overall, criteria, context)

    def population(self) -> Floats:
        return self.everyone

    def fold_in(self, overall: Ratings, criteria: Floats, context: Context) -> Floats:
        return copy.copy(self)._weights(overall, criteria, context)

    def intervals(self, overall: Ratings, criteria: Floats, weights: Floats, context: Context) -> Floats | None:
        centre, low, high = self.everyone
        if len(centre) == 1:
            return None
        # With a given shrinkage only intervals need the prior, and they are first asked for on the training rows.
        self.prior = self.prior or Prior.fit(overall, criteria, centre, context)
        return self.prior.intervals(overall, criteria, weights, (high - low) / (2 * 1.96))

    def _weights(self, overall: Ratings, criteria: Floats, context: Context) -> Floats:
        prior = self.prior if self.config.shrinkage is None else None
        objective = Objective.of(overall, criteria, prior.row_weights(overall, criteria) if prior else None)
        return _only_where_rated(self.solve(objective, self.penalty, context), objective.rated, self.everyone[0])


def _only_where_rated(weights: Floats, rated: Mask, centre: Floats) -> Floats:
    """A criterion that a user never rated has everyone's weight. The others keep their ratios, and so their fit."""
    own = np.where(rated, weights + 1e-12, 0)
    shares = own / np.maximum(own.sum(axis=1, keepdims=True), 1e-12)
    return np.where(rated, shares * (rated @ centre)[:, None], centre)


def _population_intervals(objective: Objective, centre: Floats, context: Context) -> Floats:
    """By the Bayesian bootstrap over users, since one user's ratings are not independent."""
    forms = objective.quadratic(centre)[np.diff(objective.starts) > 0]
    groups = np.zeros((min(len(forms), _RESAMPLED_GROUPS), *forms.shape[1:]))
    np.add.at(groups, np.arange(len(forms)) % _RESAMPLED_GROUPS, forms)
    bootstrap_weights = context.child("intervals").rng().exponential(size=(_RESAMPLES, len(groups)))
    low, high = np.quantile(minimise(np.tensordot(bootstrap_weights, groups, 1)), [0.025, 0.975], axis=0)
    return np.array([np.minimum(low, centre), np.maximum(high, centre)])
