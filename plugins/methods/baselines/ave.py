"""The paper's trivial baseline: the target's mean rating, for everyone."""

import numpy as np

from tastebridge.core import Context, Dataset, FactorMethod, Method, Ratings, Side
from tastebridge.core.scoring import Biases


class Ave(FactorMethod):
    """rating(user, item) = the mean of the target's ratings, for unknown users and items too."""

    name = "ave"

    def fit(self, data: Dataset, context: Context) -> None:
        self.factors = self.fallback(data.target).as_factors()

    def fallback(self, target: Ratings) -> Biases:
        users, items = (np.zeros(count, np.float32) for count in target.shape)
        return Biases(target.moments[0], users, items, user_shrinkage=1.0, item_shrinkage=1.0)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.copy_with(factors=self.factors.with_vectors(side, np.zeros((len(history.target.counts(side)), 1))))
