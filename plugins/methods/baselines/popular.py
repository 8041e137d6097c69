"""The most rated target items, for everyone: the ranking baseline to beat."""

import numpy as np

from tastebridge.core import Context, Dataset, FactorMethod, Factors


class Popular(FactorMethod):
    """score(user, item) = the number of users who have the item in the target."""

    name = "popular"

    @property
    def predicts_ratings(self) -> bool:
        return False

    def fit(self, data: Dataset, context: Context) -> None:
        self.factors = Factors.of_biases(
            np.zeros(data.target.user_count), data.target.counts("items").astype(np.float32)
        )
