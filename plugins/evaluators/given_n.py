"""The multi-criteria paper's protocol: users are dealt into folds, and a test user keeps only a few ratings."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, OneOrMore, Rows, Split, TastebridgeError


class GivenNConfig(EvaluatorConfig):
    given: OneOrMore[Annotated[int, Field(ge=0)]] = Field(
        (10,), min_length=1, max_length=100, description="How many target ratings a test user keeps"
    )
    folds: int = Field(5, ge=2, le=1000)


class GivenN(Evaluator):
    """With several values of `given`, all are tested on the same rows: those that the largest leaves."""

    name = "given-n"
    config: GivenNConfig

    def _testable(self, data: Dataset) -> Rows:
        return np.flatnonzero(data.target.counts("users") > max(self.config.given))

    def check(self, data: Dataset) -> None:
        super().check(data)
        if (count := len(self._testable(data))) < self.config.folds:
            raise TastebridgeError(
                f"'given-n' needs {self.config.folds} users with over {max(self.config.given)} ratings, not {count}"
            )

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        target, generator, testable = data.target, context.rng(), self._testable(data)
        users, folds = target.users, np.full(target.user_count, -1)
        folds[testable] = generator.permutation(len(testable)) % self.config.folds
        places = np.empty(len(target), int)
        places[np.lexsort((generator.random(len(target)), users))] = np.arange(len(target)) - target.starts[users]
        for given in self.config.given:
            for fold in range(self.config.folds):
                tested = folds[users] == fold
                yield Split(~tested | (places < given), tested & (places >= max(self.config.given)), f"given={given}")
