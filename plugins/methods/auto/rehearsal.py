"""A split inside the training data that imitates the real task, with cold and warm users or items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core import Context, Dataset, Mask, Ratings

FEWEST_SHARED = 25
"""With a smaller overlap, whether the source helps cannot be told from chance."""
SIGNIFICANT = 2.3
"""The standard errors by which a source must help; noise gets that far about once in a hundred."""
_RATINGS_AT_FULL_EFFORT = 2_000_000
_COLD_SHARE, _MOST_COLD = 0.2, 1500
_WARM_SHARE, _MOST_WARM_ROWS = 0.12, 60_000


@dataclass(frozen=True)
class Rehearsal:
    training: Dataset
    """Numbered as the whole dataset is."""
    test: Ratings
    hidden: Mask
    """The shared users or items that lost all their target ratings."""

    @classmethod
    def of(cls, data: Dataset, context: Context) -> "Rehearsal":
        target, generator = data.target, context.rng()
        shared, hidden = np.flatnonzero(data.in_source & data.in_target), np.zeros_like(data.in_target)
        if len(shared) >= FEWEST_SHARED:
            hidden[generator.permutation(shared)[: min(round(_COLD_SHARE * len(shared)), _MOST_COLD)]] = True
        held = generator.random(len(target), np.float32) < min(_WARM_SHARE, _MOST_WARM_ROWS / len(target))
        held |= hidden[target.rows_of(data.shared)]
        held &= not held.all()
        training = data.with_target_rows(~held)
        answerable = training.known("users")[target.users] & training.known("items")[target.items]
        return cls(training, target.with_values(target.values).take(held & answerable), hidden)

    @property
    def effort(self) -> float:
        """The share of the usual work to do. Plenty of data settles a rehearsal's few questions with less."""
        return min(_RATINGS_AT_FULL_EFFORT / sum(map(len, self.training.domains)), 1)

    @cached_property
    def cold_rows(self) -> Mask:
        return self.hidden[self.test.rows_of(self.training.shared)]
