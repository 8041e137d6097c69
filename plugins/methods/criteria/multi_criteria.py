"""Hwang's method (2010): predict each criterion on its own, then weigh the predictions as the user does."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Aggregator,
    Choice,
    Config,
    Context,
    Dataset,
    Floats,
    Method,
    Ratings,
    Rows,
    Side,
    TastebridgeError,
    UnsupportedError,
    choose,
)
from tastebridge.core.scoring import Extra
from tastebridge.plugins.methods.shared.criteria import CriteriaMethod, check_criteria, without_blanks


class MultiCriteriaConfig(Config):
    predictor: Choice[Method] = choose("user-cf")
    aggregator: Choice[Aggregator] = choose("ga")
    folds: int = Field(
        5, ge=2, le=100, description="For a wrapper's predictions, unless the predictor has leave_one_out"
    )
    overall_only: bool = Field(False, description="Take the overall rating as the one criterion, for a control")


class MultiCriteria(CriteriaMethod):
    """rating(user, item) = sum over criteria c of weights[user, c] * predictor_c(user, item) (Hwang, 2010).

    `weights` is users x criteria, from the aggregator. `source_criteria` has, for each source, the slope and intercept
    that put each of its criteria on the scale of its overall ratings.
    """

    name = "multi-criteria"
    config: MultiCriteriaConfig

    @property
    def uses_sources(self) -> bool:
        return self.config.predictor.build().uses_sources

    @property
    def uses_criteria(self) -> bool:
        return not self.config.overall_only

    def without(self, extra: Extra) -> Method:
        # Not the bare predictor, which has another seed and may order its lists by something other than ratings.
        predictor = self.config.predictor.build().without(extra)
        if extra == "criteria":
            return MultiCriteria(predictor=predictor, aggregator="equal", overall_only=True)
        return MultiCriteria(**dict(self.config) | {"predictor": predictor})

    def check(self, data: Dataset) -> None:
        predictor = self.config.predictor.build()
        if self.uses_criteria and not data.target.criteria:
            raise TastebridgeError("'multi-criteria' needs criteria: name their columns with --criteria or `criteria`")
        if not predictor.predicts_ratings:
            raise TastebridgeError(
                f"'{predictor.name}' only ranks with these settings, so it cannot predict a criterion"
            )
        check_criteria(data.target)
        predictor.check(data.with_target(data.target.with_values(data.target.values)))

    def fit(self, data: Dataset, context: Context) -> None:
        if self.config.overall_only:
            target = data.target
            scales = {"overall": target.scale}
            data = data.with_target(replace(target, criteria={"overall": target.rated}, criterion_scales=scales))
        self.learn_scales(data.target)
        self.source_criteria = [_rescalings(source, self.criteria) for source in data.sources]
        columns = self.columns_of(data.target)
        self.means = np.nanmean(columns, axis=0)
        self.predictors = self._fit_predictors(data, columns, context)
        if self.config.aggregator.build().learns_from_predictions:
            columns = self._held_out(data, columns, context)
        self.learn_weights(self.config.aggregator, data.target, columns, context.child("aggregator"))

    def _fit_predictors(self, data: Dataset, columns: Floats, context: Context) -> list[Method]:
        # One seed for all, so that whatever the criteria share, such as a source's factors, is the same work.
        context = context.child("predictor")
        if self._fits_at_once:
            predictor = self.config.predictor.build()
            predictor.fit_columns(data, columns, context)
            return [predictor]
        return [
            context.fit(self.config.predictor, self._one_criterion(data, name, column))
            for name, column in zip(context.track(self.criteria, "Criteria"), columns.T, strict=True)
        ]

    def _one_criterion(self, data: Dataset, name: str, column: Floats) -> Dataset:
        """The dataset for one criterion. A source's values are its criterion of that name, or else its overall ones."""
        sources = []
        for source, rescalings in zip(data.sources, self.source_criteria, strict=False):
            values = source.values
            if name in rescalings and name in source.criteria:
                slope, intercept = rescalings[name]
                rescaled = source.criteria[name] * slope + intercept
                values = np.where(np.isnan(rescaled), source.rated, rescaled)
            sources.append(source.with_values(values))
        return replace(data, target=without_blanks(data.target, column), sources=tuple(sources))

    @property
    def _fits_at_once(self) -> bool:
        """Whether one predictor serves all the criteria. Otherwise `predictors` has one for each."""
        return self.config.predictor.component.fits_columns()

    def _leave_one_out(self, context: Context) -> Floats | None:
        if self._fits_at_once:
            with suppress(UnsupportedError):
                return self.predictors[0].leave_one_out(context)
        return None

    def _held_out(self, data: Dataset, columns: Floats, context: Context) -> Floats:
        """A prediction for each training row from predictors that have not seen it."""
        if (left_out := self._leave_one_out(context)) is not None:
            return left_out
        folds = context.child("folds").rng().permutation(len(columns)) % self.config.folds
        predictions = np.empty_like(columns)
        for fold in context.track(range(min(self.config.folds, len(columns))), "Folds"):
            held = folds == fold
            others = self._fit_predictors(data.with_target(data.target.take(~held)), columns[~held], context)
            pairs = data.target.users[held], data.target.items[held]
            predictions[held] = self.copy_with(predictors=others).predict_columns(*pairs, context)
        return predictions

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        if self._fits_at_once:
            columns = self.predictors[0].predict_columns(users, items, context)
        else:
            columns = np.column_stack([predictor.predict(users, items, context) for predictor in self.predictors])
        return np.where(np.isnan(columns), self.means, columns)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        ratings: Floats = (self.predict_columns(users, items, context) * self.weights[users]).sum(axis=1)
        return ratings.astype(np.float32)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        """Where a newcomer gives no criteria, the overall rating stands for each of them."""
        given = self.columns_of(history.target)
        columns = np.where(np.isnan(given).all(axis=1, keepdims=True), history.target.rated[:, None], given)
        if self._fits_at_once:
            folded = self.copy_with(predictors=[self.predictors[0].fold_in_columns(history, columns, side, context)])
        else:
            parts = zip(self.predictors, self.criteria, columns.T, strict=True)
            folded = self.copy_with(
                predictors=[
                    part.fold_in(self._one_criterion(history, name, column), side, context)
                    for part, name, column in parts
                ]
            )
        if side == "users":
            if self.aggregator.learns_from_predictions and history.target.criteria:
                # Without leave-one-out predictions of their rows, newcomers get everyone's weights.
                left_out = folded._leave_one_out(context)
                given = np.full_like(given, np.nan) if left_out is None else left_out
            folded.fold_in_weights(history.target, given, context)
        return folded


def _rescalings(source: Ratings, wanted: list[str]) -> dict[str, tuple[float, float]]:
    """By criterion, the slope and intercept that give it the mean and deviation of the source's overall ratings."""
    rescalings = {}
    for name in wanted:
        if name in source.criteria and len(criterion := without_blanks(source, source.criteria[name])):
            slope = source.moments[1] / criterion.moments[1]
            rescalings[name] = slope, source.moments[0] - slope * criterion.moments[0]
    return rescalings
