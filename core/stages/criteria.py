"""What a fitted method says of criteria, with the rules that hold for every method. It goes by row number."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, sample_by_count
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.events import Ratings
from tastebridge.core.scoring.item_criteria import ItemCriteria
from tastebridge.core.stages.method import Method

_TYPICAL_USERS = 32


@dataclass(frozen=True, eq=False)
class Criteria:
    """A negative user or item is one that the model has never seen."""

    method: Method
    trained_on: Ratings
    item_count: int
    of_items: ItemCriteria | None
    before_new_users: "Criteria | None"
    """If the method's users are newcomers, or it has met fresh events, the same for the method as it was before."""
    earlier_items: Callable[[Rows], Rows] = np.asarray
    """Gives the items that stand for these in `before_new_users`."""

    @cached_property
    def names(self) -> list[str]:
        return list(self.method.criterion_weights())

    def weights(self, users: Rows) -> Floats:
        """Users x criteria. An unknown user has the population's."""
        own = np.column_stack([column[users] for column in self.method.criterion_weights().values()])
        return np.where(users[:, None] < 0, self.population[0], own)

    @cached_property
    def population(self) -> Floats:
        """3 x criteria: the weights and their 95% intervals. If the method gives none, the users' mean and blanks."""
        if self.before_new_users:
            return self.before_new_users.population
        given, own = self.method.population_weights(), self.method.criterion_weights()
        return np.column_stack([given[name] if given else [own[name].mean(), np.nan, np.nan] for name in own])

    def ratings(self, users: Rows, items: Rows, context: Context) -> Floats:
        """Pairs x criteria, each on its own scale. An unknown user gets typical users' mean; an unknown item, NaN."""
        ratings = np.full((len(users), len(self.names)), np.nan, np.float32)
        if (known := (users >= 0) & (items >= 0)).any():
            ratings[known] = self.method.criterion_ratings(users[known], items[known], context)[0]
        if (strangers := (users < 0) & (items >= 0)).any():
            ratings[strangers] = self._typical_at(items[strangers])
        return ratings

    def _typical_at(self, items: Rows) -> Floats:
        before = self.before_new_users
        return before._typical_at(self.earlier_items(items)) if before else self._typical_ratings[items]

    @cached_property
    def _typical_ratings(self) -> Floats:
        """Items x criteria: the mean prediction for a sample of the users, each as likely as they are active."""
        items = np.arange(self.item_count, dtype=np.int32)
        sums, counts = np.zeros((2, len(items), len(self.names)), np.float32)
        for user in sample_by_count(self.trained_on.counts("users"), _TYPICAL_USERS):
            ratings = self.method.criterion_ratings(np.full_like(items, user), items, Context(threads=1))[0]
            sums, counts = sums + np.nan_to_num(ratings), counts + ~np.isnan(ratings)
        means: Floats = sums / np.where(counts > 0, counts, np.nan)
        return means

    @cached_property
    def rescalings(self) -> Floats:
        """2 x criteria: the slopes and intercepts that put the criteria on the overall's scale."""
        if (rescalings := self.method.criterion_rescalings()) is not None:
            return rescalings
        overall = self.trained_on.scale
        low, high = (self.of_items.scales if self.of_items else np.tile(overall, (len(self.names), 1))).T
        slopes = (np.ptp(overall) or 1) / np.where(high > low, high - low, 1)
        return np.array([slopes, overall[0] - slopes * low])

    @cached_property
    def scales(self) -> dict[str, tuple[float, float]]:
        """By criterion, its lowest and highest rating: on the method's scale for it, or among those of the fit."""
        slopes, intercepts = self.rescalings
        ends = (np.array(self.trained_on.scale)[:, None] - intercepts) / slopes
        ends = np.vstack([ends, self.of_items.scales.T]) if self.of_items else ends
        return {name: (float(own.min()), float(own.max())) for name, own in zip(self.names, ends.T, strict=True)}

    def require_on_scale(self, name: str, ratings: Floats, origin: str) -> None:
        low, high = self.scales[name]
        slack = (high - low) / 20  # The scale may be the overall's range, which averages do not quite fill.
        if (outside := (ratings < low - slack) | (ratings > high + slack)).any():
            problem = f"{ratings[outside][0]:g} is outside the scale of '{name}', {low:.4g} to {high:.4g}"
            raise TastebridgeError(f"{origin}: {problem}")

    def on_overall_scale(self, ratings: Floats) -> Floats:
        rescaled: Floats = ratings * self.rescalings[0] + self.rescalings[1]
        return rescaled


def criterion_counts(method: Method, target: Ratings) -> Rows | None:
    """Users x the method's criteria: how often each user has rated each."""
    rated = [~np.isnan(target.criteria.get(name, np.zeros(0))) for name in method.criterion_weights()]
    counts = [np.bincount(target.users[np.flatnonzero(rows)], minlength=target.user_count) for rows in rated]
    return np.column_stack(counts).astype(np.int32) if counts else None
