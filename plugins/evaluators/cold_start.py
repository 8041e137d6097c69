"""Hides every target rating of some shared users or items, as if they were new to the target."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Context,
    Dataset,
    Evaluator,
    EvaluatorConfig,
    OneOrMore,
    Split,
    TastebridgeError,
)


class ColdStartConfig(EvaluatorConfig):
    fractions: OneOrMore[Annotated[float, Field(gt=0, lt=1)]] = Field(
        (0.2,), min_length=1, max_length=100, description="Shares of the shared users or items to hide"
    )
    repeats: int = Field(3, ge=1, le=1000)


class ColdStart(Evaluator):
    name = "cold-start"
    config: ColdStartConfig

    def check(self, data: Dataset) -> None:
        super().check(data)
        if (count := int((data.in_source & data.in_target).sum())) < 2:
            raise TastebridgeError(f"'cold-start' needs a source that shares at least 2 {data.shared}, not {count}")

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        shared = np.flatnonzero(data.in_source & data.in_target)
        for fraction in self.config.fractions:
            count = int(np.clip(round(fraction * len(shared)), 1, len(shared) - 1))
            for repeat in range(self.config.repeats):
                hidden = np.zeros_like(data.in_target)
                hidden[context.child(repeat).rng().permutation(shared)[:count]] = True
                yield Split.cold(data, hidden, f"fraction={fraction:g}")
