"""What is known of a user (or an item) apart from the values of their ratings: how many there are, and of what."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import Context, Floats, Ratings
from tastebridge.core.kernels import padded
from tastebridge.plugins.methods.shared.embedding import embed, unit_rows
from tastebridge.plugins.methods.shared.products import times_dense

_RANK = 15
_COUNT_AT_HALF_WEIGHT = 2  # The number of ratings at which a domain's covariates count half.
_FRESH_COUNT_AT_HALF_WEIGHT = 20
_RIDGE = 50

Encoders = list[dict[str, Floats]]
"""Per domain, the `projection` of its items, and the `expected` values and `units` that standardise the result."""


def learn_covariates(
    domains: Sequence[Ratings], transposed: Sequence[Ratings], described: Floats | None, context: Context
) -> tuple[Encoders, Floats]:
    encoders: Encoders = []
    for ratings, swapped in zip(domains, transposed, strict=True):
        found = embed(ratings.sparse(), swapped.sparse(), _RANK, 0.5, context)
        encoders.append({"projection": found.vectors * found.scales[:, None]})
    return encoders, covariates_of(domains, encoders, described, context)


def covariates_of(
    domains: Sequence[Ratings], encoders: Encoders, described: Floats | None, context: Context, *, fresh: bool = False
) -> Floats:
    """A constant, any covariates from attributes (`described`), then for each domain what the earlier ones do not
    predict, so that zero can stand for unknown.

    The result is rows x covariates. The first call with some encoders fits their `units` and `expected`.
    A `fresh` history has only begun, so its length says little.
    """
    covariates = np.ones((domains[0].user_count, 1), np.float32)
    if described is not None:
        covariates = np.hstack([covariates, described])
    for place, (ratings, encoder) in enumerate(zip(domains, encoders, strict=True)):
        counts = ratings.counts("users").astype(np.float32)[:, None]
        directions = unit_rows(times_dense(ratings.sparse(), padded(encoder["projection"]), context)[:, :_RANK])
        raw, present = np.hstack([np.log(np.maximum(counts, 1)), directions]), counts[:, 0] > 0
        if "units" not in encoder:
            variances, earlier = raw[present].var(axis=0) + 1e-3, covariates[present].astype(np.float64)
            encoder["units"] = np.sqrt(np.append(variances[0], [variances[1:].mean()] * _RANK))
            penalty = np.diag([1e-6] + [_RIDGE] * (covariates.shape[1] - 1))
            encoder["expected"] = np.linalg.solve(earlier.T @ earlier + penalty, earlier.T @ raw[present])
        weights = counts / (counts + _COUNT_AT_HALF_WEIGHT)
        expected, units = (encoder[name].astype(np.float32) for name in ("expected", "units"))
        residuals = (raw - covariates @ expected) / units * weights
        if fresh and place == len(domains) - 1:
            residuals[:, :1] *= counts / (counts + _FRESH_COUNT_AT_HALF_WEIGHT)
        # The last domain is the target, whose absence is what a cold start predicts across.
        covariates = np.hstack([covariates, residuals, counts[:, : place < len(domains) - 1] > 0], dtype=np.float32)
    return covariates
