"""Ridge regression from source vectors to target vectors, solved exactly."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Floats, Mapper


class LinearConfig(Config):
    fixed_by: ClassVar = {"as_printed": {"regularization": 0.01, "intercept": False}}

    regularization: float | None = Field(
        None, ge=0, description="Penalty on the matrix (the paper's is 0.01); by default by cross-validation"
    )
    intercept: bool = Field(True, description="Add a constant vector; the paper's map has none")
    as_printed: bool = Field(False, description="The EMCDR paper's equation 10, with nothing added")


class Linear(Mapper):
    """Minimises |source @ matrix + offset - target|^2 + regularization * |matrix|^2: EMCDR's linear map.

    `matrix` is source width x target width. By default each target column gets its own penalty. The source is Man,
    Shen, Jin and Cheng (IJCAI 2017), whose equation 10 is `as_printed`: one penalty and no offset.
    """

    name = "linear"
    config: LinearConfig

    def fit(self, source: Floats, target: Floats, context: Context) -> None:
        source, target = source.astype(np.float64), target.astype(np.float64)
        source_mean, target_mean = (matrix.mean(axis=0) * self.config.intercept for matrix in (source, target))
        source, target = source - source_mean, target - target_mean
        eigenvalues, eigenvectors = np.linalg.eigh(source.T @ source)
        nonzero = eigenvalues > max(eigenvalues.max(), 0) * 1e-12
        eigenvalues, eigenvectors = eigenvalues[nonzero, None], eigenvectors[:, nonzero]
        projections = eigenvectors.T @ (source.T @ target)
        penalty: Floats | float | None = self.config.regularization
        if penalty is None:
            penalty = self._best_penalties(eigenvalues, projections, target)
        self.matrix: Floats = eigenvectors @ (projections / (eigenvalues + penalty))
        self.offset: Floats = target_mean - source_mean @ self.matrix

    def _best_penalties(self, eigenvalues: Floats, projections: Floats, target: Floats) -> Floats:
        """For each target column, the penalty with the least generalised cross-validation error."""
        penalties = eigenvalues.sum() * np.logspace(2, -7, 37)
        shrink_factors = eigenvalues / (eigenvalues + penalties)
        explained = (shrink_factors * (2 - shrink_factors)).T @ (np.square(projections) / eigenvalues)
        errors = np.square(target).sum(axis=0) - explained  # Penalties x target columns.
        residual_freedom = np.maximum(len(target) - self.config.intercept - shrink_factors.sum(axis=0), 1e-9)
        best: Floats = penalties[np.argmin(errors / np.square(residual_freedom)[:, None], axis=0)]
        return best

    def map(self, source: Floats) -> Floats:
        return source @ self.matrix + self.offset
