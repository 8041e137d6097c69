"""User and item biases, shrunk as far as the data says they should be. The fallback, and many methods' start."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.packing import storable
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.scoring.factors import Factors

SWEEPS = 10
SHRINKAGE_RANGE = (0.5, 100.0)


@storable
@dataclass(frozen=True, eq=False)
class Biases:
    """A bias is the sum of a row's residuals over (its number of ratings + its side's shrinkage)."""

    per_user = ("users",)

    mean: float
    users: Floats
    items: Floats
    user_shrinkage: float
    item_shrinkage: float

    def predict(self, users: Rows, items: Rows) -> Floats:
        """An unknown (negative) user or item adds no bias."""
        user_bias, item_bias = np.where(users < 0, 0, self.users[users]), np.where(items < 0, 0, self.items[items])
        return item_bias + (user_bias + np.float32(self.mean))

    def fold_in(self, history: Ratings, side: Side) -> "Biases":
        """The same biases with the newcomers of `history` as their `side`."""
        known = self.items[history.items] if side == "users" else self.users[history.users]
        counts = history.counts(side)
        sums = np.bincount(history.rows_of(side), history.rated - self.mean - known, len(counts))
        if side == "users":
            return replace(self, users=(sums / (counts + self.user_shrinkage)).astype(np.float32))
        return replace(self, items=(sums / (counts + self.item_shrinkage)).astype(np.float32))

    def as_factors(self) -> Factors:
        return Factors.of_biases(self.users, self.items, self.mean)


def fit_biases(ratings: Ratings) -> Biases:
    """Alternating least squares, with each side's shrinkage set by empirical Bayes (MacKay's update).

    It minimises sum (rating - mean - user bias - item bias)^2 + sum over both sides of shrinkage * |biases|^2.
    After each sweep, shrinkage = noise variance * the side's degrees of freedom / |biases|^2.
    """
    mean = float(ratings.rated.mean(dtype=np.float64))
    centred = ratings.rated - np.float32(mean)
    deviations, pattern = ratings.matrix(centred), ratings.matrix()
    sums = [
        deviations @ np.ones(ratings.item_count, np.float32),
        deviations.T @ np.ones(ratings.user_count, np.float32),
    ]
    counts = [ratings.counts("users"), ratings.counts("items")]
    squares = float(np.square(centred).sum(dtype=np.float64))
    shrinkage = [5.0, 5.0]
    user_bias = np.zeros(ratings.user_count, np.float32)
    for sweep in range(SWEEPS):
        item_bias = ((sums[1] - pattern.T @ user_bias) / (counts[1] + shrinkage[1])).astype(np.float32)
        item_sums = pattern @ item_bias
        user_bias = ((sums[0] - item_sums) / (counts[0] + shrinkage[0])).astype(np.float32)
        if sweep == SWEEPS - 1:
            break
        biases = [user_bias.astype(np.float64), item_bias.astype(np.float64)]
        error = squares + 2 * (biases[0] * item_sums).sum()
        error += sum(
            (bias * (count * bias - 2 * total)).sum() for bias, count, total in zip(biases, counts, sums, strict=True)
        )
        freedom = [(count / (count + penalty)).sum() for count, penalty in zip(counts, shrinkage, strict=True)]
        noise = error / max(len(ratings) - sum(freedom), 1)
        shrinkage = [
            float(np.clip(noise * used / max(np.square(bias).sum(), 1e-12), *SHRINKAGE_RANGE))
            for bias, used in zip(biases, freedom, strict=True)
        ]
    return Biases(mean, user_bias, item_bias, shrinkage[0], shrinkage[1])
