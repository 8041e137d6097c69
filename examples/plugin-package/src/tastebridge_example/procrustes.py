"""Orthogonal Procrustes: a map that keeps angles has few ways to overfit."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Floats, Mapper


class ProcrustesConfig(Config):
    scale: bool = Field(True, description="Also learn one factor by which to stretch")


class Procrustes(Mapper):
    name = "procrustes"
    config: ProcrustesConfig

    def fit(self, source: Floats, target: Floats, context: Context) -> None:
        centred = source - source.mean(axis=0)
        left, strengths, right = np.linalg.svd(centred.T @ target, full_matrices=False)
        self.matrix = left @ right
        if self.config.scale:
            self.matrix *= strengths.sum() / max(np.square(centred @ self.matrix).sum(), 1e-12)
        self.offset = (target - source @ self.matrix).mean(axis=0)

    def map(self, source: Floats) -> Floats:
        return source @ self.matrix + self.offset
