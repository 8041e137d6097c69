"""Bayesian factors, with one learned prior over a shared user's or item's vectors in all the domains.

This is EMCDR's linear map with the uncertainty kept: a thin history shrinks, and target ratings update the same
posterior as source ratings do.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Config,
    Context,
    Dataset,
    FactorMethod,
    Factors,
    Floats,
    Ratings,
    Rows,
    Side,
    TastebridgeError,
    other,
)
from tastebridge.core.kernels import require_memory
from tastebridge.plugins.methods.joint.chain import NOISE_SHAPE, Chain, Partners, noise_shapes
from tastebridge.plugins.methods.joint.covariates import signals_of
from tastebridge.plugins.methods.joint.sampler import Summary, sample, standardised, varying_raters

MAX_SOURCES = 16
_FOLD_IN_SWEEPS = 8
_SOURCE_RATINGS_AT_HALF = 8


class JointConfig(Config):
    factors: int = Field(14, ge=0, le=126, description="Per domain, besides the bias; 14, 30 and 46 waste no work")
    sweeps: int = Field(50, ge=2, le=100_000, description="Of the Gibbs sampler; the last two thirds are averaged")


class Joint(FactorMethod):
    name = "joint"
    config: JointConfig
    state_version = 2

    @property
    def uses_sources(self) -> bool:
        return True

    def check(self, data: Dataset) -> None:
        super().check(data)
        if len(data.sources) > MAX_SOURCES:
            raise TastebridgeError(f"there are {len(data.sources)} sources; the limit is {MAX_SOURCES}")

    def fit(self, data: Dataset, context: Context) -> None:
        domains, width, self.shared = (*data.sources, data.target), self.config.factors + 1, data.shared
        needed = sum(24 * len(ratings) + sum(ratings.shape) * (40 * width + 300) for ratings in domains)
        require_memory(needed, f"'joint' with {self.config.factors} factors", "use fewer factors")
        self.moments = [(0, 1) if ratings.values is None else ratings.moments for ratings in domains]
        standard = [*map(standardised, domains, self.moments)]
        (self.common, *self.own), self.noises = sample(standard, data.shared, width, self.config.sweeps, context)
        summaries = {data.shared: self.common, other(data.shared): self.own[-1]}
        vectors = {side: self._on_scale(summary["vectors"][-1]) for side, summary in summaries.items()}
        self.factors = Factors(vectors["users"], vectors["items"], self.moments[-1][0])
        # Weighting users by their noise shifts the mean of skewed ratings, which adds to the squared error.
        fitted = self.factors.predict(data.target.users, data.target.items, context).mean(dtype=np.float64)
        self.factors = replace(self.factors, mean=2 * self.factors.mean - float(fitted))
        # For each domain in which users have a noise level, the one to expect of a user without ratings there.
        rated = [ratings for ratings in domains if ratings.values is not None]
        levels = summaries["users"]["variances"]
        self.typical_noise = np.array(
            [
                level[varying_raters(ratings)].mean()
                for level, ratings in zip(levels, rated[-len(levels) :], strict=True)
            ]
        )
        self.variances = {}
        for side, summary in summaries.items():
            # The mean square of what a vector is multiplied by turns its variance into a rating's.
            features = np.column_stack(
                [summaries[other(side)]["vectors"][-1][:, :-1], np.ones(len(data.target.counts(other(side))))]
            )
            summary["reach"] = (features.T * data.target.counts(other(side))) @ features / len(data.target)
            self.variances[side] = self._variances(summary, domains if side == data.shared else domains[-1:], side)
        self.common["vectors"] = self.common["vectors"][-1:].copy()

    def upgrade(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 took the typical noise from the prior."""
        return state | {"typical_noise": np.full(len(state["noises"]), NOISE_SHAPE / (NOISE_SHAPE - 1))}

    def _on_scale(self, vectors: Floats) -> Floats:
        unit = self.moments[-1][1]
        return vectors * np.array([unit**0.5] * self.config.factors + [unit], np.float32)

    def _variances(self, summary: Summary, domains: Sequence[Ratings], side: Side) -> Floats:
        """What each user or item adds to a rating's variance: doubt about its vector and, for a user, their noise."""
        width, counts = self.config.factors + 1, domains[-1].counts(side)
        sources = [ratings.counts(side) for ratings in domains[:-1] if ratings.values is not None]
        relative, elsewhere = summary["variances"], np.sum([0 * counts, *sources], axis=0)
        noise = self.noises[-1]
        if side == "users":
            # How consistent someone is in the sources says something of how consistent they will be here.
            typical = self.typical_noise[-len(relative) : -1, None]
            ratios = np.where(np.reshape(sources, (-1, len(counts))) > 0, relative[:-1] / typical, 1)
            borrowed = np.prod(ratios, axis=0) ** (0.5 / max(len(sources), 1))
            noise = noise * np.where(counts > 0, relative[-1], self.typical_noise[-1] * borrowed)

        def doubt(covariance: Floats) -> Floats:
            strengths = np.maximum(np.linalg.eigvals(covariance @ summary["reach"]).real, 0)
            left: Floats = (strengths / (1 + (counts / noise)[:, None] * strengths)).sum(axis=1)
            return left

        alone = summary["covariance"][-width:, -width:]
        given_sources = np.linalg.inv(np.linalg.inv(summary["covariance"])[-width:, -width:])
        trust = elsewhere / (elsewhere + _SOURCE_RATINGS_AT_HALF)
        total: Floats = (1 - trust) * doubt(alone) + trust * doubt(given_sources) + noise * (side == "users")
        return total.astype(np.float32)

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        deviations: Floats = np.sqrt(self.variances["users"][users] + self.variances["items"][items])
        return deviations * np.float32(self.moments[-1][1] * self.common["tails"])

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Joint":
        given = (*history.sources, history.target)
        domains = [standardised(r, m).by(side) for r, m in zip(given, self.moments[-len(given) :], strict=True)]
        summary, others = (self.common, self.own) if side == self.shared else (self.own[-1], [self.common])
        partners = [
            Partners(known["vectors"][-1], 1 / (known["variances"][-1] * noise))
            for known, noise in zip(others, self.noises[-len(others) :], strict=True)
        ]
        rated = [ratings for ratings in domains if ratings.values is not None]
        signals = signals_of(domains, summary["recipe"], context, fresh=True)
        chain = Chain(rated, signals, self.config.factors + 1)
        chain.slopes, chain.covariance = summary["slopes"], summary["covariance"]
        counts = np.array([ratings.counts("users") for ratings in rated])
        shapes = noise_shapes(counts)
        chain.update(partners, context)
        if side == "users":
            # Errors under the mean are too small by about the bias that was fitted to them.
            chain.precisions[:] = (shapes + np.maximum(counts - 1, 0) / 2) / (shapes + chain.squares / 2)
        chain.update(partners, context)
        chain.groups = [group for group in chain.groups if len(group[1]) > 1]
        for _ in range(_FOLD_IN_SWEEPS):
            chain.update(partners, context)
        relative = (shapes + counts / 2) / (shapes - 1 + counts / 2) / chain.precisions
        return self.copy_with(
            factors=self.factors.with_vectors(side, self._on_scale(chain.means[-1])),
            variances=self.variances | {side: self._variances(summary | {"variances": relative}, given, side)},
        )
