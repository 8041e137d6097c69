"""The paper's non-linear map: one tanh hidden layer, trained by plain mini-batch gradient descent."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Floats, Mapper, TastebridgeError
from tastebridge.core.kernels import spans

FEWEST_VALIDATION_ROWS = 5
# The most variance that the scaled inputs have together. Chosen on validation parts of Douban, Amazon and the films.
INPUT_VARIANCE = 4


class MlpConfig(Config):
    fixed_by: ClassVar = {"as_printed": {"hidden": None, "batch_size": 16, "regularization": 0, "validation": 0}}
    defaults_by: ClassVar = {"as_printed": {"patience": 3}}

    hidden: int | None = Field(None, ge=1, le=8192, description="Hidden units; by default twice the source's K")
    batch_size: int = Field(16, ge=1)
    learning_rate: float = Field(0.05, gt=0, description="The first step size; it halves when validation stalls")
    regularization: float = Field(1.0, ge=0, description="Penalty on the weights, against the summed error")
    epochs: int = Field(500, ge=1, le=100_000, description="The most passes over the data")
    validation: float = Field(
        0.15, ge=0, le=0.5, description="Share of rows that decides when to stop; with 0 the training error does"
    )
    patience: int = Field(12, ge=1, description="Epochs without a gain before stopping")
    as_printed: bool = Field(False, description="The EMCDR paper's equation 11, with nothing added")


def forward(layers: list[Floats], inputs: Floats) -> tuple[Floats, Floats]:
    """The hidden activations and the outputs. `layers` is weights, biases, weights, biases."""
    hidden = np.tanh(inputs @ layers[0] + layers[1])
    return hidden, hidden @ layers[2] + layers[3]


def gradients(layers: list[Floats], inputs: Floats, targets: Floats) -> list[Floats]:
    """Of half the summed squared error."""
    hidden, outputs = forward(layers, inputs)
    errors = outputs - targets
    hidden_errors = (errors @ layers[2].T) * (1 - hidden * hidden)
    return [inputs.T @ hidden_errors, hidden_errors.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]


class Mlp(Mapper):
    """map(x) = tanh(x @ W1 + b1) @ W2 + b2 on standardised vectors: EMCDR's MLP (Man, Shen, Jin and Cheng, IJCAI 2017).

    It minimises the summed squared error plus `regularization` times the squared weights, from the start of Glorot and
    Bengio (2010), and keeps the epoch with the least validation error. W1 is source width x `hidden`, and W2 is
    `hidden` x target width.

    `as_printed` is the paper's equation 11: K inputs, 2K hidden units and K outputs on the vectors as they are, with no
    penalty and a constant step, until the training error converges.
    """

    name = "mlp"
    config: MlpConfig

    def fit(self, source: Floats, target: Floats, context: Context) -> None:
        # One unit per matrix, not per column, so that factors of small variance stay small.
        self.centres = [matrix.mean(axis=0) for matrix in (source, target)]
        self.units = [float(np.sqrt(matrix.var(axis=0).max())) or 1.0 for matrix in (source, target)]
        # Many factors of like variance, as BPR's are, would make the random starting map and every step so large
        # that the first epoch overfits.
        self.units[0] = max(self.units[0], float(np.sqrt(source.var(axis=0).sum() / INPUT_VARIANCE)))
        if self.config.as_printed:
            self.centres, self.units = [np.zeros_like(centre) for centre in self.centres], [1.0, 1.0]
        inputs, targets = self._scaled(source, 0), self._scaled(target, 1)
        if self.config.as_printed:
            inputs, targets = _without_unused_bias(inputs), _without_unused_bias(targets)
        generator = context.rng()
        hidden = self.config.hidden or 2 * max(source.shape[1] - 1, 1)
        self.layers: list[Floats] = []
        for fan_in, fan_out in ((inputs.shape[1], hidden), (hidden, targets.shape[1])):
            glorot = np.sqrt(6 / (fan_in + fan_out))
            self.layers += [
                generator.uniform(-glorot, glorot, (fan_in, fan_out)).astype(np.float32),
                np.zeros(fan_out, np.float32),
            ]
        order = generator.permutation(len(source))
        count = int(len(source) * self.config.validation)
        validation, training = (order[:count], order[count:]) if count >= FEWEST_VALIDATION_ROWS else (order, order)

        self.curve: list[float] = []
        rate, best, kept, waited = self.config.learning_rate, np.inf, self.layers, 0
        for _ in context.track(range(self.config.epochs), self.name):
            rows = generator.permutation(training)
            with np.errstate(all="ignore"):
                self._run_epoch(inputs[rows], targets[rows], rate)
                loss = float(np.square(forward(self.layers, inputs[validation])[1] - targets[validation]).mean())
            if not loss < 1e3:
                raise TastebridgeError(
                    f"training 'mlp' diverged: lower its learning_rate from {self.config.learning_rate:g}"
                )
            self.curve.append(loss)
            waited = 0 if loss < best * (1 - 1e-3) else waited + 1
            if loss < best:
                best, kept = loss, [layer.copy() for layer in self.layers]
            if waited >= self.config.patience:
                break
            if waited and waited % 4 == 0 and not self.config.as_printed:
                rate /= 2
        self.layers = kept

    def _run_epoch(self, inputs: Floats, targets: Floats, rate: float) -> None:
        step = rate / min(self.config.batch_size, len(inputs))
        decay = float(np.exp(-step * self.config.regularization * self.config.batch_size / len(inputs)))
        for batch in spans(len(inputs), self.config.batch_size):
            for layer, gradient in zip(self.layers, gradients(self.layers, inputs[batch], targets[batch]), strict=True):
                gradient *= step
                layer -= gradient
                if layer.ndim == 2 and decay < 1:
                    layer *= decay

    def _scaled(self, matrix: Floats, domain: int) -> Floats:
        scaled: Floats = ((matrix - self.centres[domain]) / self.units[domain]).astype(np.float32)
        return scaled

    def map(self, source: Floats) -> Floats:
        outputs = forward(self.layers, self._scaled(source, 0)[:, : len(self.layers[0])])[1]
        if outputs.shape[1] < len(self.centres[1]):
            outputs = np.pad(outputs, ((0, 0), (0, 1)))
        mapped: Floats = outputs * self.units[1] + self.centres[1]
        return mapped


def _without_unused_bias(vectors: Floats) -> Floats:
    """A latent model without biases leaves the last column at zero."""
    return vectors if vectors[:, -1].any() or vectors.shape[1] == 1 else vectors[:, :-1]
