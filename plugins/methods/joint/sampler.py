"""Runs `joint`'s chains, and keeps their averages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tastebridge.core import Context, Factors, Floats, Mask, Ratings, Side, other
from tastebridge.plugins.methods.joint.chain import Chain, Partners
from tastebridge.plugins.methods.joint.covariates import learn_covariates

_LEAST_SQUARES_SWEEPS = 5
_FIRST_PRIOR_SCALE = 4
_ROWS_FOR_TAILS = 100_000
_FEWEST_TO_BE_CONSTANT = 10
COVERED, NORMAL_REACH = 0.8, 1.2816
"""Intervals are calibrated at this share, which for a normal is this many deviations."""
Summary = dict[str, Any]
"""A chain's `encoders`, and its mean `vectors`, `slopes`, `covariance` and relative noise `variances`.

`partner_moments` is the mean outer product of what its vectors are multiplied by in the target. The shared side's
`tails` scales a normal interval to the errors' true quantile. `attributes` is an `AttributeCovariates` or None.
"""


def standardised(ratings: Ratings, moments: Sequence[float]) -> Ratings:
    return ratings.with_values(None if ratings.values is None else (ratings.values - moments[0]) / moments[1])


def varying_raters(ratings: Ratings) -> Mask:
    """The users but those who give one value throughout, who say nothing of how sure anyone else's rating is."""
    counts = ratings.counts("users")
    firsts, varies = ratings.starts[:-1][counts > 0], np.zeros(len(counts), bool)
    varies[counts > 0] = np.minimum.reduceat(ratings.rated, firsts) < np.maximum.reduceat(ratings.rated, firsts)
    kept: Mask = (counts > 0) & (varies | (counts < _FEWEST_TO_BE_CONSTANT))
    return kept if kept.any() else counts > 0


def sample(
    domains: Sequence[Ratings],
    shared: Side,
    described: Sequence[Floats | None],
    width: int,
    sweeps: int,
    context: Context,
) -> tuple[list[Summary], Floats]:
    """For the shared side, then each rated domain's own side; and each rated domain's noise variance.

    A domain without values only gives covariates to the shared side. `described` has, for each of the chains, any
    covariates from attributes.
    """
    by_shared, by_own = ([ratings.by(side) for ratings in domains] for side in (shared, other(shared)))
    rated = [place for place, ratings in enumerate(domains) if ratings.values is not None]
    encoded = [learn_covariates(by_shared, by_own, described[0], context)]
    encoded += [
        learn_covariates([by_own[place]], [by_shared[place]], given, context)
        for place, given in zip(rated, described[1:], strict=True)
    ]
    members = [[by_shared[place] for place in rated], *([by_own[place]] for place in rated)]
    common, *own = chains = [
        Chain(ratings, covariates, width) for ratings, (_, covariates) in zip(members, encoded, strict=True)
    ]
    generator, noises, noise_total = context.rng(), np.full(len(rated), 0.67, np.float32), np.zeros(len(rated))
    common.samples[:] = generator.standard_normal(common.samples.shape, np.float32) / 10
    totals: list[Summary] = [dict.fromkeys(("vectors", "slopes", "covariance", "variances"), 0) for _ in chains]
    kept = sweeps - sweeps // 3

    def update(generator: np.random.Generator | None) -> None:
        for place, chain in enumerate(own):
            partners = Partners(common.samples[place], common.precisions[place] / noises[place])
            chain.update([partners], context, generator)
        sides = [
            Partners(chain.samples[0], chain.precisions[0] / noise) for chain, noise in zip(own, noises, strict=True)
        ]
        common.update(sides, context, generator)

    # Least squares finds strong factors in a few steps, where sampling would wander for dozens.
    for chain in chains:
        chain.covariance = chain.start * _FIRST_PRIOR_SCALE
    for _ in range(_LEAST_SQUARES_SWEEPS):
        update(None)
    for chain in chains:
        chain.covariance = chain.start
    for sweep in context.track(range(sweeps), "joint"):
        update(generator)
        for chain in [common] if shared == "users" else own:
            chain.draw_precisions(generator)
        errors = (common.squares * common.precisions).sum(axis=1, dtype=np.float64) * noises
        noises = ((errors + 1) / [len(ratings) + 1 for ratings in common.domains]).astype(np.float32)
        context.map(Chain.learn_prior, chains)
        if sweep >= sweeps - kept:
            noise_total += noises / kept
            for chain, total in zip(chains, totals, strict=True):
                current: tuple[Floats, ...] = chain.means, chain.slopes, chain.covariance, 1 / chain.precisions
                for name, value in zip(total, current, strict=True):
                    total[name] += value / kept
    summaries = [{"encoders": encoders, **total} for (encoders, _), total in zip(encoded, totals, strict=True)]
    # Errors have heavier tails than a normal's, so a normal with their variance would make intervals too wide.
    target, step = common.domains[-1], len(common.domains[-1]) // _ROWS_FOR_TAILS + 1
    rows = np.flatnonzero(varying_raters(domains[-1])[target.rows_of(shared)])[::step]
    mine, theirs = target.users[rows], target.items[rows]
    errors = target.rated[rows] - Factors(common.samples[-1], own[-1].samples[0]).predict(mine, theirs, context)
    variances = noise_total[-1] * totals[0]["variances"][-1][mine] * totals[-1]["variances"][0][theirs]
    summaries[0]["tails"] = float(np.quantile(np.abs(errors) / np.sqrt(variances), COVERED) / NORMAL_REACH)
    return summaries, noise_total
