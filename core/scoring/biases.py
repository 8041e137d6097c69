"""User and item biases, shrunk as far as the data says they should be. The fallback, and many methods' start."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, for_kernel
from tastebridge.core.base.context import Context
from tastebridge.core.base.packing import storable
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.kernels.compiler import kernel
from tastebridge.core.scoring.factors import Factors

SWEEPS = 10
_SETTLED = 1e-3
"""Sweeps end early once they move the biases by less than this share of the ratings' deviation."""
_MOST_JOBS, _RATINGS_PER_JOB = 8, 1 << 18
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
    (mean, deviation), counts = ratings.moments, [ratings.counts("users"), ratings.counts("items")]
    centred = ratings.sparse(ratings.rated - np.float32(mean))
    sums = [centred.row_sums(), centred.column_sums()]
    squares = len(ratings) * deviation**2 if centred.values.any() else 0.0
    shrinkage = [5.0, 5.0]
    user_bias, item_bias = (np.zeros(count, np.float32) for count in ratings.shape)
    user_sums: Floats = np.zeros(ratings.item_count)
    for sweep in range(SWEEPS):
        before = user_bias, item_bias
        item_bias = ((sums[1] - user_sums) / (counts[1] + shrinkage[1])).astype(np.float32)
        user_bias, item_sums, user_sums = _user_step(ratings, sums[0], item_bias, shrinkage[0])
        pairs = zip((user_bias, item_bias), before, strict=True)
        moved = max(np.square(new - old).sum() / max(len(new), 1) for new, old in pairs)
        if sweep == SWEEPS - 1 or (sweep and moved < (_SETTLED * deviation) ** 2):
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


def _user_step(ratings: Ratings, sums: Floats, item_bias: Floats, shrinkage: float) -> tuple[Floats, Floats, Floats]:
    """The users' biases; for each user, the sum of their items' biases; and for each item, that of its users'."""
    jobs = min(len(ratings) // max(_RATINGS_PER_JOB, 4 * ratings.item_count) + 1, _MOST_JOBS)
    edges = [*np.searchsorted(ratings.starts, np.arange(jobs) * len(ratings) // jobs).tolist(), ratings.user_count]
    user_bias, item_sums = np.zeros((2, ratings.user_count), np.float32)
    user_sums = np.zeros((jobs, ratings.item_count), np.float32)
    given = for_kernel(ratings.starts, np.int64), for_kernel(ratings.items, np.int32), sums, item_bias, shrinkage
    Context().map(
        lambda job: _sweep(edges[job], edges[job + 1], *given, user_bias, item_sums, user_sums[job]), range(jobs)
    )
    return user_bias, item_sums, user_sums.sum(axis=0, dtype=np.float64)


@kernel
def _sweep(
    first: int,
    last: int,
    starts: Rows,
    items: Rows,
    sums: Floats,
    item_bias: Floats,
    shrinkage: float,
    user_bias: Floats,
    item_sums: Floats,
    user_sums: Floats,
) -> None:
    for user in range(first, last):
        rated, total = items[starts[user] : starts[user + 1]], np.float32(0)
        for entry in range(len(rated)):
            total += item_bias[np.uint32(rated[entry])]
        bias = np.float32((sums[user] - total) / (len(rated) + shrinkage))
        item_sums[user], user_bias[user] = total, bias
        for entry in range(len(rated)):
            user_sums[np.uint32(rated[entry])] += bias
