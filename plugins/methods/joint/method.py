"""Bayesian factors, with one learned prior over a shared user's or item's vectors in all the domains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Config,
    Context,
    Dataset,
    FactorMethod,
    Factors,
    Floats,
    Mask,
    Ratings,
    Rows,
    Side,
    TastebridgeError,
    other,
)
from tastebridge.core.kernels import padded, require_memory
from tastebridge.core.scoring import Erasure
from tastebridge.plugins.methods.joint.attribute_covariates import Described, learn_attribute_covariates
from tastebridge.plugins.methods.joint.chain import NOISE_SHAPE, Chain, Partners, noise_shapes
from tastebridge.plugins.methods.joint.covariates import covariates_of
from tastebridge.plugins.methods.joint.sampler import Summary, sample, standardised, varying_raters
from tastebridge.plugins.methods.shared.products import times_dense

MAX_SOURCES = 16
_SWEEPS, _RATINGS_TIMES_SWEEPS = (10, 50), 60_000_000
"""On validation parts of MovieLens 1M, BeerAdvocate and generated ratings, 25 sweeps raise the error of 50 by 0.1% at
most, and 10 by 0.3 to 0.5%. That is worth a fifth of the time only where the time is long."""
_RATINGS_PER_ROW_IF_DENSE = 80
"""On validation parts, 30 factors lower the error of 14 by 0.4% at 92 ratings a row (MovieLens 1M), and not at all
at 20 (BeerAdvocate). They take up to three times as long."""
_FOLD_IN_SWEEPS = 8
_SOURCE_RATINGS_AT_HALF = 8


class JointConfig(Config):
    factors: int | None = Field(
        None, ge=0, le=126, description="Per domain; by default 14, on dense data 30. These and 46 waste no work"
    )
    sweeps: int | None = Field(
        None, ge=2, le=100_000, description="Of the Gibbs sampler; by default 50, and down to 10 on large data"
    )

    def factors_for(self, data: Dataset) -> int:
        rated = [domain for domain in data.domains if domain.values is not None]
        is_dense = sum(map(len, rated)) >= _RATINGS_PER_ROW_IF_DENSE * sum(sum(domain.shape) for domain in rated)
        return (30 if is_dense else 14) if self.factors is None else self.factors

    def sweeps_for(self, data: Dataset) -> int:
        ratings = sum(len(domain) for domain in data.domains if domain.values is not None)
        return self.sweeps or int(np.clip(_RATINGS_TIMES_SWEEPS // max(ratings, 1), *_SWEEPS))


class Joint(FactorMethod):
    """The posterior mean of this model of each domain d's standardised ratings, by Gibbs sampling:

        rating(u, i) ~ Normal(bias_d[u] + bias_d[i] + vector_d[u] . vector_d[i], noise_d / precision_d[u])
        a shared row's vectors and biases, stacked over the domains ~ Normal(covariates @ slopes, covariance)

    Covariates tell how many ratings a row has, of what, and what its attributes predict.
    The other side has such a prior in each domain alone, and EM fits the priors. A vector has `factors` + 1 columns,
    the bias last. `common` summarises the shared side's chain, and `own` the other side's in each rated domain.

    This is the linear map of EMCDR (Man, Shen, Jin and Cheng, IJCAI 2017) with the uncertainty kept: a short history
    shrinks, and target ratings update the same posterior as source ratings do.
    The defaults were tuned on validation parts of the accuracy benchmark's training data (docs/accuracy.md).
    """

    name = "joint"
    config: JointConfig
    state_version = 4

    described: dict[Side, Mask | None]
    """Which rows have attributes; None for a side whose attributes, if any, were not shown to help."""

    @property
    def uses_sources(self) -> bool:
        return True

    @property
    def width(self) -> int:
        """Of a fitted vector: the factors and the bias."""
        return int(self.common["vectors"].shape[-1])

    def check(self, data: Dataset) -> None:
        super().check(data)
        if len(data.sources) > MAX_SOURCES:
            raise TastebridgeError(f"there are {len(data.sources)} sources; the limit is {MAX_SOURCES}")

    def fit(self, data: Dataset, context: Context) -> None:
        domains, width, self.shared = (*data.sources, data.target), self.config.factors_for(data) + 1, data.shared
        needed = sum(24 * len(ratings) + sum(ratings.shape) * (40 * width + 300) for ratings in domains)
        require_memory(needed, f"'joint' with {width - 1} factors", "use fewer factors")
        self.moments = [(0, 1) if ratings.values is None else ratings.moments for ratings in domains]
        standard = [*map(standardised, domains, self.moments)]
        learnt = self._attribute_covariates(data, standard, context.child("attributes"))
        described = [None if each is None else each[1] for each in learnt]
        chains, self.noises = sample(standard, data.shared, described, width, self.config.sweeps_for(data), context)
        for summary, each in zip(chains, learnt, strict=True):
            summary["attributes"] = None if each is None else each[0]
        self.common, *self.own = chains
        by_side = {data.shared: described[0], other(data.shared): described[-1]}
        self.described = {side: has_attributes(covariates) for side, covariates in by_side.items()}
        self.take_target(data, context)

    def take_target(self, data: Dataset, context: Context) -> None:
        """From the chains' summaries, what predicts the target's ratings and their spread."""
        domains = (*data.sources, data.target)
        summaries = {data.shared: self.common, other(data.shared): self.own[-1]}
        vectors = {side: self._on_scale(summary["vectors"][-1]) for side, summary in summaries.items()}
        self.factors = Factors(vectors["users"], vectors["items"], self.moments[-1][0])
        # Weighting users by their noise shifts the mean of skewed ratings, which adds to the squared error.
        self.factors = replace(self.factors, mean=self.factors.mean - _mean_offset(self.factors, data.target, context))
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
            partner_counts = data.target.counts(other(side))
            partner_factors = summaries[other(side)]["vectors"][-1][:, :-1]
            features = np.column_stack([partner_factors, np.ones(len(partner_counts))])
            summary["partner_moments"] = (features.T * partner_counts) @ features / len(data.target)
            self.variances[side] = self._variances(summary, domains if side == data.shared else domains[-1:], side)
        self._every_domain = self.common["vectors"]  # For `retargeted`. Only the target's are stored.
        self.common["vectors"] = self._every_domain[-1:].copy()

    def _attribute_covariates(
        self, data: Dataset, standard: Sequence[Ratings], context: Context
    ) -> list[Described | None]:
        """For each chain, what its rows' attributes predict of their vectors in a first estimate without attributes."""
        rated = [ratings for ratings in (*data.sources, data.target) if ratings.values is not None]
        own_side, width = other(data.shared), self.config.factors_for(data) + 1
        tables = [data.attributes(data.shared), *(ratings.attributes(own_side) for ratings in rated)]
        if not any(tables):
            return [None] * len(tables)
        # One sweep after least squares. The next few would shrink weak factors away before the prior has widened.
        (common, *own), _ = sample(standard, data.shared, [None] * len(tables), width, 1, context)
        of_shared, of_own = common["vectors"], [summary["vectors"][0] for summary in own]
        vectors = [np.hstack([*map(_in_rating_units, of_shared, of_own)]), *map(_in_rating_units, of_own, of_shared)]
        counts = [np.sum([ratings.counts(data.shared) for ratings in rated], axis=0)]
        counts += [ratings.counts(own_side) for ratings in rated]
        return [
            None if table is None else learn_attribute_covariates(table, estimates, count, context)
            for table, estimates, count in zip(tables, vectors, counts, strict=True)
        ]

    def upgrade(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 took the typical noise from the prior. Version 2 had other names for two parts of a summary.

        Up to version 3 there were no attributes.
        """
        if version < 2:
            state = state | {"typical_noise": np.full(len(state["noises"]), NOISE_SHAPE / (NOISE_SHAPE - 1))}
        names = {"recipe": "encoders", "reach": "partner_moments"}
        common, *own = (
            {names.get(key, key): value for key, value in summary.items()} | {"attributes": None}
            for summary in (state["common"], *state["own"])
        )
        return state | {"common": common, "own": own, "described": {"users": None, "items": None}}

    def _on_scale(self, vectors: Floats) -> Floats:
        unit = self.moments[-1][1]
        return vectors * np.array([unit**0.5] * (self.width - 1) + [unit], np.float32)

    def _variances(self, summary: Summary, domains: Sequence[Ratings], side: Side) -> Floats:
        """What each user or item adds to a rating's variance: its vector's uncertainty and a user's noise."""
        width, counts = self.width, domains[-1].counts(side)
        sources = [ratings.counts(side) for ratings in domains[:-1] if ratings.values is not None]
        relative, source_counts = summary["variances"], np.sum([0 * counts, *sources], axis=0)
        noise = self.noises[-1]
        if side == "users":
            # How consistent someone is in the sources says something of how consistent they will be here.
            typical = self.typical_noise[-len(relative) : -1, None]
            ratios = np.where(np.reshape(sources, (-1, len(counts))) > 0, relative[:-1] / typical, 1)
            source_ratio = np.prod(ratios, axis=0) ** (0.5 / max(len(sources), 1))
            noise = noise * np.where(counts > 0, relative[-1], self.typical_noise[-1] * source_ratio)

        def vector_variance(covariance: Floats) -> Floats:
            eigenvalues = np.maximum(np.linalg.eigvals(covariance @ summary["partner_moments"]).real, 0)
            remaining: Floats = (eigenvalues / (1 + (counts / noise)[:, None] * eigenvalues)).sum(axis=1)
            return remaining

        alone = summary["covariance"][-width:, -width:]
        given_sources = np.linalg.inv(np.linalg.inv(summary["covariance"])[-width:, -width:])
        source_weight = source_counts / (source_counts + _SOURCE_RATINGS_AT_HALF)
        uncertainty = (1 - source_weight) * vector_variance(alone) + source_weight * vector_variance(given_sources)
        total: Floats = uncertainty + noise * (side == "users")
        return total.astype(np.float32)

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        deviations: Floats = np.sqrt(self.variances["users"][users] + self.variances["items"][items])
        return deviations * np.float32(self.moments[-1][1] * self.common["tails"])

    def without_users(self, erasure: Erasure) -> Self:
        """The chains have the sources first. A chain of items has a `projection` with a row per user of each domain."""

        def of_users(summary: Summary, place: int) -> Summary:
            return summary | {key: erasure.rows(summary[key], place, axis=1) for key in ("vectors", "variances")}

        def of_items(summary: Summary, places: Sequence[int]) -> Summary:
            encoders = zip(summary["encoders"], places, strict=True)
            projected = [each | {"projection": erasure.rows(each["projection"], place)} for each, place in encoders]
            return summary | {"encoders": projected}

        if self.shared == "users":
            common, own = of_users(self.common, 0), [of_items(summary, [0]) for summary in self.own]
        else:
            places = [*range(1, len(self.moments)), 0]
            rated = [place for place in places if erasure.domains[place].values is not None]
            common, own = of_items(self.common, places), [*map(of_users, self.own, rated)]
        by_side = {name: getattr(self, name) for name in ("variances", "described")}
        by_side = {name: sides | {"users": erasure.rows(sides["users"])} for name, sides in by_side.items()}
        return erasure.inside(self, common=common, own=own, **by_side)

    def known_by_attributes(self, side: Side) -> Mask | None:
        return self.described[side]

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Joint":
        given = (*history.sources, history.target)
        domains = [standardised(r, m).by(side) for r, m in zip(given, self.moments[-len(given) :], strict=True)]
        summary, others = (self.common, self.own) if side == self.shared else (self.own[-1], [self.common])
        partners = [
            Partners(known["vectors"][-1], 1 / (known["variances"][-1] * noise))
            for known, noise in zip(others, self.noises[-len(others) :], strict=True)
        ]
        rated = [ratings for ratings in domains if ratings.values is not None]
        attributes, count = summary["attributes"], domains[0].user_count
        described = None if attributes is None else attributes.of(history.attributes(side), count, context)
        covariates = covariates_of(domains, summary["encoders"], described, context, fresh=True)
        chain = Chain(rated, covariates, self.width, attributes.variances if attributes else ())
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
            described=self.described | {side: has_attributes(described)},
        )


def has_attributes(covariates: Floats | None) -> Mask | None:
    return None if covariates is None else np.count_nonzero(covariates, axis=1) > 0


def _mean_offset(factors: Factors, ratings: Ratings, context: Context) -> float:
    """The mean over the rated pairs of their prediction less `factors.mean`, from each user's sum of item vectors."""
    users = factors.users.astype(np.float64)
    item_sums = times_dense(ratings.sparse(), padded(factors.items), context)[:, : users.shape[1]]
    products = (users[:, :-1] * item_sums[:, :-1]).sum()
    biases = (users[:, -1] * ratings.counts("users") + item_sums[:, -1]).sum()
    return float(products + biases) / len(ratings)


def _in_rating_units(vectors: Floats, partners: Floats) -> Floats:
    """In coordinates where a vector's length is how much it moves a typical rating. The bias is in those already."""
    factors = partners[:, :-1].astype(np.float64)
    squares, axes = np.linalg.eigh(factors.T @ factors / len(factors))
    return np.column_stack([vectors[:, :-1] @ (axes * np.sqrt(np.abs(squares))), vectors[:, -1]]).astype(np.float32)
