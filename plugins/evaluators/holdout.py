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
    """By time, every domain is cut at one moment. A row with a blank time may be from after it, so it is left out."""

    name = "holdout"
    config: HoldoutConfig

    def check(self, data: Dataset) -> None:
        super().check(data)
        if self.config.by == "time":
            self._by_time(data)

    def _by_time(self, data: Dataset) -> Split:
        times = data.target.times
        if times is None or np.isnan(times).all():
            raise TastebridgeError("'holdout' by time needs a time column in the target")
        moment = np.nanquantile(times, 1 - self.config.fraction, method="lower")
        sources = []
        for number, source in enumerate(data.sources, start=1):
            name = "the source" if len(data.sources) == 1 else f"source {number}"
            if source.times is None:
                raise TastebridgeError(
                    f"'holdout' by time needs a time column in {name} too, or models would learn from its future: "
                    "name the column in `columns`, or split at random"
                )
            sources.append(source.times <= moment)
            if not sources[-1].any():
                raise TastebridgeError(
                    f"'holdout' by time leaves nothing of {name}: it has no row as early as the target's cut, "
                    f"{moment:.15g}. Are their times in the same unit?"
                )
        return Split(times <= moment, times > moment, sources=tuple(sources))

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        if self.config.by == "time":
            yield self._by_time(data)
            return
        rows = len(data.target)
        for repeat in range(self.config.repeats):
            test = context.child(repeat).rng().permutation(rows) < max(round(rows * self.config.fraction), 1)
            yield Split(~test, test)
