"""Vectors for new users or items under factors that are already trained. The trained vectors serve as the prior."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Ratings, Side, other
from tastebridge.core.kernels.gaussian import row_posteriors
from tastebridge.core.scoring.factors import Factors

_SAMPLE = 20_000
_NOISE_PER_SIGNAL = 2  # About a third of the variance of ratings is predictable.


def _sample(vectors: Floats) -> Floats:
    """Rows without ratings were never trained, and say nothing of what a vector looks like."""
    some = vectors[:: len(vectors) // _SAMPLE + 1].astype(np.float64)
    trained: Floats = some[some.any(axis=1)] if some.any() else some
    return trained


@dataclass(frozen=True)
class Population:
    """One side's vectors as a Gaussian, with the other side's, against which newcomers are fitted."""

    mean: Floats
    covariance: Floats
    partners: Floats
    offset: float

    @classmethod
    def of(cls, factors: Factors, side: Side) -> "Population":
        vectors = _sample(factors.vectors(side))
        covariance = np.atleast_2d(np.cov(vectors.T, bias=True))
        covariance += np.eye(len(covariance)) * (1e-4 * covariance.trace() / len(covariance) + 1e-9)
        return cls(vectors.mean(axis=0), covariance, factors.vectors(other(side)), factors.mean)

    def typical_noise(self) -> float:
        features = _sample(self.partners)
        signal = features[:, -1].var()
        features[:, -1] = 1
        return _NOISE_PER_SIGNAL * float(signal + ((features @ self.covariance) * features).sum(axis=1).mean())

    def from_ratings(self, history: Ratings, start: Floats, noise: float, context: Context) -> Floats:
        """The posterior mean, for ratings with this noise variance."""
        centred = history.sparse(history.rated - np.float32(self.offset))
        precision = np.linalg.inv(self.covariance)
        return row_posteriors(centred, self.partners, start, precision, context, row_weights=1 / noise).means

    def from_choices(self, history: Ratings, start: Floats) -> Floats:
        """One Newton step on the history's log posterior, if each pick is a softmax over the scores."""
        sample = _sample(self.partners)
        scores = sample[:, :-1] @ self.mean[:-1] + sample[:, -1]
        probabilities = np.exp(scores - scores.max())
        expected = np.average(sample[:, :-1], axis=0, weights=probabilities)
        curvature = np.atleast_2d(np.cov(sample[:, :-1].T, aweights=probabilities, bias=True))
        counts = history.counts("users")[:, None]
        chosen_sums = (history.matrix() @ self.partners)[:, :-1]
        expected_at_start = expected + (start - self.mean)[..., :-1] @ curvature
        gradients = chosen_sums - counts * expected_at_start
        # In the basis where the prior is the identity and the curvature is diagonal, every row's solve is a division.
        root = np.linalg.cholesky(self.covariance[:-1, :-1])
        eigenvalues, eigenvectors = np.linalg.eigh(root.T @ curvature @ root)
        basis = root @ eigenvectors
        steps = (gradients @ basis / (1 + counts * eigenvalues)) @ basis.T
        vectors: Floats = start + np.pad(steps, ((0, 0), (0, 1)))
        return vectors
