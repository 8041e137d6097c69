"""Fits a blend's hidden units to what its linear part leaves over, by Adam."""

from dataclasses import replace

import numpy as np

from tastebridge.core import Context, Floats, Mask, Rows
from tastebridge.core.kernels import LANES, add_row, kernel, lanes, multiply
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.examples import EMPTY, Examples

# Tuned on validation parts of the public datasets.
_UNITS, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 32, 64, 0.008, 0.3
_MOST_STEPS, _MOST_EPOCHS = 750, 25
_CHECKS = 10
_LEAST_SPREAD = 0.1
_MEAN_MEMORY, _SQUARE_MEMORY = 0.9, 0.99


def with_hidden_units(linear: Blend, examples: Examples, watched: Examples, ignored: Mask, context: Context) -> Blend:
    """Keeps the running mean of the weights at the check where `watched` has the least loss; `linear` if none gains.

    The units do not see the `ignored` features, nor those that never vary.
    """
    generator, sample = context.rng(), examples.features[::7][examples.offsets[::7] > EMPTY]
    means, spreads = sample.mean(axis=0), sample.std(axis=0)
    scales = (~ignored & (spreads > 1e-4)) / np.maximum(spreads, np.float32(_LEAST_SPREAD))

    def linear_scores(part: Examples) -> Floats:
        warm, gap = part.features @ linear.linear[1], part.features @ (linear.linear[0] - linear.linear[1])
        scores: Floats = warm + gap * part.coldness
        return scores

    # Training is on standardised features and a 1 for the biases. These are (features and 1) @ `standardise`, so the
    # small weights are transformed instead of the examples.
    size, standardise = len(means) + 1, np.diag(np.append(scales, 1)).astype(np.float32)
    standardise[-1, :-1] = -means * scales
    base, watched_base = linear_scores(examples), linear_scores(watched)
    # The outputs start at zero, so training starts from the linear blend.
    layers = [
        generator.standard_normal((size, _UNITS), np.float32) / np.float32(size**0.5),
        np.zeros(_UNITS, np.float32),
    ]
    moments, averages = (
        [np.zeros((2, *layer.shape), np.float32) for layer in layers],
        [layer.copy() for layer in layers],
    )
    steps, least, best = (
        min(_MOST_STEPS, _MOST_EPOCHS * len(examples) // _BATCH),
        watched.losses(watched_base).sum(),
        None,
    )
    for step in context.track(range(1, steps + 1), "blend"):
        batch = generator.integers(len(examples), size=_BATCH)
        by_hidden, by_output = hidden_gradients([standardise @ layers[0], layers[1]], examples, base, batch)
        gradients = standardise.T @ by_hidden, by_output
        for layer, gradient, moment, average in zip(layers, gradients, moments, averages, strict=True):
            layer -= _LEARNING_RATE * (_adam_direction(gradient, moment, step) + _WEIGHT_DECAY * layer)
            average += (layer - average) * max(_CHECKS / steps, 1 / step)
        if step % (steps // _CHECKS) == 0:
            outputs = _activations(watched.features, np.arange(len(watched)), standardise @ averages[0]) @ averages[1]
            loss = watched.losses(watched_base + outputs.reshape(watched_base.shape)).sum()
            if loss < least:
                least, best = loss, [average.copy() for average in averages]
    if best is None:
        return linear
    hidden = standardise @ best[0]
    return Blend(linear.linear, np.ascontiguousarray(hidden[:-1].T), hidden[-1], best[1], np.ones(2, np.float32))


def _adam_direction(gradient: Floats, moments: Floats, step: int) -> Floats:
    """Updates `moments`, the running mean of the gradient and of its square."""
    mean, square = moments
    mean += (1 - _MEAN_MEMORY) * (gradient - mean)
    square += (1 - _SQUARE_MEMORY) * (gradient * gradient - square)
    direction: Floats = mean / (1 - _MEAN_MEMORY**step) / (np.sqrt(square / (1 - _SQUARE_MEMORY**step)) + 1e-6)
    return direction


def hidden_gradients(layers: list[Floats], examples: Examples, base: Floats, batch: Rows) -> list[Floats]:
    """Of the summed loss of the users in `batch`, where score = base + relu(features @ layers[0]) @ layers[1].

    The last row of `layers[0]` holds the biases.
    """
    active = _activations(examples.features, batch, layers[0])
    targets = replace(examples, features=examples.features[..., :0]).take(batch)  # The kernels read those in place.
    slopes = targets.slopes(base[batch] + (active @ layers[1]).reshape(len(batch), -1)).reshape(-1)
    by_output = slopes @ active
    return [_through_units(examples.features, batch, active, slopes) * layers[1], by_output]


@kernel
def _activations(features: Floats, batch: Rows, weights: Floats) -> Floats:
    """(Users of the batch x slots) x units: relu(features @ weights[:-1] + weights[-1])."""
    slots, units = features.shape[1], weights.shape[1]
    active, biases = np.empty((len(batch) * slots, units), np.float32), (len(weights) - 1) * units
    for place, user in enumerate(batch):
        for cell in range(0, features[0].size, LANES):
            lanes.prefetch(features, batch[min(place + 1, len(batch) - 1)] * features[0].size + cell)
        multiply(features[user], weights[:-1], active[place * slots : (place + 1) * slots], False)
        for row in range(place * slots, (place + 1) * slots):
            for unit in range(0, units, LANES):
                sums = lanes.load(active, row * units + unit) + lanes.load(weights, biases + unit)
                lanes.store(active, row * units + unit, lanes.maximum(sums, lanes.splat(0)))
    return active


@kernel
def _through_units(features: Floats, batch: Rows, active: Floats, slopes: Floats) -> Floats:
    """(Features and 1) x units: the sum over slots of feature * slope, where the unit is active."""
    (_, slots, size), units, one = features.shape, active.shape[1], np.float32(1)
    gated, own = np.empty((slots, units), np.float32), np.empty((size, units), np.float32)
    total = np.zeros((size + 1, units), np.float32)
    for place, user in enumerate(batch):
        for slot in range(slots):
            slope = slopes[place * slots + slot]
            for unit in range(units):
                gated[slot, unit] = slope if active[place * slots + slot, unit] > 0 else 0
            add_row(total, size, one, gated, slot)
        multiply(features[user], gated, own, True)
        for feature in range(size):
            add_row(total, feature, one, own, feature)
    return total
