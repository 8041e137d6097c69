"""Deals the target's ratings into folds, and tests on each in turn."""

from collections.abc import Iterator

from pydantic import Field

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, Split


class KFoldConfig(EvaluatorConfig):
    folds: int = Field(5, ge=2, le=1000)


class KFold(Evaluator):
    name = "k-fold"
    config: KFoldConfig

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        folds = context.rng().permutation(len(data.target)) % self.config.folds
        return (Split(folds != fold, folds == fold) for fold in range(self.config.folds))
