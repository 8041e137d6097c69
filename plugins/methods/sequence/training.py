"""Learns the pooled model's item vectors and position weights by sampled softmax."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import LANES, SparseMatrix, inline_kernel, kernel, lanes, padded, random_below, spans
from tastebridge.plugins.methods.shared.products import add_row

# Tuned on validation parts of the public event logs.
SHARPNESS = 10.0
_BATCH, _EXAMPLES_PER_JOB = 1024, 512
_LEARNING_RATE, _POSITION_RATE = 0.3, 0.05
_DROPOUT = 0.3
_MASKS = 256
_STARTING_LENGTH = 0.3


@dataclass(frozen=True)
class Parameters:
    vectors: Floats
    """Twice the items x width, padded for `lanes`. The second half is what each adds to its vector as a next item."""
    positions: Floats
    """The weight of the last event, the one before, and so on."""

    @classmethod
    def at_random(cls, item_count: int, width: int, length: int, context: Context) -> "Parameters":
        vectors = context.rng().standard_normal((2 * item_count, width), np.float32) * np.float32(
            _STARTING_LENGTH * width**-0.5
        )
        return cls(padded(vectors), (np.arange(length, dtype=np.float32) + 1) ** np.float32(-0.7))

    def as_next(self, items: Rows) -> Floats:
        """What users' vectors are compared with. Were it what is pooled, a would follow b just as b follows a."""
        vectors: Floats = self.vectors[items] + self.vectors[items + len(self.vectors) // 2]
        return vectors


@dataclass(frozen=True)
class Gradients:
    """Of the summed loss of some examples."""

    by_user: Floats
    """Examples x width: with respect to the pooled sum, before dropout."""
    by_item: Floats
    """(Examples, then negatives) x width: with respect to the vectors of the right items and of the negatives."""
    loss: float


def train(
    parameters: Parameters, sequences: SparseMatrix, examples: Rows, count: int, negatives: int, context: Context
) -> list[float]:
    """Change `parameters` by AdaGrad over `count` draws of `examples`, and give each pass's mean loss.

    An example is an entry of `sequences`, whose item is to be told from the entries after it, which are earlier events.
    """
    vectors, generator = parameters.vectors, context.rng()
    ends = sequences.starts[1:][sequences.rows]
    masks = padded((generator.random((_MASKS, vectors.shape[1])) >= _DROPOUT).astype(np.float32))
    sums, squares = np.zeros_like(vectors), np.full(len(vectors), 1e-6, np.float32)
    position_squares = np.full(len(parameters.positions), 1e-6, np.float32)
    drawn_from = np.flatnonzero(sequences.column_sums()).astype(np.int32)
    curve = []
    for epoch in context.track(spans(count, len(examples)), "sequence"):
        order, loss = generator.permutation(examples)[: epoch.stop - epoch.start], 0.0
        for batch in spans(len(order), _BATCH):
            chosen, seed = order[batch], int(generator.integers(1 << 62))
            jobs = [
                (chosen[half], generator.choice(drawn_from, negatives))
                for half in spans(len(chosen), _EXAMPLES_PER_JOB)
            ]
            history = sequences.columns, ends, masks, seed
            found = context.map(lambda job: gradients(parameters, job[0], job[1], *history), jobs)  # noqa: B023
            by_position = np.zeros_like(parameters.positions)
            touched = [
                _spread(
                    vectors, parameters.positions, own, wrong, *history, each.by_user, each.by_item, sums, by_position
                )
                for (own, wrong), each in zip(jobs, found, strict=True)
            ]
            _step(vectors, np.concatenate(touched), sums, squares, np.float32(_LEARNING_RATE))
            position_squares += np.square(by_position)
            parameters.positions[:] = np.maximum(
                parameters.positions - _POSITION_RATE * by_position / np.sqrt(position_squares), 1e-3
            )
            loss += sum(each.loss for each in found)
        curve.append(loss / len(order))
    return curve


def gradients(
    parameters: Parameters, examples: Rows, negatives: Rows, items: Rows, ends: Rows, masks: Floats, seed: int
) -> Gradients:
    """Of loss = -log softmax(SHARPNESS * cosine(user, item)) at the right item, among it and the negatives."""
    users, user_lengths = _unit(_pool(parameters.vectors, parameters.positions, examples, items, ends, masks, seed))
    compared, lengths = _unit(parameters.as_next(np.concatenate([items[examples], negatives])))
    right, wrong, sharpness = compared[: len(examples)], compared[len(examples) :], np.float32(SHARPNESS)
    # A cosine is bounded, so the exponentials cannot overflow.
    right_logits = sharpness * np.einsum("ij,ij->i", users, right)
    odds = (users * sharpness) @ wrong.T
    np.exp(odds, out=odds)
    totals = odds.sum(axis=1) + np.exp(right_logits)
    scales, right_slopes = (sharpness / totals)[:, None], (sharpness * (np.exp(right_logits) / totals - 1))[:, None]
    by_user = odds @ wrong * scales + right_slopes * right
    by_item = np.vstack([right_slopes * users, odds.T @ (users * scales)])
    loss = float((np.log(totals) - right_logits).sum())
    return Gradients(_before_unit(by_user, users, user_lengths), _before_unit(by_item, compared, lengths), loss)


def _unit(matrix: Floats) -> tuple[Floats, Floats]:
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None] + np.float32(1e-6)
    return matrix / lengths, lengths


def _before_unit(gradient: Floats, units: Floats, lengths: Floats) -> Floats:
    """The chain rule through x / |x|."""
    along = np.einsum("ij,ij->i", gradient, units)[:, None]
    before: Floats = (gradient - along * units) / lengths
    return before


@inline_kernel
def _mask_at(masks: Floats, seed: int, entry: int) -> int:
    """Where the dropout mask of this entry begins."""
    start: int = random_below(seed, entry, len(masks)) * masks.shape[1]
    return start


@kernel
def _pool(
    vectors: Floats, positions: Floats, examples: Rows, items: Rows, ends: Rows, masks: Floats, seed: int
) -> Floats:
    width = vectors.shape[1]
    pooled = np.zeros((len(examples), width), np.float32)
    for place, example in enumerate(examples):
        for entry in range(example + 1, min(ends[example], example + 1 + len(positions))):
            weight, mask = lanes.splat(positions[entry - example - 1]), _mask_at(masks, seed, entry)
            for lane in range(0, width, LANES):
                kept = lanes.load(vectors, items[entry] * width + lane) * lanes.load(masks, mask + lane)
                at = place * width + lane
                lanes.store(pooled, at, lanes.multiply_add(weight, kept, lanes.load(pooled, at)))
    return pooled


@kernel
def _spread(
    vectors: Floats,
    positions: Floats,
    examples: Rows,
    negatives: Rows,
    items: Rows,
    ends: Rows,
    masks: Floats,
    seed: int,
    by_user: Floats,
    by_item: Floats,
    sums: Floats,
    by_position: Floats,
) -> Rows:
    """Add the gradients to `sums`, by item, and to `by_position`. Gives the rows, some of them several times."""
    width, count = vectors.shape[1], 0
    touched = np.empty(2 * len(by_item) + len(examples) * len(positions), np.int32)
    for place in range(len(by_item)):
        item = items[examples[place]] if place < len(examples) else negatives[place - len(examples)]
        for row in range(item, len(vectors), len(vectors) // 2):  # The item's row in each half of the vectors.
            add_row(sums, row, np.float32(1), by_item, place)
            touched[count] = row
            count += 1
    for place, example in enumerate(examples):
        for entry in range(example + 1, min(ends[example], example + 1 + len(positions))):
            weight, mask = lanes.splat(positions[entry - example - 1]), _mask_at(masks, seed, entry)
            products = lanes.splat(0)
            for lane in range(0, width, LANES):
                kept, at = (
                    lanes.load(by_user, place * width + lane) * lanes.load(masks, mask + lane),
                    items[entry] * width + lane,
                )
                products = lanes.multiply_add(kept, lanes.load(vectors, at), products)
                lanes.store(sums, at, lanes.multiply_add(weight, kept, lanes.load(sums, at)))
            by_position[entry - example - 1] += lanes.total(products)
            touched[count] = items[entry]
            count += 1
    return touched[:count]


@kernel
def _step(vectors: Floats, touched: Rows, sums: Floats, squares: Floats, rate: np.float32) -> None:
    """AdaGrad with one step size per item. It leaves `sums` at zero."""
    width, done = vectors.shape[1], np.zeros(len(vectors), np.bool_)
    for item in touched:
        if not done[item]:
            done[item], products = True, lanes.splat(0)
            for at in range(item * width, (item + 1) * width, LANES):
                products = lanes.multiply_add(lanes.load(sums, at), lanes.load(sums, at), products)
            squares[item] += lanes.total(products)
            step = lanes.splat(-rate / np.sqrt(squares[item]))
            for at in range(item * width, (item + 1) * width, LANES):
                lanes.store(vectors, at, lanes.multiply_add(step, lanes.load(sums, at), lanes.load(vectors, at)))
                lanes.store(sums, at, lanes.splat(0))
