"""The leading singular vectors of who rated what, with busy users and popular items scaled down."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats
from tastebridge.core.kernels import LANES, SparseMatrix
from tastebridge.plugins.methods.shared.products import times_dense

_ITERATIONS = 6
EXTRA_DEGREE = 2  # Without it the leading vectors describe tiny cliques.


@dataclass(frozen=True)
class Embedding:
    vectors: Floats
    """Items x rank, with orthonormal columns; the columns past the matrix's own rank are zero."""
    strengths: Floats
    """The squared singular values, largest first."""
    scales: Floats
    """What each item's column was multiplied by."""


def embed(matrix: SparseMatrix, transposed: SparseMatrix, rank: int, item_power: float, context: Context) -> Embedding:
    """By subspace iteration. Rows are divided by the root of their sum, columns by a power of theirs."""
    scales = ((matrix.column_sums() + EXTRA_DEGREE) ** -item_power)[:, None]
    row_scales = 1 / np.maximum(matrix.row_sums(), np.float32(1e-9))[:, None]
    basis = context.rng().standard_normal((matrix.width, (rank // LANES + 1) * LANES), np.float32)
    for _ in range(_ITERATIONS):
        basis = times_dense(transposed, times_dense(matrix, basis * scales, context) * row_scales, context) * scales
        squares, directions = _principal(basis)
        basis = basis @ (directions * (squares > squares[0] * 1e-10) / np.sqrt(squares + 1e-30)).astype(np.float32)
    strengths, directions = _principal(times_dense(matrix, basis * scales, context) * np.sqrt(row_scales))
    return Embedding(basis @ directions[:, :rank].astype(np.float32), strengths[:rank].astype(np.float32), scales[:, 0])


def _principal(matrix: Floats) -> tuple[Floats, Floats]:
    """The Gram matrix's eigenvalues and vectors, largest first. In blocks, since it needs double precision."""
    blocks = (block.astype(np.float64) for block in np.array_split(matrix, len(matrix) // 8192 + 1))
    squares, directions = np.linalg.eigh(sum(block.T @ block for block in blocks))
    return np.maximum(squares[::-1], 0), directions[:, ::-1]


def unit_rows(matrix: Floats) -> Floats:
    units: Floats = matrix / (np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None] + np.float32(1e-12))
    return units
