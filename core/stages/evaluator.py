"""A dataset to splits; a model and a split to metrics per user."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from tastebridge.core.base import defaults
from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import Config, OneOrMore, invalid
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.stages.evaluation import fallback_share
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import GROUP_MARK, GROUP_SIZE, Meaning, Measures, Metric
from tastebridge.core.stages.evaluation.metric_choice import MAX_LIST_LENGTH, MetricChoice, usual_metric
from tastebridge.core.stages.evaluation.negatives import NegativesFile
from tastebridge.core.stages.evaluation.predictions import Predictions
from tastebridge.core.stages.evaluation.ranks import rank_relevant
from tastebridge.core.stages.evaluation.split import Split
from tastebridge.core.stages.metric import meaning_of
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.reranker import Reranker, rerankers_of


class EvaluatorConfig(Config):
    metrics: OneOrMore[MetricChoice] = Field((), description="By default all the built-in ones that the data allows")
    k: OneOrMore[Annotated[int, Field(ge=1, le=MAX_LIST_LENGTH)]] = Field(
        (defaults.LIST_LENGTH,), min_length=1, description="List lengths"
    )
    liked: float | None = Field(None, description="The lowest rating that is relevant; by default every test item is")
    candidates: Literal["all", "tested"] = Field("all", description="Rank the catalogue, or each user's test items")
    negatives: int | None = Field(None, ge=1, description="Rank each relevant item among this many sampled others")
    negatives_from: NegativesFile | None = Field(None, description="A published list of each user's negatives")
    repeat_items: bool = Field(False, description="Keep the items that a user has had in their list")
    rerank: OneOrMore[Choice[Reranker]] = Field((), description="Re-rankers that make each list, in order")

    @field_validator("metrics")
    @classmethod
    def _check_metrics(cls, metrics: tuple[MetricChoice, ...]) -> tuple[MetricChoice, ...]:
        first: dict[str, MetricChoice] = {}
        for metric in metrics:
            if metric.k is not None:
                raise invalid(f"name '{metric.component.name}' alone, and give the list's length as `k: {metric.k}`")
            if first.setdefault(metric.label, metric).config != metric.config:
                raise invalid(f"'{metric.label}' is named twice, with different settings")
        return metrics

    @model_validator(mode="after")
    def _check_candidates(self) -> Self:
        if self.negatives_from and self.candidates == "tested":
            raise invalid("it names the candidates, and so does `candidates: tested`: give one", key="negatives_from")
        return self


class Evaluator(Component, ABC):
    """Define `splits`. Extend `measure` to add metrics."""

    stage = "evaluator"
    _hook = "tastebridge_evaluators"
    config: EvaluatorConfig

    def held_out_files(self) -> Sequence[RatingsFile]:
        """Files whose rows join the target before `splits` is called, numbered from 1 in `target.parts`."""
        return ()

    @property
    def cuts_by_time(self) -> bool:
        """Whether its splits come from `Split.at`. A dataset's `min_ratings` then counts only rows up to the cut."""
        return False

    def check(self, data: Dataset) -> None:
        """Refuse, before any training, what cannot be measured on this data."""
        for reranker in rerankers_of(self.config.rerank):
            reranker.check(data)
        needing_ratings = [metric.label for metric in self.config.metrics if metric.judges_ratings]
        needing_ratings += [] if self.config.liked is None else ["liked"]
        if data.target.values is None and needing_ratings:
            raise TastebridgeError(f"'{needing_ratings[0]}' needs ratings, but the target has none")

    def can_measure(self, predicts_ratings: bool) -> bool:
        return predicts_ratings or self._ranks

    @property
    def _ranks(self) -> bool:
        return not self.config.metrics or not all(metric.judges_ratings for metric in self.config.metrics)

    @abstractmethod
    def splits(self, data: Dataset, context: Context) -> Iterable[Split]: ...

    def predictions(self, predictor: Predictor, fold: Fold, context: Context) -> dict[int, Predictions]:
        """What the metrics are given, for each list length."""
        config, test, predictor = self.config, fold.test, fold.asked(predictor, context)
        users, ranks = np.flatnonzero(test.counts("users")), None
        if self._ranks:
            ranks = rank_relevant(
                predictor,
                fold,
                users,
                self.relevant(test),
                config.candidates == "tested",
                max(config.k),
                context,
                repeats=config.repeat_items,
                rerankers=rerankers_of(config.rerank),
            )
        return {k: Predictions(predictor, fold, context, users, k, config.negatives, ranks) for k in config.k}

    def relevant(self, test: Ratings) -> Mask:
        """Which test rows a list should hold."""
        return np.ones(len(test), bool) if self.config.liked is None else test.rated >= self.config.liked

    def measure(self, predictor: Predictor, fold: Fold, context: Context) -> Measures:
        config, predictions = self.config, self.predictions(predictor, fold, context)
        longest = predictions[max(config.k)]
        predictor, users = longest.predictor, longest.users
        rates = fold.test.values is not None and predictor.method.predicts_ratings
        per_user, totals = {}, {}
        for metric in measured_by(config):
            if rates if metric.judges_ratings else self._ranks:
                formula = metric.build()
                found = formula.measure(predictions[metric.k or max(config.k)])
                if isinstance(found, Metric):
                    per_user[metric.label] = replace(found, higher_is_better=formula.higher_is_better)
                else:
                    totals[metric.label] = float(found)
        of_ratings = rates and any(metric.judges_ratings for metric in measured_by(config))
        totals |= fallback_share.fallback_shares(predictor, fold, of_ratings=of_ratings)
        return Measures(users, fold.history_lengths()[users], per_user, totals)


def measured_by(config: EvaluatorConfig) -> list[MetricChoice]:
    """Each metric at each list length, in the order of tables."""
    usual = [*map(MetricChoice.built_in, defaults.METRICS)]
    # The usual ones keep their order however they were named, and others follow.
    places = {metric.label: place for place, metric in enumerate(usual)}
    named = sorted(config.metrics or usual, key=lambda metric: places.get(metric.label, len(places)))
    metrics = [metric.at(k) for k in config.k for metric in named]
    metrics += map(MetricChoice.built_in, defaults.LIST_DESCRIPTIONS)
    return list({metric.label: metric for metric in metrics}.values())


def meanings_of(measures: Measures, config: EvaluatorConfig) -> dict[str, Meaning]:
    """How to read each of the figures, including those that an evaluator's own `measure` added."""
    meanings = dict.fromkeys(measures.totals, Meaning())
    meanings |= {name: Meaning(metric.higher_is_better) for name, metric in measures.per_user.items()}
    meanings |= {each.label: meaning_of(each.build()) for each in measured_by(config) if each.label in meanings}
    described = fallback_share.MEANINGS | {GROUP_SIZE: Meaning(None, description="The number of test users.")}
    for name in meanings:
        meanings[name] = described.get(name.partition(GROUP_MARK)[0], meanings[name])
    return meanings


def main_metric(config: EvaluatorConfig, predicts_ratings: bool) -> MetricChoice:
    """What to tune or gate by: the first of the evaluator's that the model has, if it has any."""
    judging = [metric for metric in config.metrics if metric.build().higher_is_better is not None]
    metrics = judging or [usual_metric(predicts_ratings)]
    return next((each for each in metrics if predicts_ratings or not each.judges_ratings), metrics[0]).at(config.k[0])
