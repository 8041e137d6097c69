"""Learns the pooled model's item vectors and position weights by sampled softmax."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import LANES, SparseMatrix, add_row, kernel, padded, runs_of, spans, starts_of
from tastebridge.plugins.methods.sequence.gradients import gradients, prefetch_ahead, row_product, rows_meant

# Tuned on validation parts of the public event logs.
_EXAMPLES_PER_JOB, _JOBS_PER_STEP, _RUN = 512, 2, 8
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
        vectors, generator = padded(np.zeros((2 * item_count, 0), np.float32), width), context.rng()
        for rows in spans(len(vectors), 4096):  # In pieces, since the whole may be the largest array of a fit.
            own = vectors[rows, :width]
            own[:] = generator.standard_normal(own.shape, np.float32) * np.float32(_STARTING_LENGTH * width**-0.5)
        return cls(vectors, (np.arange(length, dtype=np.float32) + 1) ** np.float32(-0.7))

    def as_next(self, items: Rows) -> Floats:
        """What users' vectors are compared with. Were it what is pooled, a would follow b just as b follows a."""
        vectors: Floats = self.vectors[items] + self.vectors[items + len(self.vectors) // 2]
        return vectors


def train(parameters: Parameters, sequences: SparseMatrix, count: int, negatives: int, context: Context) -> list[float]:
    """Change `parameters` by AdaGrad over `count` examples, and give each pass's mean loss."""
    vectors, positions, generator = parameters.vectors, parameters.positions, context.rng()
    masks = padded((generator.random((_MASKS, vectors.shape[1])) >= _DROPOUT).astype(np.float32))
    squares, position_squares = (np.full(len(each), 1e-6, np.float32) for each in (vectors, positions))
    runs, drawn_from = _runs(sequences, len(positions)), np.flatnonzero(sequences.column_sums()).astype(np.int32)

    def of_job(job: tuple[Rows, Rows, int]) -> tuple[Rows, Floats, Floats, float]:
        return gradients(vectors, positions, sequences.columns, job[0], job[1], masks, job[2])

    curve = []
    for epoch in context.track(spans(count, example_count(sequences)), "sequence"):
        batches, loss = _batches(runs, epoch.stop - epoch.start, generator), 0.0
        wrong = drawn_from[generator.integers(len(drawn_from), size=(len(batches), -(-negatives // LANES) * LANES))]
        jobs = [*zip(batches, wrong, generator.integers(1 << 62, size=len(batches)).tolist(), strict=True)]
        for step in spans(len(jobs), _JOBS_PER_STEP):
            for rows, by_row, by_position, own_loss in context.map(of_job, jobs[step]):
                _step(vectors, rows, by_row, squares, np.float32(_LEARNING_RATE))
                position_squares += np.square(by_position)
                np.maximum(positions - _POSITION_RATE * by_position / np.sqrt(position_squares), 1e-3, out=positions)
                loss += own_loss
        curve.append(loss / sum(int((batch[:, 1] - batch[:, 0]).sum()) for batch in batches))
    return curve


def example_count(sequences: SparseMatrix) -> int:
    """Every event is one, but each user's first."""
    return len(sequences) - int(np.count_nonzero(sequences.lengths))


def _runs(sequences: SparseMatrix, length: int) -> Rows:
    """All the examples, in runs as `gradients` takes them. A history has up to `length` events."""
    counts = -(-np.maximum(sequences.lengths - 1, 0) // _RUN)
    firsts = sequences.starts[:-1].repeat(counts) + _RUN * runs_of(np.zeros_like(counts), counts)
    ends = sequences.starts[1:].repeat(counts)
    stops = np.minimum(firsts + _RUN, ends - 1)
    return np.column_stack([firsts, stops, np.minimum(stops + length, ends)])


def _batches(runs: Rows, count: int, generator: np.random.Generator) -> list[Rows]:
    """Runs in random order, with about `count` examples in all, and in each batch as many as one job takes."""
    runs = runs[generator.permutation(len(runs))]
    before = starts_of(runs[:, 1] - runs[:, 0])[:-1]
    edges = np.unique(np.searchsorted(before, [*range(0, count, _EXAMPLES_PER_JOB), count]))
    return [runs[start:stop] for start, stop in pairwise(edges)]


@kernel
def _step(vectors: Floats, rows: Rows, by_row: Floats, squares: Floats, rate: np.float32) -> None:
    """AdaGrad with one step size for each row of `vectors`. `rows` and `by_row` are as `gradients` gives them."""
    for place in range(len(rows)):
        prefetch_ahead(vectors, rows, place)
        square = row_product(by_row, place, by_row, place)
        for row in rows_meant(vectors, rows[place]):
            squares[row] += square
            add_row(vectors, row, -rate / np.sqrt(squares[row]), by_row, place)
