"""A target's criteria on the overall rating's scale, and what any method with criterion weights offers."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from tastebridge.core import Aggregator, Choice, Context, Floats, Method, Ratings, Rows, TastebridgeError

MAX_CRITERIA = 64
_OUTLIER_SHARE = 0.005
Scale = tuple[float, float]


def check_criteria(target: Ratings) -> None:
    if len(target.criteria) > MAX_CRITERIA:
        raise TastebridgeError(f"there are {len(target.criteria)} criteria; the limit is {MAX_CRITERIA}")
    for name, column in target.criteria.items():
        if np.isnan(column).all():
            raise TastebridgeError(f"the criterion '{name}' is blank in every training row")


def without_blanks(ratings: Ratings, column: Floats) -> Ratings:
    return ratings.with_values(column).take(~np.isnan(column))


def _range_without_outliers(values: Floats) -> Scale:
    """A few values far from the rest are typing errors, not the end of the scale."""
    outlier_share = min(max(_OUTLIER_SHARE, 1 / len(values)), 0.05)
    usual = np.quantile(values, [outlier_share, 1 - outlier_share], method="nearest")
    values = values[np.abs(values - usual.mean()) <= np.ptp(usual)]
    return float(values.min()), float(values.max())


def _scale_of(column: Floats, target: Ratings, overall: Scale) -> Scale:
    """An undeclared scale: the criterion's range, unless that is the overall's scale with an end unused or overshot."""
    present = ~np.isnan(column)
    values, (low, high) = column[present], overall
    least, most = _range_without_outliers(values)
    if least == most:
        return (low, high) if low <= least <= high else (least, most)
    if max(abs(least - low), abs(most - high)) > (high - low) / 3:
        return least, most
    mean, wanted = values.clip(least, most).mean(), target.rated[present].mean()
    rescaled = low + (mean - least) * (high - low) / (most - least)
    is_within = low <= least and most <= high
    is_nearer_unscaled = abs(mean - wanted) <= abs(rescaled - wanted)
    return (low, high) if is_within or is_nearer_unscaled else (least, most)


class CriteriaMethod(Method):
    """A method whose rating is a weighted sum of criteria.

    A subclass calls `learn_scales`, and then `learn_weights`. That sets `weights` (users x criteria), their `intervals`
    (users x criteria x 2) and `everyone` (3 x criteria: the population's weights and their 95% intervals).
    """

    per_user: ClassVar[tuple[str, ...]] = ("weights", "intervals")
    criteria: list[str] = []  # noqa: RUF012  Replaced, never changed.
    weights: Floats
    intervals: Floats | None = None
    everyone: Floats

    def learn_scales(self, target: Ratings) -> None:
        overall = target.declared_scale or _range_without_outliers(target.rated)
        self.criteria, self.scale = list(target.criteria), np.array(overall)
        scales = [
            target.criterion_scales.get(name) or _scale_of(column, target, overall)
            for name, column in target.criteria.items()
        ]
        self.scales = np.array(scales, float)

    def learn_weights(self, aggregator: Choice[Aggregator], target: Ratings, columns: Floats, context: Context) -> None:
        overall = target.with_values(target.values)
        self.aggregator = context.fit(aggregator, overall, columns)
        self.weights, self.everyone = self.aggregator.weights, self.aggregator.population()
        self.intervals = self.aggregator.intervals(overall, columns, self.weights, context)

    def fold_in_weights(self, history: Ratings, columns: Floats, context: Context) -> None:
        """Changes this copy."""
        self.weights = self.aggregator.fold_in(history, columns, context)
        if self.intervals is not None:
            self.intervals = self.aggregator.intervals(history, columns, self.weights, context)

    @property
    def _slopes(self) -> Floats:
        """By criterion, the width of the overall's scale over that of its own."""
        widths = np.ptp(self.scales, axis=1)
        slopes: Floats = (np.ptp(self.scale) or 1) / np.where(widths > 0, widths, 1)
        return slopes

    def columns_of(self, ratings: Ratings) -> Floats:
        """Rows x criteria, on the overall's scale."""
        blank = np.full(len(ratings), np.nan)
        columns = np.column_stack([ratings.criteria.get(name, blank) for name in self.criteria])
        scaled: Floats = ((columns - self.scales[:, 0]) * self._slopes + self.scale[0]).astype(np.float32)
        low, high = (self.scale + np.ptp(self.scale) * np.array([-0.5, 0.5])).astype(np.float32)
        clipped: Floats = np.clip(scaled, low, high)  # Outliers stay within half a scale of its ends.
        return clipped

    @abstractmethod
    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        """Pairs x criteria, on the overall's scale."""

    def criterion_ratings(self, users: Rows, items: Rows, context: Context) -> tuple[Floats, Floats]:
        columns = np.clip(self.predict_columns(users, items, context), *self.scale)
        return (columns - self.scale[0]) / self._slopes + self.scales[:, 0], columns * self.weights[users]

    def criterion_rescalings(self) -> Floats:
        return np.array([self._slopes, self.scale[0] - self._slopes * self.scales[:, 0]])

    def criterion_weights(self) -> dict[str, Floats]:
        return {name: self.weights[:, place] for place, name in enumerate(self.criteria)}

    def criterion_intervals(self) -> Floats | None:
        return self.intervals

    def population_weights(self) -> dict[str, Floats]:
        return {name: self.everyone[:, place] for place, name in enumerate(self.criteria)}
