"""How far predicted ratings are from the true ones. Each test row counts once."""

import numpy as np

from tastebridge.core import Metric, MetricFormula, Predictions


class Rmse(MetricFormula):
    """The root mean squared error: sqrt(mean((predicted - actual)^2))."""

    name = "rmse"
    judges = "ratings"
    higher_is_better = False

    def measure(self, predictions: Predictions) -> Metric:
        squares = np.square(predictions.predicted - predictions.actual, dtype=np.float64)
        return predictions.mean_over_rows(squares, root=True)


class Mae(MetricFormula):
    """The mean absolute error: mean(|predicted - actual|)."""

    name = "mae"
    judges = "ratings"
    higher_is_better = False

    def measure(self, predictions: Predictions) -> Metric:
        return predictions.mean_over_rows(np.abs(predictions.predicted - predictions.actual))
