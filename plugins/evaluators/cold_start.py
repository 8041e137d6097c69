"""Hides every target rating of some users or items, who are then known by a source or by their attributes."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Context,
    Dataset,
    Evaluator,
    EvaluatorConfig,
    OneOrMore,
    Rows,
    Side,
    Split,
    TastebridgeError,
)
from tastebridge.core.scoring import has_order, is_clock


class ColdStartConfig(EvaluatorConfig):
    fractions: OneOrMore[Annotated[float, Field(gt=0, lt=1)]] = Field(
        (0.2,), min_length=1, max_length=100, description="Shares of the users or items to hide"
    )
    repeats: int = Field(3, ge=1, le=1000)
    new: Literal["users", "items"] | None = Field(
        None, description="Hide those that have attributes; by default those that a source shares, if there is one"
    )


class ColdStart(Evaluator):
    name = "cold-start"
    config: ColdStartConfig

    def check(self, data: Dataset) -> None:
        super().check(data)
        if side := self._described_side(data):
            if (count := len(_described(data, side))) < 2:
                raise TastebridgeError(
                    f"'cold-start' needs at least 2 {side} that have attributes and are in no source, not {count}"
                )
        elif (count := int((data.in_source & data.in_target).sum())) < 2:
            problem = f"'cold-start' needs a source that shares at least 2 {data.shared}, not {count}"
            if not data.sources:  # It is the default, so the user may not have chosen it.
                times = data.target.events.times
                fitting = "later" if is_clock(times) else "next" if has_order(times) else "holdout"
                problem += f". For this data, give the experiment `evaluator: {fitting}`"
            raise TastebridgeError(problem)

    def _described_side(self, data: Dataset) -> Side | None:
        sides: list[Side] = [] if data.sources else ["items", "users"]
        return self.config.new or next((side for side in sides if data.attributes(side)), None)

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        side = self._described_side(data)
        eligible = _described(data, side) if side else np.flatnonzero(data.in_source & data.in_target)
        for fraction in self.config.fractions:
            count = int(np.clip(round(fraction * len(eligible)), 1, len(eligible) - 1))
            for repeat in range(self.config.repeats):
                hidden = np.zeros(len(data.target.counts(side or data.shared)), bool)
                hidden[context.child(repeat).rng().permutation(eligible)[:count]] = True
                yield Split.cold(data, hidden, f"fraction={fraction:g}", side)


def _described(data: Dataset, side: Side) -> Rows:
    """Those with target ratings of whom nothing but attributes would be left."""
    table, rated = data.attributes(side), data.target.counts(side) > 0
    in_source = data.in_source if side == data.shared else np.zeros_like(rated)
    return np.flatnonzero(rated & ~in_source & (table.listed if table else False))
