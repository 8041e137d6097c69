"""The inverse of a large positive definite matrix, on threads. LAPACK's would run on one, as all of BLAS does here."""

from functools import partial

import numpy as np

from tastebridge.core import Context, Floats
from tastebridge.core.kernels import spans

_BLOCK = 192


def invert(matrix: Floats, context: Context) -> None:
    """In place: with the Cholesky factor L and W = inverse(L), the inverse is W'W."""
    blocks = spans(len(matrix), _BLOCK)
    for place, pivot in enumerate(blocks):
        _eliminate(matrix, pivot, blocks[:place:-1], context)
    # W is lower triangular, so a block of W'W's lower half needs only W's rows from its own on.
    lower = context.map(lambda rows: matrix[rows.start :, rows].T @ matrix[rows.start :, : rows.stop], blocks)
    for rows, block in zip(blocks, lower, strict=True):
        matrix[rows, : rows.stop], matrix[: rows.stop, rows] = block, block.T


def _eliminate(matrix: Floats, pivot: slice, below: list[slice], context: Context) -> None:
    """One step of blocked Cholesky on the lower half, which turns the rows of `pivot` into those of W.

    Left of the pivot the matrix holds W so far, and from the pivot on what is still to be factored.
    """
    own = np.tril(np.linalg.inv(np.linalg.cholesky(matrix[pivot, pivot])))
    # W's rows, and after them L's columns as rows.
    finished = np.hstack([own @ matrix[pivot, : pivot.start], own, own @ matrix[pivot.stop :, pivot].T])
    matrix[pivot, : pivot.stop], matrix[pivot.stop :, pivot] = finished[:, : pivot.stop], 0
    context.map(partial(_subtract, matrix, finished), below)


def _subtract(matrix: Floats, finished: Floats, rows: slice) -> None:
    matrix[rows, : rows.stop] -= finished[:, rows].T @ finished[:, : rows.stop]
