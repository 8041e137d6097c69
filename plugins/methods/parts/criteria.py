"""A target's criteria on the overall rating's scale, and what any method with criterion weights offers."""

from abc import abstractmethod

import numpy as np

from tastebridge.core import Context, Floats, Method, Ratings, Rows, TastebridgeError

MAX_CRITERIA = 64


def check_criteria(target: Ratings) -> None:
    if len(target.criteria) > MAX_CRITERIA:
        raise TastebridgeError(f"there are {len(target.criteria)} criteria; the limit is {MAX_CRITERIA}")
    for name, column in target.criteria.items():
        if np.isnan(column).all():
            raise TastebridgeError(f"the criterion '{name}' is blank in every training row")


def without_blanks(ratings: Ratings, column: Floats) -> Ratings:
    return ratings.with_values(column).take(~np.isnan(column))


class Weighing(Method):
    """A subclass calls `learn_scales` and sets `weights` and `everyone`, as an aggregator gives them."""

    criteria: list[str] = []  # noqa: RUF012  Replaced, never changed.
    weights: Floats
    everyone: Floats

    def learn_scales(self, target: Ratings) -> None:
        """An undeclared scale whose range is nearly the overall's is the overall's: its ends were just not used."""
        self.criteria, self.scale = list(target.criteria), np.array(target.scale)
        scales = []
        for name, column in target.criteria.items():
            seen = np.array([np.nanmin(column), np.nanmax(column)])
            alike = np.abs(seen - self.scale).max() <= np.ptp(self.scale) / 3 or not np.ptp(seen)
            scales.append(target.criterion_scales.get(name, self.scale if alike else seen))
        self.scales = np.array(scales, float)

    @property
    def _stretch(self) -> Floats:
        stretch: Floats = (np.ptp(self.scale) or 1) / np.where((widths := np.ptp(self.scales, axis=1)) > 0, widths, 1)
        return stretch

    def columns_of(self, ratings: Ratings) -> Floats:
        """Rows x criteria, on the overall's scale."""
        blank = np.full(len(ratings), np.nan)
        columns = np.column_stack([ratings.criteria.get(name, blank) for name in self.criteria])
        scaled: Floats = ((columns - self.scales[:, 0]) * self._stretch + self.scale[0]).astype(np.float32)
        return scaled

    @abstractmethod
    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        """Pairs x criteria, on the overall's scale."""

    def criterion_ratings(self, users: Rows, items: Rows, context: Context) -> tuple[Floats, Floats]:
        columns = np.clip(self.predict_columns(users, items, context), *self.scale)
        return (columns - self.scale[0]) / self._stretch + self.scales[:, 0], columns * self.weights[users]

    def criterion_weights(self) -> dict[str, Floats]:
        return {name: self.weights[:, place] for place, name in enumerate(self.criteria)}

    def population_weights(self) -> dict[str, Floats]:
        return {name: self.everyone[:, place] for place, name in enumerate(self.criteria)}
