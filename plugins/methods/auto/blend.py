"""The model that turns a pair's features into its score."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Floats
from tastebridge.core.kernels import LANES, for_kernel, kernel, lanes, storable

_UNITS_AT_ONCE = 4


@storable
@dataclass(frozen=True, eq=False)
class Blend:
    """score = (linear weights) . x + share * output . relu(hidden @ x + biases), for the features x of a pair.

    The linear weights and the share each lie between one for the cold and one for the warm.
    """

    linear: Floats
    """2 x features: for the cold, and for the warm."""
    hidden: Floats
    """Units x features. There may be no units."""
    biases: Floats
    output: Floats
    shares: Floats

    @classmethod
    def of_linear(cls, linear: Floats) -> "Blend":
        none = np.zeros(0, np.float32)
        return cls(
            for_kernel(linear, np.float32), none.reshape(0, linear.shape[1]), none, none, np.zeros(2, np.float32)
        )

    def scores(self, features: Floats, coldness: Floats) -> Floats:
        """From features x pairs. A pair's digits do not depend on which others are scored with it."""
        scores = np.empty(features.shape[1], np.float32)
        _scores(features, coldness, self.linear, self.hidden, self.biases, self.output, self.shares, scores)
        return scores


@kernel
def _scores(
    features: Floats,
    coldness: Floats,
    linear: Floats,
    hidden: Floats,
    biases: Floats,
    output: Floats,
    shares: Floats,
    scores: Floats,
) -> None:
    """Sixteen pairs at a time, one in each lane."""
    size, count = features.shape
    tile, sums = np.zeros((size, LANES), np.float32), np.zeros((3, LANES), np.float32)
    for start in range(0, count, LANES):
        filled = min(LANES, count - start)
        cold = warm = learnt = zero = lanes.splat(0)
        for feature in range(size):
            if filled == LANES:
                lanes.store(tile, feature * LANES, lanes.load(features, feature * count + start))
            else:
                for lane in range(filled):
                    tile[feature, lane] = features[feature, start + lane]
            values = lanes.load(tile, feature * LANES)
            cold = lanes.multiply_add(lanes.splat_from(linear, feature), values, cold)
            warm = lanes.multiply_add(lanes.splat_from(linear, size + feature), values, warm)
        for unit in range(0, len(hidden), _UNITS_AT_ONCE):
            a, b = lanes.splat_from(biases, unit), lanes.splat_from(biases, unit + 1)
            c, d = lanes.splat_from(biases, unit + 2), lanes.splat_from(biases, unit + 3)
            for feature in range(size):
                values, at = lanes.load(tile, feature * LANES), unit * size + feature
                a = lanes.multiply_add(lanes.splat_from(hidden, at), values, a)
                b = lanes.multiply_add(lanes.splat_from(hidden, at + size), values, b)
                c = lanes.multiply_add(lanes.splat_from(hidden, at + 2 * size), values, c)
                d = lanes.multiply_add(lanes.splat_from(hidden, at + 3 * size), values, d)
            learnt = lanes.multiply_add(lanes.splat_from(output, unit), lanes.maximum(a, zero), learnt)
            learnt = lanes.multiply_add(lanes.splat_from(output, unit + 1), lanes.maximum(b, zero), learnt)
            learnt = lanes.multiply_add(lanes.splat_from(output, unit + 2), lanes.maximum(c, zero), learnt)
            learnt = lanes.multiply_add(lanes.splat_from(output, unit + 3), lanes.maximum(d, zero), learnt)
        lanes.store(sums, 0, lanes.multiply_add(lanes.splat_from(shares, 0), learnt, cold))
        lanes.store(sums, LANES, lanes.multiply_add(lanes.splat_from(shares, 1), learnt, warm))
        for lane in range(filled):
            scores[start + lane] = sums[1, lane] + (sums[0, lane] - sums[1, lane]) * coldness[start + lane]
