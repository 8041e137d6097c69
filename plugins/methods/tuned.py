"""Stands in for a model with open settings: picks them by cross-validation in its training data, then trains it."""

import math
from pathlib import Path
from typing import Any

from pydantic import Field

from tastebridge import core
from tastebridge.core import Config, Context, Dataset, FilePath, Fold, Method, Space, TastebridgeError, Tuning
from tastebridge.plugins.evaluators.inner_folds import InnerFolds
from tastebridge.plugins.methods.wrapper import Wrapper

_RANKING = "ndcg@10"


class TunedConfig(Config):
    folder: FilePath = Field(Path(), description="Where the model's relative paths start", repr=False)
    model: Space = Field(
        description="A model in which any setting may be a grid or a search",
        examples=[{"method": "mf", "factors": {"grid": [2, 4]}}],
    )
    tuning: Tuning = Field(default_factory=Tuning.model_construct)


class Tuned(Wrapper):
    name = "tuned"
    config: TunedConfig

    @property
    def _possible(self) -> list[Method]:
        return [self.inner] if "inner" in vars(self) else [choice.build() for choice in self.config.model.samples]

    @property
    def predicts_ratings(self) -> bool:
        return all(method.predicts_ratings for method in self._possible)

    @property
    def uses_sources(self) -> bool:
        return any(method.uses_sources for method in self._possible)

    @property
    def uses_criteria(self) -> bool:
        return any(method.uses_criteria for method in self._possible)

    def _metric(self, data: Dataset) -> str:
        has_ratings = self.predicts_ratings and data.target.values is not None
        return self.config.tuning.metric or ("rmse" if has_ratings else _RANKING)

    def _evaluator(self, data: Dataset, metric: str) -> InnerFolds:
        hide = self.config.tuning.hide or ("shared" if data.sources and self.uses_sources else "rows")
        return InnerFolds.of(self.config.tuning, metric, hide == "shared")

    @property
    def _budget(self) -> int:
        return self.config.tuning.budget or self.config.model.default_budget()

    def check(self, data: Dataset) -> None:
        for method in self._possible:
            method.check(data)
        if self._budget and self.config.model.grid_size is None:
            core.import_extra("optuna", "tune")
        (evaluator := self._evaluator(data, self._metric(data))).check(data)
        if not evaluator.can_measure(self.predicts_ratings):
            raise TastebridgeError(f"a candidate only ranks, so it cannot be tuned for {self._metric(data)}")
        if evaluator.config.cold and not data.sources:
            raise TastebridgeError("tuning with `hide: shared` needs a source domain")

    def fit(self, data: Dataset, context: Context) -> None:
        space, metric = self.config.model, self._metric(data)
        folds = [Fold(data, split) for split in self._evaluator(data, metric).splits(data, context.child("folds"))]
        if not folds:
            raise TastebridgeError("there is too little data to tune on")
        rehearsal, failures = context.rehearsing(), []

        def cross_validated(values: dict[str, Any], metric: str) -> float | None:
            evaluator = self._evaluator(data, metric)
            try:
                figures = [
                    core.evaluate(space.choice(values), fold, evaluator, rehearsal.child(number)).overall()[metric]
                    for number, fold in enumerate(folds)
                ]
            except Exception as failure:  # A setting that diverges must not end the search.
                failures.append(failure)
                return None
            measured = [figure for figure in figures if math.isfinite(figure)]
            return -core.gain(metric, sum(measured) / len(measured)) if measured else None

        tried = core.explore(
            space, self._budget, lambda values: cross_validated(values, metric), context.child("search")
        )
        if not (losses := {place: loss for place, (_, loss) in enumerate(tried) if loss is not None}):
            raise failures[0] if failures else TastebridgeError(f"no fold of the training data gives {metric}")
        least = min(losses.values())
        tied = [place for place, loss in losses.items() if loss == least]
        self.metric, self.best, self.tied = metric, tied[0], len(tied)
        if (
            len(tied) > 1 and metric in core.ERRORS
        ):  # A setting that shapes only the lists leaves the errors as they are.
            self.best = min(tied, key=lambda place: cross_validated(tried[place][0], _RANKING) or 0)
        self.candidates = [{"settings": values, "figure": loss and core.gain(metric, -loss)} for values, loss in tried]
        self.inner = context.fit(space.choice(tried[self.best][0]), data)

    def summary(self) -> str:
        best: dict[str, Any] = self.candidates[self.best]
        text = (
            f"Tuning chose {core.spelt(best['settings']) or 'the settings given'}, with {self.metric} "
            f"{best['figure']:.4f} in cross-validation, among {len(self.candidates)} candidates"
        )
        if failed := sum(candidate["figure"] is None for candidate in self.candidates):
            text += f", of which {failed} failed"
        if self.tied > 1:
            text += f"; {self.tied} tied" + (f", and were ranked by {_RANKING}" if self.metric in core.ERRORS else "")
        return f"{text}. {self.inner.summary()}".rstrip()
