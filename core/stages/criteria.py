"""What a fitted method says of criteria, with the rules that hold for every method. It goes by row number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, sample_by_count
from tastebridge.core.base.context import Context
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
    """If the method's users are newcomers, the same for those that it was fitted on."""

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
            ratings[strangers] = (self.before_new_users or self)._typical_ratings[items[strangers]]
        return ratings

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

    def on_overall_scale(self, ratings: Floats) -> Floats:
        rescaled: Floats = ratings * self.rescalings[0] + self.rescalings[1]
        return rescaled


def criterion_counts(method: Method, target: Ratings) -> Rows | None:
    """Users x the method's criteria: how often each user has rated each."""
    rated = [~np.isnan(target.criteria.get(name, np.zeros(0))) for name in method.criterion_weights()]
    counts = [np.bincount(target.users[np.flatnonzero(rows)], minlength=target.user_count) for rows in rated]
    return np.column_stack(counts).astype(np.int32) if counts else None
