"""Built-in metrics."""

from tastebridge.core import MetricFormula, hookimpl
from tastebridge.plugins.metrics.beyond_accuracy import Coverage, ListDiversity, ListPopularity, Novelty
from tastebridge.plugins.metrics.errors import Mae, Rmse
from tastebridge.plugins.metrics.ranking import F1, Auc, Hit, Ndcg, Precision, Recall


@hookimpl
def tastebridge_metrics() -> list[type[MetricFormula]]:
    return [Rmse, Mae, Auc, Precision, Recall, F1, Ndcg, Hit, ListPopularity, Coverage, ListDiversity, Novelty]
