"""The target's mean rating plus a user and an item bias: the rating baseline to beat."""

from tastebridge.core import Context, Dataset, FactorMethod, Method, Side
from tastebridge.core.scoring import fit_biases


class Bias(FactorMethod):
    """rating(user, item) = mean + user bias + item bias, by ridge regression with penalties from `fit_biases`."""

    name = "bias"

    def fit(self, data: Dataset, context: Context) -> None:
        self.biases = fit_biases(data.target)
        self.factors = self.biases.as_factors()

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.copy_with(factors=self.biases.fold_in(history.target, side).as_factors())
