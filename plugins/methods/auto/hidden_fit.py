"""Fits a blend's hidden units to what its linear part leaves over, by Adam."""

from dataclasses import replace

import numpy as np

from tastebridge.core import Context, Floats, Mask
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.examples import EMPTY, Examples

# Tuned on validation parts of the public datasets.
_UNITS, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 32, 64, 0.004, 0.3
_MOST_STEPS, _MOST_EPOCHS = 1500, 25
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

    def standardised(part: Examples) -> tuple[Examples, Floats]:
        """With a further feature of 1 for the biases; and the linear scores."""
        warm, gap = part.features @ linear.linear[1], part.features @ (linear.linear[0] - linear.linear[1])
        inputs = np.ones((*part.offsets.shape, len(means) + 1), np.float32)
        np.multiply(part.features - means, scales, out=inputs[..., :-1])
        return replace(part, features=inputs), warm + gap * part.coldness

    (examples, base), (watched, watched_base), size = standardised(examples), standardised(watched), len(means) + 1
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
        gradients = hidden_gradients(layers, examples.take(batch), base[batch])
        for layer, gradient, moment, average in zip(layers, gradients, moments, averages, strict=True):
            layer -= _LEARNING_RATE * (_adam_direction(gradient, moment, step) + _WEIGHT_DECAY * layer)
            average += (layer - average) * max(_CHECKS / steps, 1 / step)
        if step % (steps // _CHECKS) == 0:
            loss = watched.losses(watched_base + np.maximum(watched.features @ averages[0], 0) @ averages[1]).sum()
            if loss < least:
                least, best = loss, [average.copy() for average in averages]
    if best is None:
        return linear
    hidden = np.ascontiguousarray((best[0][:-1] * scales[:, None]).T)
    return Blend(linear.linear, hidden, best[0][-1] - hidden @ means, best[1], np.ones(2, np.float32))


def _adam_direction(gradient: Floats, moments: Floats, step: int) -> Floats:
    """Updates `moments`, the running mean of the gradient and of its square."""
    mean, square = moments
    mean += (1 - _MEAN_MEMORY) * (gradient - mean)
    square += (1 - _SQUARE_MEMORY) * (gradient * gradient - square)
    direction: Floats = mean / (1 - _MEAN_MEMORY**step) / (np.sqrt(square / (1 - _SQUARE_MEMORY**step)) + 1e-6)
    return direction


def hidden_gradients(layers: list[Floats], examples: Examples, base: Floats) -> list[Floats]:
    """Of the summed loss, where score = base + relu(features @ layers[0]) @ layers[1]."""
    inputs = examples.features.reshape(-1, len(layers[0]))
    active = np.maximum(inputs @ layers[0], 0)
    slopes = examples.slopes(base + (active @ layers[1]).reshape(base.shape)).reshape(-1, 1)
    return [inputs.T @ ((active > 0) * slopes) * layers[1], slopes[:, 0] @ active]
