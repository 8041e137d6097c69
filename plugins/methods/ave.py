"""The paper's trivial baseline: the target's mean rating, for everyone."""

import numpy as np

from tastebridge.core import Context, Dataset, FactorMethod, Factors


class Ave(FactorMethod):
    name = "ave"

    def fit(self, data: Dataset, context: Context) -> None:
        users, items = (np.zeros(count) for count in data.target.shape)
        self.factors = Factors.of_biases(users, items, float(data.target.rated.mean(dtype=np.float64)))
