"""Ridge regression on a sparse matrix of attribute features, in memory that follows its entries."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.plugins.methods.shared.products import dense_product, times_dense

_ITERATIONS, _MOST_ROWS = 15, 100_000
_HEAD, _KEPT = 2048, 128  # Tuned on validation parts of the public datasets.


def sampled_rows(rows: Rows) -> Rows:
    """Evenly spaced. More would hardly change a regression."""
    return rows[:: len(rows) // _MOST_ROWS + 1]


def feature_masses(features: SparseMatrix) -> Floats:
    """The diagonal of X'X."""
    return features.with_values(np.square(features.values)).column_sums()


@storable
@dataclass(frozen=True, eq=False)
class Ridge:
    """Minimises |targets - mean - X @ weights|^2 + penalty * |weights|^2, for X of rows x features."""

    weights: Floats
    """Features x targets."""
    mean: Floats

    @classmethod
    def fit(cls, features: SparseMatrix, targets: Floats, penalty: float, context: Context) -> "Ridge":
        """By conjugate gradients on every target at once, with the diagonal as the preconditioner."""
        transposed, mean = features.transposed(), targets.sum(axis=0) / max(len(targets), 1)
        diagonal = feature_masses(features)[:, None] + np.float32(penalty)
        residual = times_dense(transposed, targets - mean, context)
        weights, direction = np.zeros_like(residual), residual / diagonal
        size = _column_dots(residual, direction)
        for _ in range(_ITERATIONS):
            curved = times_dense(transposed, times_dense(features, direction, context), context) + penalty * direction
            stride = size / _column_dots(direction, curved)
            weights += stride * direction
            residual -= stride * curved
            scaled, previous = residual / diagonal, size
            size = _column_dots(residual, scaled)
            direction = scaled + size / previous * direction
        return cls(weights, mean.astype(np.float32))

    def predict(self, features: SparseMatrix, context: Context) -> Floats:
        predicted: Floats = times_dense(features, self.weights, context) + self.mean
        return predicted


def _column_dots(left: Floats, right: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", left, right) + np.float32(1e-20)
    return dots


def sparse_inverse(features: SparseMatrix, penalty: float, context: Context) -> SparseMatrix:
    """About inverse(X'X + penalty * I): the largest entries among the commonest features, and the others' diagonal."""
    masses, in_head = feature_masses(features), np.zeros(features.width, bool)
    in_head[np.argsort(-masses, kind="stable")[:_HEAD]] = True
    head, tail, common = np.flatnonzero(in_head), np.flatnonzero(~in_head), features.take_columns(in_head)
    gram = dense_product(common.transposed(), common, context)
    gram.flat[:: len(head) + 1] += penalty
    inverse, keep = np.linalg.inv(gram), min(_KEPT, len(head))
    largest = np.sort(np.argpartition(-np.abs(inverse), keep - 1, axis=1)[:, :keep], axis=1)
    return SparseMatrix.of_entries(
        np.concatenate([head.repeat(keep), tail]),
        np.concatenate([head[largest].ravel(), tail]),
        np.concatenate([np.take_along_axis(inverse, largest, axis=1).ravel(), 1 / (masses[tail] + penalty)]),
        (features.width, features.width),
    )
