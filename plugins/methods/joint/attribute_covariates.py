"""What a user's or item's attributes predict of its vectors, as a few covariates of `joint`'s prior."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.core.scoring import AttributeEncoder, Attributes
from tastebridge.plugins.methods.shared.attribute_ridge import Ridge, sampled_rows
from tastebridge.plugins.methods.shared.products import times_dense

_FOLDS, _FEWEST_ROWS, _MOST_COVARIATES = 5, 25, 15
_SIGNIFICANT = 3
"""In standard errors. Rows share partners, so they are a little less independent than the test takes them to be."""
# Tuned on validation parts of MovieLens and MovieTweetings.
_PENALTY, _COUNT_AT_HALF_WEIGHT = 3.0, 4
_LENGTH = 60.0
"""Of a row's covariates, typically. The longer they are, the less the prior's ridge shrinks their slopes."""


@storable
@dataclass(frozen=True, eq=False)
class AttributeCovariates:
    """covariates = features @ weights - centre, and 0 for a row without features.

    The weights are a ridge regression of a first estimate of the rows' vectors, kept to its leading directions.
    """

    encoder: AttributeEncoder
    weights: Floats
    """Features x covariates."""
    centre: Floats
    variances: list[float]
    """Of the covariates, over all the rows with ratings."""

    def of(self, table: Attributes | None, count: int, context: Context) -> Floats:
        """For `count` rows that arrive after the fit, with or without attributes."""
        if table is None:
            return np.zeros((count, len(self.centre)), np.float32)
        features = self.encoder.encode(table)
        return self.centred(times_dense(features, self.weights, context), features)

    def centred(self, predicted: Floats, features: SparseMatrix) -> Floats:
        covariates: Floats = (predicted - self.centre) * (features.lengths > 0)[:, None]
        return covariates


Described = tuple[AttributeCovariates, Floats]
"""A model, and the covariates of the rows that it was learnt from."""


def learn_attribute_covariates(table: Attributes, vectors: Floats, counts: Rows, context: Context) -> Described | None:
    """None unless attributes predict held-out rows' vectors beyond chance.

    `vectors` were estimated from `counts` ratings each. A row's covariates come from a regression that left it out, so
    the prior learns to trust them only as far as they hold for a new row.
    """
    encoder = AttributeEncoder.fit(table)
    features = encoder.encode(table)
    rows = sampled_rows(np.flatnonzero((counts > 0) & (features.lengths > 0)))
    if len(rows) < _FEWEST_ROWS:
        return None
    # An estimate is about `reliability` times the true vector, with a variance in that proportion too.
    reliability = (counts[rows] / (counts[rows] + _COUNT_AT_HALF_WEIGHT)).astype(np.float32)
    roots, known = np.sqrt(reliability)[:, None], features.take_rows(rows)
    targets = (vectors[rows] - np.average(vectors[rows], axis=0, weights=reliability)) / roots
    weights, held_out = _cross_validated(known.with_values(known.values * roots[known.rows, 0]), targets, context)
    held_out /= roots
    centre = held_out.mean(axis=0)
    agreement = np.einsum("ij,ij->i", (held_out - centre) * roots, targets)
    if agreement.sum() <= _SIGNIFICANT * np.linalg.norm(agreement):
        return None

    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(held_out, rowvar=False)))
    scale, described_share = _LENGTH / np.sqrt(variances.sum()), np.mean(features.lengths[counts > 0] > 0)
    axes = (axes[:, -_MOST_COVARIATES:] * scale).astype(np.float32)
    variances = np.maximum(variances[-_MOST_COVARIATES:], 0) * scale**2 * described_share
    model = AttributeCovariates(encoder, weights @ axes, centre @ axes, variances.tolist())
    predicted = times_dense(features, model.weights, context)
    predicted[rows] = held_out @ axes
    return model, model.centred(predicted, features)


def _cross_validated(features: SparseMatrix, targets: Floats, context: Context) -> tuple[Floats, Floats]:
    """The mean of the folds' ridge weights, and each row's prediction by the fold that left it out."""
    folds = context.rng().permutation(len(targets)) % _FOLDS
    mean, held_out = np.zeros((features.width, targets.shape[1]), np.float32), np.empty_like(targets)
    for fold in range(_FOLDS):
        training, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        weights = Ridge.fit(features.take_rows(training), targets[training], _PENALTY, context).weights
        held_out[test] = times_dense(features.take_rows(test), weights, context)
        mean += weights / _FOLDS
    return mean, held_out
