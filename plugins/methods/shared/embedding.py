"""The leading singular vectors of who rated what, with busy users and popular items scaled down."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats
from tastebridge.core.kernels import LANES, SparseMatrix, spans, stable_order
from tastebridge.plugins.methods.shared.products import times_dense

_LARGE = 1_200_000
_ITERATIONS, _ITERATIONS_FROM_A_START = 6, 2
_SAMPLED_ITEMS, _SAMPLED_ENTRIES = 20_000, 500_000
_NOISE_LENGTH = 0.2  # Tuned on generated data. More would drown a large catalogue's rare items.
_ROWS_PER_JOB = 2048
EXTRA_DEGREE = 2  # Without it the leading vectors describe tiny cliques.


@dataclass(frozen=True)
class Embedding:
    basis: Floats
    """Items x somewhat more than `rank`, with orthonormal columns; those past the matrix's own rank are zero."""
    rank: int
    strengths: Floats
    """The squared singular values, largest first."""
    scales: Floats
    """What each item's column was multiplied by."""

    @property
    def vectors(self) -> Floats:
        return self.basis[:, : self.rank]


def embed(
    matrix: SparseMatrix,
    transposed: SparseMatrix,
    rank: int,
    item_power: float,
    context: Context,
    like: Floats | None = None,
) -> Embedding:
    """By subspace iteration. Rows are divided by the root of their sum, columns by a power of theirs.

    A large matrix needs fewer iterations, since it starts from a basis that is `like` its own and at least as wide, or
    else from the basis of a sample of itself.
    """
    start = None
    if len(matrix) > _LARGE:
        start = _basis_of_sample(matrix, rank, item_power, context) if like is None else like[:, : _width(rank)].copy()
    return _iterated(matrix, transposed, rank, item_power, context, start)


def _width(rank: int) -> int:
    """Spare columns speed up the convergence of the others."""
    return (rank // LANES + 1) * LANES


def _iterated(
    matrix: SparseMatrix, transposed: SparseMatrix, rank: int, item_power: float, context: Context, start: Floats | None
) -> Embedding:
    scales = ((matrix.column_sums() + EXTRA_DEGREE) ** -item_power)[:, None]
    # Both scales are put into the entries, since the dense factors are far larger.
    row_scales = np.maximum(matrix.row_sums(), np.float32(1e-9)) ** np.float32(-0.5)
    forth = matrix.with_values(matrix.values * row_scales.repeat(matrix.lengths) * scales[matrix.columns, 0])
    back = transposed.with_values(
        transposed.values * row_scales[transposed.columns] * scales[:, 0].repeat(transposed.lengths)
    )
    basis = context.rng().standard_normal((matrix.width, _width(rank)), np.float32) if start is None else start
    of_rows = np.empty((matrix.height, basis.shape[1]), np.float32)
    for _ in range(_ITERATIONS if start is None else _ITERATIONS_FROM_A_START):
        times_dense(back, times_dense(forth, basis, context, of_rows), context, basis)
        squares, directions = _principal(basis, context)
        _multiply_in_place(basis, directions * (squares > squares[0] * 1e-10) / np.sqrt(squares + 1e-30), context)
    # An orthonormal basis that has nearly converged is stretched by the squared singular values.
    return Embedding(basis, rank, np.sqrt(squares[:rank]).astype(np.float32), scales[:, 0])


def _basis_of_sample(matrix: SparseMatrix, rank: int, item_power: float, context: Context) -> Floats:
    """From the most popular items and some of the users.

    The other items' rows are random. From zero they could never move in a market that shares no user with the first.
    """
    popular = np.zeros(matrix.width, bool)
    popular[stable_order(matrix.height - np.bincount(matrix.columns, minlength=matrix.width))[:_SAMPLED_ITEMS]] = True
    head = matrix.take_columns(popular)
    sample = head.some_rows(_SAMPLED_ENTRIES / len(head), context.child("sample").rng())
    own = _iterated(sample, sample.transposed(), rank, item_power, context, None).basis
    is_placed = own.any(axis=1)
    basis = context.child("rest").rng().random((matrix.width, own.shape[1]), np.float32)
    basis -= np.float32(0.5)
    # Uniform numbers have the variance 1 / 12, and a column of `own` has the length 1.
    basis *= _NOISE_LENGTH * (12 / max(matrix.width - int(is_placed.sum()), 1)) ** 0.5
    basis[np.flatnonzero(popular)[is_placed]] = own[is_placed]
    return basis


def _multiply_in_place(tall: Floats, square: Floats, context: Context) -> None:
    square = square.astype(np.float32)
    context.map(lambda rows: np.copyto(tall[rows], tall[rows] @ square), spans(len(tall), _ROWS_PER_JOB))


def _principal(matrix: Floats, context: Context) -> tuple[Floats, Floats]:
    """The Gram matrix's eigenvalues and vectors, largest first. In blocks, since it needs double precision."""

    def gram(rows: slice) -> Floats:
        block = matrix[rows].astype(np.float64)
        return block.T @ block

    squares, directions = np.linalg.eigh(np.sum(context.map(gram, spans(len(matrix), _ROWS_PER_JOB)), axis=0))
    return np.maximum(squares[::-1], 0), directions[:, ::-1]


def unit_rows(matrix: Floats) -> Floats:
    units: Floats = matrix / (np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None] + np.float32(1e-12))
    return units
