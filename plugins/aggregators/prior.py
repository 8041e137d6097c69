"""How far users' weights differ, and how noisy a rating is: what shrinks weights and gives their intervals."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows
from tastebridge.core.kernels import starts_of, storable
from tastebridge.plugins.aggregators.objective import LEAST_TOTAL, sum_products

_ROUNDS = 20
_LEAST_NOISE = 1e-6  # Of the ratings' variance.
_SAMPLED_ROWS, _SAMPLED_PRODUCTS = 40_000, 1 << 22
_POOLED_RATINGS = 8
"""A user's noise is estimated from their own ratings and this many with everyone's noise."""


@storable
@dataclass(frozen=True, eq=False)
class Prior:
    """overall = (centre + basis @ z[user]) . criteria + offset[user] + noise, where

        (z, offset) ~ Normal(0, covariance)
        noise ~ Normal(0, the user's factor * (a + b * how far the row's criteria disagree))

    `basis` is criteria x (criteria - 1) and spans the changes that keep the weights' sum at one. `noise` holds a and b.
    Without b and the offset, people who weigh each item a little differently, or who round their overall rating up,
    would seem to have weights of their own.
    """

    centre: Floats
    covariance: Floats
    noise: Floats

    @classmethod
    def fit(cls, overall: Ratings, criteria: Floats, centre: Floats, context: Context) -> "Prior":
        """By marginal likelihood, on a sample of the users, with the renormalising for blanks taken as linear."""
        size, variance = len(centre), overall.moments[1] ** 2
        sample = _sample(overall, criteria, min(_SAMPLED_ROWS, _SAMPLED_PRODUCTS // size**2), context)
        _, users = np.unique(overall.users[sample], return_inverse=True)
        rows = _Regression.of(users, users[-1] + 1, overall.rated[sample], criteria[sample], centre, centre)
        products = rows.slopes[:, :, None].astype(float) * rows.slopes[:, None, :]
        # One imaginary user has weights drawn from all possible ones, so that few data never show all users alike.
        imaginary = np.diag([*[1 / (size * (size + 1))] * (size - 1), variance / 100])
        prior = cls(centre, imaginary / 2, np.array([np.square(rows.residuals).mean() + _LEAST_NOISE * variance, 0]))
        for _ in range(_ROUNDS):
            means, doubts, _ = prior._posterior(rows)
            squares = np.square(rows.residuals - np.einsum("rk,rk->r", rows.slopes, means[users]))
            squares += np.einsum("rij,rij->r", products, doubts[users])
            noise = _noise(squares, rows.disagreement, prior._variances(rows), _LEAST_NOISE * variance)
            expected = prior.covariance * (len(means) + 1) - doubts.sum(axis=0)
            prior = cls(centre, _rescaled(prior.covariance, means.T @ means + imaginary, expected), noise)
        return prior

    @property
    def penalty(self) -> Floats:
        """The matrix whose w'Aw is z' inv(z's covariance) z, in units of `a`, for weights that sum to one."""
        to_z = _basis(len(self.centre)).T @ (np.eye(len(self.centre)) - self.centre[:, None])
        penalty: Floats = to_z.T @ np.linalg.inv(self.covariance[:-1, :-1]) @ to_z * self.noise[0]
        return penalty

    def row_weights(self, overall: Ratings, criteria: Floats) -> Floats:
        """For each row, `a` over the variance of its noise."""
        rows = _Regression.of(overall.users, overall.user_count, overall.rated, criteria, self.centre, self.centre)
        weights: Floats = self.noise[0] / (self._variances(rows) * self._posterior(rows)[2][overall.users])
        return weights

    def intervals(self, overall: Ratings, criteria: Floats, weights: Floats, centre_errors: Floats) -> Floats:
        """Users x criteria x 2: 95% posterior intervals, widened to hold the `weights` that are in use."""
        from scipy.special import stdtrit

        # Not quite the weights, since at a weight of 0 blanks can make the slopes steep.
        near = (0.9 * weights + 0.1 * self.centre).astype(np.float32)[overall.users]
        rows = _Regression.of(overall.users, overall.user_count, overall.rated, criteria, self.centre, near)
        means, doubts, _ = self._posterior(rows)
        basis = _basis(len(self.centre))
        middle = self.centre + means[:, :-1] @ basis.T
        deviations = np.sqrt(((basis @ doubts[:, :-1, :-1]) * basis).sum(axis=2) + np.square(centre_errors))
        margins = stdtrit(rows.counts + 2 * _POOLED_RATINGS, 0.975)[:, None] * deviations
        # The normal posterior knows no bounds. What it puts beyond one is in truth just inside it.
        low = np.minimum(np.minimum(middle, 1) - margins, weights)
        high = np.maximum(np.maximum(middle, 0) + margins, weights)
        intervals: Floats = np.stack([low, high], axis=2).clip(0, 1).astype(np.float32)
        return intervals

    def _variances(self, rows: "_Regression") -> Floats:
        variances: Floats = self.noise[0] + self.noise[1] * rows.disagreement
        return variances

    def _posterior(self, rows: "_Regression") -> tuple[Floats, Floats, Floats]:
        """Each user's posterior mean and covariance of (z, offset), and their noise factor."""
        standard = np.column_stack([rows.slopes, rows.residuals])
        standard /= np.sqrt(self._variances(rows))[:, None]
        sums = sum_products(standard, starts_of(np.bincount(rows.users, minlength=len(rows.counts))))
        information, pulls, precision = sums[:, :-1, :-1], sums[:, :-1, -1], np.linalg.inv(self.covariance)
        # The factor comes from what no weights could fit. Else unusual weights would pass for noise.
        loose = np.linalg.inv(information + precision / 1000)
        unfitted = np.maximum(sums[:, -1, -1] - np.einsum("ui,uij,uj->u", pulls, loose, pulls), 0)
        spare_rows = rows.counts - np.einsum("uij,uij->u", loose, information)
        factors = (unfitted + _POOLED_RATINGS) / (spare_rows + _POOLED_RATINGS)
        doubts = np.linalg.inv(information / factors[:, None, None] + precision)
        return np.einsum("uij,uj->ui", doubts, pulls) / factors[:, None], doubts, factors


@dataclass(frozen=True)
class _Regression:
    """residuals = slopes . (z, offset)[user] + noise. A row without criteria is all zeros, and is not counted."""

    users: Rows
    counts: Rows
    slopes: Floats
    residuals: Floats
    disagreement: Floats

    @classmethod
    def of(
        cls, users: Rows, user_count: int, overall: Floats, criteria: Floats, centre: Floats, near: Floats
    ) -> "_Regression":
        """With blanks a rating is not linear in the weights, so it is taken as linear `near` some, or some per row."""
        criteria, centre, near, basis = (
            np.asarray(each, np.float32) for each in (criteria, centre, near, _basis(len(centre)))
        )
        present, weights = ~np.isnan(criteria), near + np.float32(LEAST_TOTAL)
        filled, usable = np.nan_to_num(criteria), present.any(axis=1)
        totals = np.maximum((present * weights).sum(axis=1), LEAST_TOTAL)
        predicted = (filled * weights).sum(axis=1) / totals
        # The floor bounds the slopes of a row whose criteria all weigh next to nothing.
        by_weight = present * (filled - predicted[:, None]) / np.maximum(totals, 1 / len(centre))[:, None]
        residuals = usable * (overall - predicted + (by_weight * (near - centre)).sum(axis=1))
        slopes, counts = by_weight @ basis, np.bincount(users[usable], minlength=user_count)
        return cls(users, counts, np.column_stack([slopes, usable]), residuals, np.square(slopes).sum(axis=1))


def _basis(size: int) -> Floats:
    """Orthonormal columns that each sum to zero."""
    basis: Floats = np.linalg.qr(np.eye(size) - 1 / size)[0][:, :-1]
    return basis


def _sample(overall: Ratings, criteria: Floats, most: int, context: Context) -> Rows:
    """The rows with criteria of users drawn at random: about `most` of them, and at most a twentieth from one user."""
    rows = np.flatnonzero(~np.isnan(criteria).all(axis=1))
    users = overall.users[rows]
    rows = rows[np.arange(len(rows)) - np.searchsorted(users, users) < most // 20]
    counts = np.bincount(overall.users[rows], minlength=overall.user_count)
    order = context.child("prior").rng().permutation(overall.user_count)
    sample: Rows = rows[np.isin(overall.users[rows], order[np.cumsum(counts[order]) <= most])]
    return sample


def _noise(squares: Floats, disagreement: Floats, variances: Floats, least: float) -> Floats:
    """The a and b with squares = a + b * disagreement, by least squares weighed by the last round's `variances`."""
    from scipy.optimize import nnls

    design = np.column_stack([np.ones(len(squares)), disagreement]) / variances[:, None]
    noise: Floats = nnls(design, squares / variances)[0]
    # Where agreeing criteria always give that very rating, `a` tends to 0, and only such rows would count.
    noise[0] = max(noise[0], 0.02 * noise[1] * disagreement.mean(), least)
    return noise


def _rescaled(covariance: Floats, found: Floats, expected: Floats) -> Floats:
    """R covariance R', for the R with R expected R' = found. It has EM's fixed point, and nears it much sooner."""

    def power(matrix: Floats, exponent: float) -> Floats:
        values, vectors = np.linalg.eigh(matrix)
        return np.asarray(vectors * np.maximum(values, 1e-15) ** exponent @ vectors.T)

    root, inverse_root = power(expected, 0.5), power(expected, -0.5)
    stretch = inverse_root @ power(root @ found @ root, 0.5) @ inverse_root
    rescaled: Floats = stretch @ covariance @ stretch
    return rescaled
