"""The paper's baseline: every criterion counts the same."""

import numpy as np

from tastebridge.core import Aggregator, Context, Floats, Ratings


class Equal(Aggregator):
    """weights[user, c] = 1 / the number of criteria: the baseline of Hwang (2010)."""

    name = "equal"

    def fit(self, overall: Ratings, criteria: Floats, context: Context) -> None:
        self.weights = np.full((overall.user_count, criteria.shape[1]), 1 / criteria.shape[1])
