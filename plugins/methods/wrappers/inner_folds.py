"""The cross-validation that tuning does inside a model's training data."""

from collections.abc import Iterator

import numpy as np

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, Split
from tastebridge.core.workflows.tuning import Tuning


class InnerFoldsConfig(EvaluatorConfig):
    folds: int
    cold: bool


class InnerFolds(Evaluator):
    """k-fold cross-validation over the shared users or items if `cold`, and otherwise over the target's rows."""

    name = "tuning"
    config: InnerFoldsConfig

    @classmethod
    def of(cls, tuning: Tuning, predicts_ratings: bool, cold: bool) -> "InnerFolds":
        metric = tuning.metric_for(predicts_ratings)
        scoring = tuning.model_dump(include={"folds", "liked", "candidates", "negatives"})
        return cls(metrics=metric.at(None), cold=cold, **scoring, **{"k": metric.k} if metric.k else {})

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        """Each shared user or item, or else each row, is hidden in exactly one fold."""
        eligible = data.in_source & data.in_target if self.config.cold else np.ones(len(data.target), bool)
        for part in np.array_split(context.rng().permutation(np.flatnonzero(eligible)), self.config.folds):
            hidden = np.zeros_like(eligible)
            hidden[part] = True
            split = Split.cold(data, hidden) if self.config.cold else Split(~hidden, hidden)
            if split.train.any() and split.test.any():
                yield split
