"""Fits a blend's linear weights to examples by Newton's method."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tastebridge.core import Context, Floats, Mask
from tastebridge.core.kernels import spans
from tastebridge.plugins.methods.auto.examples import Examples

R = TypeVar("R")

_PRIOR_STRENGTH = 4  # Tuned on validation parts of the public datasets.
_NEWTON_STEPS, _LEAST_GAIN = 8, 0.5
_USERS_PER_JOB = 128


class LinearFit:
    """Minimises the examples' loss + 4 / 2 * |coefficients - their priors|^2, so that little data moves them little.

    The coefficients are the warm weights and, if any slot is cold, the cold ones. A `tied` feature's cold weight is
    its warm one plus the coefficient, so the many warm users teach both. No weight goes below its feature's floor.
    """

    def __init__(self, examples: Examples, priors: Floats, floors: Floats, tied: Mask, context: Context) -> None:
        """`priors` is 2 x features: for the cold, and for the warm."""
        self._examples, self._tied, self._context = examples, tied, context
        self._cold_priors, self._halves = priors[0] - tied * priors[1], 1 + bool(examples.coldness.any())
        start = np.concatenate([priors[1], self._cold_priors][: self._halves]).astype(np.float64)
        floors = np.tile(floors, self._halves)

        def objective(coefficients: Floats) -> float:
            return float(self._losses(coefficients).sum() + _PRIOR_STRENGTH / 2 * np.square(coefficients - start).sum())

        self._coefficients, least = start, objective(start)
        for _ in range(_NEWTON_STEPS):
            gradients, curvatures = zip(*self._over_blocks(_derivatives, self._coefficients), strict=True)
            gradient = np.sum(gradients, axis=0) + _PRIOR_STRENGTH * (self._coefficients - start)
            self._curvature = np.sum(curvatures, axis=0) + _PRIOR_STRENGTH * np.eye(len(start))
            step, free = np.zeros(len(start)), (self._coefficients > floors) | (gradient < 0)
            step[free] = np.linalg.solve(self._curvature[np.ix_(free, free)], -gradient[free])
            if -step @ gradient < _LEAST_GAIN:
                break
            for stride in 0.5 ** np.arange(8):
                moved = np.maximum(self._coefficients + stride * step, floors)
                if (tried := objective(moved)) < least:
                    self._coefficients, least = moved, tried
                    break

    def weights(self) -> Floats:
        """2 x features: for the cold, and for the warm."""
        warm, cold = np.split(self._coefficients, 2) if self._halves == 2 else (self._coefficients, self._cold_priors)
        return np.array([cold + self._tied * warm, warm], np.float32)

    def gain_from(self, features: Mask) -> float:
        """By how many standard errors the users' losses rise if these features go and the other weights adjust.

        The adjustment is the second-order one. Half a unit for each degree of freedom, which noise gains, is taken off.
        """
        dropped, inverse = np.tile(features, self._halves), np.linalg.inv(self._curvature)
        change = inverse[:, dropped] @ np.linalg.solve(inverse[np.ix_(dropped, dropped)], self._coefficients[dropped])
        rises = self._losses(self._coefficients - change) - self._losses(self._coefficients)
        freedom = (1 - _PRIOR_STRENGTH * inverse.diagonal()[dropped]).sum()
        return float((rises.sum() - freedom / 2) / (rises.std() * np.sqrt(len(rises)) + 1e-9))

    def _losses(self, coefficients: Floats) -> Floats:
        return np.concatenate(self._over_blocks(lambda part, inputs, own: part.losses(inputs @ own), coefficients))

    def _over_blocks(self, function: Callable[[Examples, Floats, Floats], R], coefficients: Floats) -> list[R]:
        """`function` of some users' examples, their inputs (users x slots x coefficients) and the coefficients."""

        def of_block(span: slice) -> R:
            part = self._examples.take(span)
            inputs = part.features
            if self._halves == 2:
                cold = inputs * part.coldness[..., None]
                inputs = np.concatenate([inputs - cold * ~self._tied, cold], axis=2)
            return function(part, inputs, coefficients.astype(np.float32))

        return self._context.map(of_block, spans(len(self._examples), _USERS_PER_JOB))


def _derivatives(part: Examples, inputs: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
    """The loss's gradient and curvature. A softmax's curvature is the inputs' covariance under its probabilities."""
    scores, size = inputs @ coefficients, len(coefficients)
    curvature = np.zeros((size, size))
    for weights, logs, _ in part.softmaxes(scores):
        own, probabilities = inputs[:, : logs.shape[1]], np.exp(logs)
        deviations = (own - probabilities[:, None] @ own) * np.sqrt(probabilities * weights)[..., None]
        curvature += deviations.reshape(-1, size).T @ deviations.reshape(-1, size)
    return (part.slopes(scores).reshape(-1) @ inputs.reshape(-1, size)).astype(np.float64), curvature
