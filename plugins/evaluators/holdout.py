"""Tests on a share of the target's ratings: a random one, or the latest."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, Split
from tastebridge.plugins.evaluators.cuts import moment_before, require_times, split_at_moment


class HoldoutConfig(EvaluatorConfig):
    fraction: float = Field(0.2, gt=0, lt=1, description="The share of ratings to test on")
    by: Literal["random", "time"] = Field("random", description="`time` tests on everything after one moment")
    repeats: int = Field(3, ge=1, le=1000, description="Of a random split; there is only one split by time")


class Holdout(Evaluator):
    """By time, every domain is cut at one moment. A row with a blank time may be from after it, so it is left out."""

    name = "holdout"
    config: HoldoutConfig

    @property
    def cuts_by_time(self) -> bool:
        return self.config.by == "time"

    def check(self, data: Dataset) -> None:
        super().check(data)
        if self.config.by == "time":
            self._by_time(data)

    def _by_time(self, data: Dataset) -> Split:
        target_times, *_ = require_times(data, "'holdout' by time")
        moment = moment_before(target_times, self.config.fraction)
        return split_at_moment(data, "'holdout' by time", moment, repeats=self.config.repeat_items)

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        if self.config.by == "time":
            yield self._by_time(data)
            return
        rows = len(data.target)
        for repeat in range(self.config.repeats):
            test = context.child(repeat).rng().permutation(rows) < max(round(rows * self.config.fraction), 1)
            yield Split(~test, test)
