"""The target items with the most recent events, for everyone: the ranking baseline to beat where there are dates."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, FactorMethod, Factors
from tastebridge.core.scoring import trend_of


class TrendingConfig(Config):
    half_life: float | None = Field(
        None, gt=0, description="In days; by default the one that best foretells the last tenth of the training events"
    )


class Trending(FactorMethod):
    """An item scores the sum of 2^(-age / half_life) over the goal's events. Without dates this is `popular`."""

    name = "trending"
    config: TrendingConfig

    @property
    def predicts_ratings(self) -> bool:
        return False

    def fit(self, data: Dataset, context: Context) -> None:
        counts, self.half_life = trend_of(data.target, self.config.half_life)
        self.factors = Factors.of_biases(np.zeros(data.target.user_count), counts)

    def summary(self) -> str:
        if self.half_life is None:
            return "The data has no dates, or no trend, so every event counts the same."
        return f"An event counts half as much after {self.half_life:g} days."
