"""Stands in for a model with open settings: picks them by cross-validation in its training data, then trains it."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from tastebridge import core
from tastebridge.core import Config, Context, Dataset, Evaluator, FilePath, Fold, Method, TastebridgeError
from tastebridge.core.workflows.tuning import (
    Space,
    Tuning,
    Wrapper,
    evaluate,
    explore,
    hidden_by_time,
    import_extra,
    spelt,
    with_temporary_cache,
)
from tastebridge.plugins.methods.wrappers.inner_folds import inner_evaluator, validation_fold


class TunedConfig(Config):
    folder: FilePath = Field(Path(), description="Where the model's relative paths start", repr=False)
    model: Space = Field(
        description="A model in which any setting may be a grid or a search",
        examples=[{"method": "mf", "factors": {"grid": [2, 4]}}],
    )
    tuning: Tuning = Field(default_factory=Tuning.model_construct)


class Tuned(Wrapper):
    """Trains the candidate with the best mean metric over the folds. The test rows of an experiment play no part."""

    name = "tuned"
    config: TunedConfig
    tie_breaker = ""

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

    def _rates(self, data: Dataset) -> bool:
        return self.predicts_ratings and data.target.values is not None

    def _evaluator(self, data: Dataset, tuning: Tuning) -> Evaluator:
        """Without `hide`, the one that splits at random."""
        hide = tuning.hide or ("shared" if data.sources and self.uses_sources else "rows")
        return inner_evaluator(tuning, self._rates(data), hide)

    def _folds(self, data: Dataset, context: Context) -> list[Fold]:
        """By default they imitate a forecast, if the data's times allow one."""

        def folds_of(tuning: Tuning) -> list[Fold]:
            return [Fold(data, split) for split in self._evaluator(data, tuning).splits(data, context)]

        tuning = self.config.tuning
        if tuning.hide == "validation":
            return [validation_fold(data)]
        data = replace(data, validation=None)
        if tuning.hide is None and (hide := hidden_by_time(data)):
            try:
                return folds_of(tuning.model_copy(update={"hide": hide}))
            except TastebridgeError as error:
                logging.getLogger("tastebridge").warning(
                    f"Tuning cannot split by time, so it splits at random: {error}"
                )
        return folds_of(tuning)

    @property
    def _budget(self) -> int:
        return self.config.tuning.budget or self.config.model.default_budget()

    def check(self, data: Dataset) -> None:
        for method in self._possible:
            method.check(data)
        if self._budget and self.config.model.grid_size is None:
            import_extra("optuna", "tune")
        (evaluator := self._evaluator(data, self.config.tuning)).check(data)
        if not evaluator.can_measure(self.predicts_ratings):
            metric = self.config.tuning.metric_for(self._rates(data))
            raise TastebridgeError(f"a candidate only ranks, so it cannot be tuned for {metric.label}")
        if self.config.tuning.hide == "shared" and not data.sources:
            raise TastebridgeError("tuning with `hide: shared` needs a source domain")

    def fit(self, data: Dataset, context: Context) -> None:
        space, tuning = self.config.model, self.config.tuning
        folds = self._folds(data, context.child("folds"))
        if not folds:
            raise TastebridgeError("there is too little data to tune on")
        inner_context, failures = with_temporary_cache(context), []

        def loss_of(values: dict[str, Any], tuning: Tuning) -> float | None:
            """The mean of the tuning's metric over the folds, signed so that less is better."""
            evaluator, metric = self._evaluator(data, tuning), tuning.metric_for(self._rates(data))
            try:
                measures = [
                    evaluate(space.choice(values), fold, evaluator, inner_context.child(number))
                    for number, fold in enumerate(folds)
                ]
            except Exception as failure:  # A setting that diverges must not end the search.
                failures.append(failure)
                return None
            figures = [figure for each in measures if math.isfinite(figure := each.overall()[metric.label])]
            return _signed(sum(figures) / len(figures), metric.build()) if figures else None

        metric = tuning.metric_for(self._rates(data))
        tried = explore(space, self._budget, lambda values: loss_of(values, tuning), context.child("search"))
        if not (losses := {place: loss for place, (_, loss) in enumerate(tried) if loss is not None}):
            raise failures[0] if failures else TastebridgeError(f"no fold of the training data gives {metric.label}")
        least = min(losses.values())
        tied = [place for place, loss in losses.items() if loss == least]
        self.metric, self.best, self.tied = metric.label, tied[0], len(tied)
        # A setting that shapes only the lists leaves the rating errors as they are.
        if len(tied) > 1 and metric.judges_ratings:
            list_metric = Tuning.model_construct().metric_for(predicts_ratings=False)
            by_lists = tuning.model_copy(update={"metric": list_metric})
            self.best = min(tied, key=lambda place: loss_of(tried[place][0], by_lists) or 0)
            self.tie_breaker = list_metric.label
        self.candidates = [{"settings": each, "figure": loss and _signed(loss, metric.build())} for each, loss in tried]
        self.inner = context.fit(space.choice(tried[self.best][0]), replace(data, validation=None))

    def summary(self) -> str:
        best: dict[str, Any] = self.candidates[self.best]
        where = "on the validation rows" if self.config.tuning.hide == "validation" else "in cross-validation"
        text = (
            f"Tuning chose {spelt(best['settings']) or 'the settings given'}, with {self.metric} "
            f"{best['figure']:.4f} {where}"
        )
        if len(self.candidates) > 1:
            text += f", among {len(self.candidates)} candidates"
        if failed := sum(candidate["figure"] is None for candidate in self.candidates):
            text += f", of which {failed} failed"
        if self.tied > 1:
            text += f"; {self.tied} tied" + (f", and were ranked by {self.tie_breaker}" if self.tie_breaker else "")
        return f"{text}. {self.inner.summary()}".rstrip()


def _signed(value: float, formula: core.MetricFormula) -> float:
    """A figure as a loss, or a loss as a figure."""
    return -value if formula.higher_is_better else value
