"""A pair of vectors teaches most when both rest on a similar number of ratings."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Mask, Rows, Selection


class BalancedConfig(Config):
    ratio: float = Field(3.0, ge=1, description="The most that one count may be of the other")


class Balanced(Selection):
    name = "balanced"
    config: BalancedConfig

    def select(self, source_counts: Rows, target_counts: Rows, context: Context) -> Mask:
        return np.maximum(source_counts, target_counts) <= self.config.ratio * np.minimum(source_counts, target_counts)
