"""What happens later: every domain is cut at one moment, and the target's events after it are the test."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tastebridge.core import (
    Context,
    Dataset,
    Evaluator,
    EvaluatorConfig,
    Fold,
    Measures,
    Predictor,
    Split,
    TastebridgeError,
)
from tastebridge.core.scoring import is_clock
from tastebridge.plugins.evaluators.cuts import moment_before, require_times, split_at_moment


class LaterConfig(EvaluatorConfig):
    fraction: float = Field(0.1, gt=0, lt=1, description="The share of all domains' events that follows a cut")
    cuts: int = Field(1, ge=1, le=100, description="Rolling cuts, `fraction` apart; each is tested up to the next")
    users: Literal["all", "known"] = Field("all", description="`known` tests only users with an earlier event")
    items: Literal["all", "known"] = Field("all", description="`known` tests only items that the model has")

    @model_validator(mode="after")
    def _leave_something_to_learn(self) -> Self:
        if self.cuts * self.fraction >= 1:
            raise ValueError(f"{self.cuts} cuts of a fraction of {self.fraction:g} leave nothing to train on")
        return self


class Later(Evaluator):
    """Besides the figures for everyone, it gives those of warm users, users new to the target and unknown users."""

    name = "later"
    config: LaterConfig

    @property
    def cuts_by_time(self) -> bool:
        return True

    def check(self, data: Dataset) -> None:
        super().check(data)
        for name, times in zip(data.names, require_times(data, "'later'"), strict=True):
            if times.min() < times.max() and not is_clock(times):
                raise TastebridgeError(
                    f"'later' needs dates, but the times of the {name}, {times.min():.15g} to {times.max():.15g}, "
                    "are only an order: use the evaluator `next`, or `holdout` with `by: time` if all users share it"
                )

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        times = np.concatenate(require_times(data, "'later'"))
        moments = [moment_before(times, steps * self.config.fraction) for steps in range(self.config.cuts, 0, -1)]
        for moment, until in zip(moments, [*moments[1:], None], strict=True):
            split = split_at_moment(data, "'later'", moment, until, repeats=self.config.repeat_items)
            fold, test = Fold(data, split), split.test
            if self.config.users == "known":
                test = test & (fold.model_rows("users")[data.target.users] >= 0)
            if self.config.items == "known":
                test = test & (fold.model_rows("items")[data.target.items] >= 0)
            if not test.any():
                raise TastebridgeError("'later' has nothing to test: the users or items after the cut are all unknown")
            yield replace(split, test=test)

    def measure(self, predictor: Predictor, fold: Fold, context: Context) -> Measures:
        return super().measure(predictor, fold, context).with_groups(fold.user_groups())
