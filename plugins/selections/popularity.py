"""The paper's selection: vectors learnt from few ratings are noise, so the mapper trains on the best known."""

import math

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Mask, Rows, Selection


class PopularityConfig(Config):
    top: float = Field(0.8, gt=0, le=1, description="The share to keep, of those that have the minimum counts")
    min_source: int = Field(1, ge=1, description="The fewest source ratings")
    min_target: int = Field(1, ge=1, description="The fewest target ratings")


class Popularity(Selection):
    """Keeps the `top` share by the harmonic mean of the two counts: a pair of vectors is as noisy as its noisier half.

    Training the mapper on well-rated users or items only is from Man, Shen, Jin and Cheng (IJCAI 2017).
    """

    name = "popularity"
    config: PopularityConfig

    def select(self, source_counts: Rows, target_counts: Rows, context: Context) -> Mask:
        eligible = np.flatnonzero((source_counts >= self.config.min_source) & (target_counts >= self.config.min_target))
        order = np.argsort(1 / source_counts[eligible] + 1 / target_counts[eligible], kind="stable")
        keep = np.zeros(len(source_counts), bool)
        keep[eligible[order[: math.ceil(round(self.config.top * len(eligible), 6))]]] = True
        return keep
