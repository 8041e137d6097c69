"""What is known of a user (or an item) apart from the values of their ratings: how many there are, and of what."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import Context, Floats, Ratings
from tastebridge.plugins.methods.shared.embedding import embed, unit_rows
from tastebridge.plugins.methods.shared.products import times_dense

_RANK = 15
_HALF_TRUST = 2  # The number of ratings at which a domain's signals count half.
_FRESH_HALF_TRUST = 20
_RIDGE = 50

Recipe = list[dict[str, Floats]]
"""Per domain, what turns its ratings into signals."""


def learn_signals(domains: Sequence[Ratings], transposed: Sequence[Ratings], context: Context) -> tuple[Recipe, Floats]:
    recipe: Recipe = []
    for ratings, swapped in zip(domains, transposed, strict=True):
        found = embed(ratings.sparse(), swapped.sparse(), _RANK, 0.5, context)
        recipe.append({"projection": found.vectors * found.scales[:, None]})
    return recipe, signals_of(domains, recipe, context)


def signals_of(domains: Sequence[Ratings], recipe: Recipe, context: Context, *, fresh: bool = False) -> Floats:
    """A constant, then for each domain what the earlier ones do not predict, so that zero can stand for unknown.

    The first call with a recipe completes it. A `fresh` history has only begun, so its length says little.
    """
    signals = np.ones((domains[0].user_count, 1), np.float32)
    for place, (ratings, steps) in enumerate(zip(domains, recipe, strict=True)):
        counts = ratings.counts("users").astype(np.float32)[:, None]
        directions = unit_rows(times_dense(ratings.sparse(), steps["projection"], context))
        raw, present = np.hstack([np.log(np.maximum(counts, 1)), directions]), counts[:, 0] > 0
        if "units" not in steps:
            variances, earlier = raw[present].var(axis=0) + 1e-3, signals[present].astype(np.float64)
            steps["units"] = np.sqrt(np.append(variances[0], [variances[1:].mean()] * _RANK))
            penalty = np.diag([1e-6] + [_RIDGE] * (signals.shape[1] - 1))
            steps["expected"] = np.linalg.solve(earlier.T @ earlier + penalty, earlier.T @ raw[present])
        news = (raw - signals @ steps["expected"]) / steps["units"] * (counts / (counts + _HALF_TRUST))
        if fresh and place == len(domains) - 1:
            news[:, :1] *= counts / (counts + _FRESH_HALF_TRUST)
        # The last domain is the target, whose absence is what a cold start predicts across.
        signals = np.hstack([signals, news, counts[:, : place < len(domains) - 1] > 0], dtype=np.float32)
    return signals
