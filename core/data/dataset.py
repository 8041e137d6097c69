"""A target domain with its source domains, by row number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.data.attributes import Attributes
from tastebridge.core.data.clock import DAY, Timeline, timelines_of
from tastebridge.core.data.events import Ratings, Side

Extra = Literal["source", "criteria"]
"""What a method may learn from besides the target's overall ratings."""
EXTRAS: tuple[Extra, ...] = ("source", "criteria")


def default_name(place: int) -> str:
    return ("target", "source")[place] if place < 2 else f"source{place}"


@storable
@dataclass(frozen=True, eq=False)
class Dataset:
    """The shared side has one numbering in every domain; the other side is numbered per domain."""

    target: Ratings
    sources: tuple[Ratings, ...] = ()
    shared: Side = "users"
    validation: Ratings | None = added_field(None)
    """Further pairs of the target, from a published split, that may choose settings and are never learnt."""

    @cached_property
    def in_target(self) -> Mask:
        """Which of the shared users or items have target events."""
        return self.target.events.counts(self.shared) > 0

    @cached_property
    def in_source(self) -> Mask:
        """Which of the shared users or items have events in some source."""
        known = np.zeros_like(self.in_target)
        for source in self.sources:
            known |= source.events.counts(self.shared) > 0
        return known

    @property
    def domains(self) -> tuple[Ratings, ...]:
        return (self.target, *self.sources)

    @property
    def names(self) -> list[str]:
        """Of the domains, the target's first. One that was given none is `target`, `source`, `source2` and so on."""
        return [domain.name or default_name(place) for place, domain in enumerate(self.domains)]

    @cached_property
    def timelines(self) -> list[Timeline | None]:
        """Of the domains; None for one without times."""
        return timelines_of([domain.events.times for domain in self.domains])

    def with_target(self, target: Ratings) -> "Dataset":
        return replace(self, target=target)

    def with_more_items(self, count: int) -> "Dataset":
        """With room for `count` items in the target."""
        if count == self.target.item_count:
            return self
        sources = self.sources if self.shared == "users" else tuple(s.with_more_items(count) for s in self.sources)
        return Dataset(self.target.with_more_items(count), sources, self.shared)._with_timelines(self.timelines)

    def later(self, days: float) -> "Dataset":
        """The same events, seen so many days later."""
        lines = [
            replace(line, now=line.now + days * DAY) if line and line.is_clock else line for line in self.timelines
        ]
        return replace(self)._with_timelines(lines) if days else self

    def _with_timelines(self, timelines: list[Timeline | None]) -> "Dataset":
        vars(self)["timelines"] = timelines
        return self

    def each_target(self, count: int) -> list["Dataset"]:
        """For each of the first `count` domains, a dataset with it as the target and the rest, in order, as sources."""
        if count == 1:
            return [self]
        # A goal says what a target's lists predict. As a source, all of a domain's events count.
        sources = [replace(domain.events, goal=()).ratings if domain.goal else domain for domain in self.domains]
        return [
            Dataset(self.domains[place], (*sources[:place], *sources[place + 1 :]), self.shared)
            for place in range(count)
        ]

    def with_target_rows(self, keep: Mask) -> "Dataset":
        """Hide the target's other pairs. Whoever is left with only a source is cold, so their other events go too."""
        target = self.target.take(keep)
        if target.log is not None:
            cold = self.in_source & (self.target.counts(self.shared) > 0) & (target.counts(self.shared) == 0)
            target = replace(target, log=target.log.take(~cold[target.log.rows_of(self.shared)]))
        return self.with_target(target)

    def attributes(self, side: Side) -> Attributes | None:
        """The target's table. Failing that, for the shared side, the first that a source has."""
        domains = self.domains if side == self.shared else self.domains[:1]
        return next(filter(None, (domain.attributes(side) for domain in domains)), None)

    def known(self, side: Side) -> Mask:
        """Which of the target's users or items have an event or attributes, in any domain."""
        known = np.zeros(len(self.target.counts(side)), bool)
        for domain in self.domains if side == self.shared else self.domains[:1]:
            known |= domain.events.counts(side) > 0
            if attributes := domain.attributes(side):
                known |= attributes.listed
        return known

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
