"""A target domain with its source domains, by row number."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core.arrays import Mask
from tastebridge.core.data.ratings import Ratings, Side
from tastebridge.core.packing import storable


@storable
@dataclass(frozen=True, eq=False)
class Dataset:
    """The shared side has one numbering in every domain; the other side is numbered per domain."""

    target: Ratings
    sources: tuple[Ratings, ...] = ()
    shared: Side = "users"

    @cached_property
    def in_target(self) -> Mask:
        """Which of the shared users or items have target ratings."""
        return self.target.counts(self.shared) > 0

    @cached_property
    def in_source(self) -> Mask:
        """Which of the shared users or items have ratings in some source."""
        known = np.zeros_like(self.in_target)
        for source in self.sources:
            known |= source.counts(self.shared) > 0
        return known

    @property
    def domains(self) -> tuple[Ratings, ...]:
        return (self.target, *self.sources)

    def with_target(self, target: Ratings) -> "Dataset":
        return replace(self, target=target)

    def known(self, side: Side) -> Mask:
        """Which of the target's users or items have any rating, in any domain."""
        return self.in_target | self.in_source if side == self.shared else self.target.counts(side) > 0

    def compacted(self) -> "Dataset":
        """Drop the users and items that are not `known`, so that no trace of held-out rows remains."""
        users, items = self.known("users"), self.known("items")
        sources = tuple(
            source.without_unused(users, np.ones(source.item_count, bool))
            if self.shared == "users"
            else source.without_unused(np.ones(source.user_count, bool), items)
            for source in self.sources
        )
        return Dataset(self.target.without_unused(users, items), sources, self.shared)
