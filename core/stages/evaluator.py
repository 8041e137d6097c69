"""A dataset to splits; a model and a split to metrics per user."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tastebridge.core.component import Component
from tastebridge.core.config import Config, OneOrMore
from tastebridge.core.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.experiments import metrics
from tastebridge.core.experiments.measures import ERRORS, Measures, Metric
from tastebridge.core.experiments.ranks import rank_relevant
from tastebridge.core.experiments.split import Fold, Split
from tastebridge.core.predictor import Predictor
from tastebridge.core.reading import RatingsFile

MetricName = Literal["rmse", "mae", "auc", "precision", "recall", "f1", "ndcg", "hit"]


class EvaluatorConfig(Config):
    metrics: OneOrMore[MetricName] = Field((), description="What to measure; by default all that the data allows")
    k: OneOrMore[Annotated[int, Field(ge=1, le=1000)]] = Field((10,), min_length=1, description="List lengths")
    liked: float | None = Field(None, description="The lowest rating that is relevant; by default every test item is")
    candidates: Literal["all", "tested"] = Field("all", description="Rank the catalogue, or each user's test items")
    negatives: int | None = Field(None, ge=1, description="Rank each relevant item among this many sampled others")


class Evaluator(Component, ABC):
    """Define `splits`. Extend `measure` to add metrics."""

    stage = "evaluator"
    config: EvaluatorConfig

    def held_out_files(self) -> Sequence[RatingsFile]:
        """Files whose rows join the target before `splits` is called, numbered from 1 in `target.parts`."""
        return ()

    def check(self, data: Dataset) -> None:
        """Refuse, before any training, what cannot be measured on this data."""
        needing_ratings: list[str] = [name for name in ERRORS if name in self.config.metrics]
        needing_ratings += [] if self.config.liked is None else ["liked"]
        if data.target.values is None and needing_ratings:
            raise TastebridgeError(f"'{needing_ratings[0]}' needs ratings, but the target has none")

    def can_measure(self, predicts_ratings: bool) -> bool:
        return predicts_ratings or self._ranks

    @property
    def _ranks(self) -> bool:
        return not self.config.metrics or not set(self.config.metrics) <= set(ERRORS)

    @abstractmethod
    def splits(self, data: Dataset, context: Context) -> Iterable[Split]: ...

    def measure(self, predictor: Predictor, fold: Fold, context: Context) -> Measures:
        config, test = self.config, fold.test
        users = np.flatnonzero(test.counts("users"))
        found: dict[str, Metric] = {}
        totals = {}
        if test.values is not None and predictor.method.predicts_ratings:
            owners = np.repeat(np.arange(len(users)), test.counts("users")[users])
            predicted = predictor.ratings(
                fold.model_rows("users")[test.users], fold.model_rows("items")[test.items], context
            )
            found |= metrics.error_metrics(owners, predicted - test.values, len(users))
        if self._ranks:
            relevant = np.ones(len(test), bool) if config.liked is None else test.rated >= config.liked
            ranks = rank_relevant(
                predictor, fold, users, relevant, config.candidates == "tested", max(config.k), context
            )
            found["auc"] = metrics.auc(ranks)
            for k in config.k:
                if config.negatives is None:
                    found |= metrics.full_list_metrics(ranks, k)
                else:
                    found |= metrics.sampled_list_metrics(ranks, k, config.negatives)
        found = {
            name: metric for name, metric in found.items() if name.split("@")[0] in config.metrics or not config.metrics
        }
        if self._ranks:
            counts, offered = predictor.data.target.counts("items"), fold.split.candidates
            found["popularity"] = metrics.popularity_bias(ranks.lists, counts)
            totals["coverage"] = metrics.coverage(ranks.lists, len(counts) if offered is None else int(offered.sum()))
        return Measures(users, fold.history_lengths()[users], found, totals)
