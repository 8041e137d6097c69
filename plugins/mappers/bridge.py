"""A map of its own for each user, made from their history and trained on the target's ratings."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Floats, Mapper, Mask, Rows, TastebridgeError
from tastebridge.core.kernels import require_memory, spans
from tastebridge.core.scoring import RatedVectors
from tastebridge.plugins.mappers.bridge_network import Pass, Task, Weights, first_weights, with_ones
from tastebridge.plugins.mappers.linear import Linear
from tastebridge.plugins.mappers.mlp import FEWEST_VALIDATION_ROWS

_NEGATIVES = 512
_MOST_VALIDATION_ROWS, _VALIDATION_LIST_LENGTH = 1000, 20
_ROWS_AT_ONCE = 1024


class BridgeConfig(Config):
    hidden: int = Field(16, ge=1, le=256, description="Units of the attention, and matrices that a bridge mixes")
    batch_size: int = Field(64, ge=1, le=4096, description="Users or items per step, each with all their ratings")
    learning_rate: float = Field(0.003, gt=0, le=1, description="Adam's step size")
    regularization: float = Field(1.0, ge=0, description="Weight decay of the matrices, per unit of step size")
    epochs: int = Field(100, ge=1, le=100_000, description="The most passes over the data")
    validation: float = Field(0.15, gt=0, le=0.5, description="Share of rows that decides how many epochs to train")
    patience: int = Field(5, ge=1, description="Epochs without a gain before stopping")


class Bridge(Mapper):
    """map(u) = linear(u) + [u, 1] @ B(history): a personal bridge, after PTUPCDR (Zhu et al., WSDM 2022).

    `Pass` gives the formula of B, a matrix that attention over the row's source history generates. It is trained on
    the row's target ratings and not on its target vector: by squared error, or by a sampled softmax if the target's
    model only ranks. Both domains' factors stay fixed. The number of epochs is the best on held-out rows, and may be 0,
    which leaves the linear map. `units` is the size of the source's vectors, of its partners and of the target's
    vectors. The defaults were tuned on validation parts of the accuracy benchmark's training data.
    """

    name = "bridge"
    config: BridgeConfig
    uses_ratings = True
    curve_axes = ("epoch", "validation loss")

    def fit(self, source: RatedVectors, target: RatedVectors, context: Context) -> None:
        config, widths = self.config, (source.vectors.shape[1], target.vectors.shape[1])
        needed = 4 * (config.hidden + 1) * widths[1] * (6 * widths[0] + 2 * max(config.batch_size, _ROWS_AT_ONCE))
        require_memory(needed, f"'bridge' with {config.hidden} hidden units", "use fewer of them, or fewer factors")
        self.centres = [source.vectors.mean(axis=0), source.partners.mean(axis=0)]
        self.units = [_spread(matrix) for matrix in (source.vectors, source.partners, target.vectors)]
        self.curve: list[float] = []
        count = min(int(len(source) * config.validation), _MOST_VALIDATION_ROWS)
        if count >= FEWEST_VALIDATION_ROWS:
            held_out = context.child("validation").rng().permutation(len(source)) < count
            self._search(source, target, held_out, context)
        epochs = self._train(source, target, context)
        for _ in context.track(range(1 + int(np.argmin(self.curve or [0]))), self.name):
            next(epochs)

    def _search(self, source: RatedVectors, target: RatedVectors, held_out: Mask, context: Context) -> None:
        """Fill `curve` with the held-out rows' mean loss before training and after each epoch."""
        histories, ratings = source.take(held_out), target.ratings.sparse(target.ratings.values)
        ratings, task = ratings.take_rows(np.flatnonzero(held_out)), _task_of(target)
        epochs = self._train(source.take(~held_out), target.take(~held_out), context)
        for epoch in context.track(range(self.config.epochs + 1), self.name):
            next(epochs)
            mapped = self.map(histories)
            if target.predicts_ratings:
                self.curve.append(task.loss(mapped, ratings, None)[0] / max(len(ratings), 1))
            else:  # The softmax can go on improving while the top of the list gets worse.
                self.curve.append(-task.ndcg(mapped, ratings, _VALIDATION_LIST_LENGTH))
            if not np.isfinite(self.curve[-1]):
                rate = self.config.learning_rate
                raise TastebridgeError(f"training 'bridge' diverged: lower its learning_rate from {rate:g}")
            if epoch - np.argmin(self.curve) >= self.config.patience:
                break

    def _train(self, source: RatedVectors, target: RatedVectors, context: Context) -> Iterator[None]:
        """Start afresh from the linear map. Yields then, and after each epoch."""
        config, generator = self.config, context.rng()
        self.linear = Linear()
        self.linear.fit(source.vectors, target.vectors, context)
        self.weights = first_weights(source.vectors.shape[1], target.vectors.shape[1], config.hidden, generator)
        yield
        common, task = self.linear.map(source.vectors).astype(np.float32), _task_of(target)
        ratings = target.ratings.sparse(target.ratings.values)
        adam = _Adam(self.weights, config.learning_rate)
        decay = np.float32(np.exp(-config.learning_rate * config.regularization))
        while True:
            order = generator.permutation(len(source))
            for rows in (order[span] for span in spans(len(order), config.batch_size)):
                network = self._pass(source, rows)
                mapped = common[rows] + network.outputs * self._output_unit
                gradient = task.loss(mapped, ratings.take_rows(rows), _negatives(target, generator))[1]
                # Adam's steps do not depend on the gradient's scale, so the output's unit is left out of it.
                adam.step(network.gradients(gradient))
                self.weights["matrices"] *= decay
            yield

    def _pass(self, source: RatedVectors, rows: Rows) -> Pass:
        def scaled(matrix: Floats, kind: int) -> Floats:
            return np.asarray((matrix - self.centres[kind]) / self.units[kind], np.float32)

        history = source.ratings.of_users(rows)
        return Pass(self.weights, scaled(source.vectors[rows], 0), history, lambda met: scaled(source.partners[met], 1))

    @property
    def _output_unit(self) -> float:
        """An output sums over the inputs, so one step size suits any number of factors only if this shrinks with it."""
        return float(self.units[2] / len(self.centres[0]) ** 0.5)

    def map(self, source: RatedVectors) -> Floats:
        mapped = self.linear.map(source.vectors).astype(np.float32)
        for span in spans(len(source), _ROWS_AT_ONCE):
            mapped[span] += self._pass(source, np.arange(span.start, span.stop)).outputs * self._output_unit
        return mapped


class _Adam:
    """Kingma and Ba's optimiser (ICLR 2015), with their constants. It changes `weights` in place."""

    def __init__(self, weights: Weights, rate: float) -> None:
        self.weights, self.rate, self.steps = weights, rate, 0
        self.moments = {name: np.zeros((2, *array.shape), np.float32) for name, array in weights.items()}

    def step(self, gradients: Weights) -> None:
        self.steps += 1
        rate = self.rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for name, gradient in gradients.items():
            mean, mean_square = self.moments[name]
            mean += 0.1 * (gradient - mean)
            mean_square += 0.001 * (np.square(gradient) - mean_square)
            self.weights[name] -= rate * mean / (np.sqrt(mean_square) + 1e-8)


def _spread(matrix: Floats) -> float:
    """One unit per matrix, not per column, so that factors of small variance stay small."""
    return float(np.sqrt(matrix.var(axis=0).mean())) or 1.0


def _task_of(target: RatedVectors) -> Task:
    features = with_ones(target.partners[:, :-1])
    features[:, -1] = target.vectors[:, -1].any()  # A model without biases gets none from its map.
    return Task(features, target.partners[:, -1] + np.float32(target.mean))


def _negatives(target: RatedVectors, generator: np.random.Generator) -> Rows | None:
    return None if target.predicts_ratings else generator.integers(len(target.partners), size=_NEGATIVES)
