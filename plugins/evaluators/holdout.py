"""Tests on a share of the target's ratings: a random one, or the latest."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, Split, TastebridgeError


class HoldoutConfig(EvaluatorConfig):
    fraction: float = Field(0.2, gt=0, lt=1, description="The share of ratings to test on")
    by: Literal["random", "time"] = Field("random", description="`time` tests on everything after one moment")
    repeats: int = Field(3, ge=1, le=1000, description="Of a random split; there is only one split by time")


class Holdout(Evaluator):
    name = "holdout"
    config: HoldoutConfig

    def check(self, data: Dataset) -> None:
        super().check(data)
        if self.config.by == "time" and data.target.times is None:
            raise TastebridgeError("'holdout' by time needs a time column in the target")

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        times, rows = data.target.times, len(data.target)
        if self.config.by == "time" and times is not None:
            test = times > np.quantile(times, 1 - self.config.fraction, method="lower")
            yield Split(~test, test)
            return
        for repeat in range(self.config.repeats):
            test = context.child(repeat).rng().permutation(rows) < max(round(rows * self.config.fraction), 1)
            yield Split(~test, test)
