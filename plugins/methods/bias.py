"""The target's mean rating plus a user and an item bias: the rating baseline to beat."""

from tastebridge.core import Context, Dataset, FactorMethod, fit_biases


class Bias(FactorMethod):
    name = "bias"

    def fit(self, data: Dataset, context: Context) -> None:
        self.factors = fit_biases(data.target).as_factors()
