"""The target items with the most recent events, for everyone: the ranking baseline to beat where there are dates."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, Factors, Floats, Ratings
from tastebridge.core.scoring import decayed_counts, latest_time, trend_of, without_bursts
from tastebridge.plugins.methods.baselines.popular import Popular


class TrendingConfig(Config):
    half_life: float | None = Field(
        None, gt=0, description="In days; by default the one that best foretells the last tenth of the training events"
    )


class Trending(Popular):
    """An item scores the sum of 2^(-age / half_life) over the goal's events. Without dates this is `popular`.

    Of one user's events on one item, only the last three count.
    """

    name = "trending"
    config: TrendingConfig

    def fit(self, data: Dataset, context: Context) -> None:
        counts, self.half_life = trend_of(data.target, self.config.half_life)
        self.factors = Factors.of_biases(np.zeros(data.target.user_count), counts)
        times = without_bursts(data.target.events.goals).times
        self.now = None if times is None or self.half_life is None else latest_time([times])

    def _new_item_scores(self, history: Ratings) -> Floats:
        if self.now is None or self.half_life is None or history.times is None:
            return super()._new_item_scores(history)
        return decayed_counts(without_bursts(history.events.goals), self.now, self.half_life)

    def summary(self) -> str:
        if self.half_life is None:
            return "The data has no dates, or no trend, so every event counts the same."
        return f"Events are weighted with a {self.half_life:g}-day half-life."
