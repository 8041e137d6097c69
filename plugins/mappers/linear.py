"""Ridge regression from source vectors to target vectors, solved exactly."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Floats, Mapper


class LinearConfig(Config):
    regularization: float | None = Field(
        None, ge=0, description="Penalty on the matrix (the paper's is 0.01); by default by cross-validation"
    )
    intercept: bool = Field(True, description="Add a constant vector; the paper's map has none")


class Linear(Mapper):
    name = "linear"
    config: LinearConfig

    def fit(self, source: Floats, target: Floats, context: Context) -> None:
        source, target = source.astype(np.float64), target.astype(np.float64)
        source_mean, target_mean = (matrix.mean(axis=0) * self.config.intercept for matrix in (source, target))
        source, target = source - source_mean, target - target_mean
        strengths, directions = np.linalg.eigh(source.T @ source)
        real = strengths > max(strengths.max(), 0) * 1e-12
        strengths, directions = strengths[real, None], directions[:, real]
        projections = directions.T @ (source.T @ target)
        penalty: Floats | float | None = self.config.regularization
        if penalty is None:
            penalty = self._best_penalties(strengths, projections, target)
        self.matrix: Floats = directions @ (projections / (strengths + penalty))
        self.offset: Floats = target_mean - source_mean @ self.matrix

    def _best_penalties(self, strengths: Floats, projections: Floats, target: Floats) -> Floats:
        """For each target column, the penalty with the least generalised cross-validation error."""
        penalties = strengths.sum() * np.logspace(2, -7, 37)
        kept = strengths / (strengths + penalties)
        errors = np.square(target).sum(axis=0) - (kept * (2 - kept)).T @ (np.square(projections) / strengths)
        freedom = np.maximum(len(target) - self.config.intercept - kept.sum(axis=0), 1e-9)
        best: Floats = penalties[np.argmin(errors / np.square(freedom)[:, None], axis=0)]
        return best

    def map(self, source: Floats) -> Floats:
        return source @ self.matrix + self.offset
