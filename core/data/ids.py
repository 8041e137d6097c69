"""The text behind row numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.data.dataset import default_name
from tastebridge.core.data.diagnosis.lookalikes import Lookalikes
from tastebridge.core.data.events import Side, other
from tastebridge.core.data.reading.records import IdColumn
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.user_sample import UserSample

UNKNOWN = -1
UNLINKED = "source:"


def linked_id(name: str, links: Mapping[str, str]) -> str:
    """A source's id as the dataset spells it. One without a link is someone else, whatever it looks like."""
    return links.get(name, unlinked_id(name))


def unlinked_id(name: str) -> str:
    return f"{UNLINKED}{name}"


def domain_places(names: list[str]) -> dict[str, int]:
    """Each domain by its own plain name, and by its part in the model: `target`, `source` and so on."""
    places = {default_name(place): place for place in range(len(names))} | ({"source1": 1} if names[1:] else {})
    return places | {plain(name): place for place, name in enumerate(names)}


def domain_rows(column: IdColumn, names: list[str]) -> Rows:
    """For each row, the place in `names` of the domain that it names, or UNKNOWN."""
    places = domain_places(names)
    return np.array([places.get(plain(name), UNKNOWN) for name in column.names], np.int32)[column.codes]


@storable
@dataclass(frozen=True, eq=False)
class Ids:
    """A fit has its ids in sorted order, so that the order of a file's rows cannot change a model."""

    names: list[str]
    """A forgotten user's is blank."""
    titles: list[str] | None = None
    unknown: tuple[int, ...] = added_field(())
    """Rows of which nothing is known. They are answered as an id without a row is."""

    @classmethod
    def of(cls, names: Iterable[str], titles: Mapping[str, str] | None = None) -> "Ids":
        ordered = sorted(dict.fromkeys(names))  # Unlike a set, this keeps what order they have, which speeds the sort.
        return cls(ordered, [titles.get(name, "") for name in ordered] if titles else None)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        rows = dict(zip(self.names, range(len(self.names)), strict=True))
        for row in self.unknown:
            rows.pop(self.names[row], None)
        return rows

    @cached_property
    def listed(self) -> list[str]:
        """The names but for the blank ones."""
        return [*filter(None, self.names)] if self.unknown else self.names

    def extended(self, names: list[str]) -> "Ids":
        """With rows for further ids after the last."""
        more = Ids(self.names + names, self.titles and self.titles + [""] * len(names), self.unknown)
        added = {name: row for row, name in enumerate(names, start=len(self))}
        # A server does this several times a second, and building these again takes long for a large catalogue.
        vars(more).update(_row_of=self._row_of | added, lookalikes=self.lookalikes)
        return more

    @cached_property
    def lookalikes(self) -> Lookalikes:
        return Lookalikes(self.names)

    def __repr__(self) -> str:
        return f"<Ids: {len(self):,}>"

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self._row_of

    def rows(self, names: Iterable[str]) -> Rows:
        """The row of each id, or UNKNOWN."""
        find = self._row_of.get
        return np.array([find(name, UNKNOWN) for name in names], np.int32)

    def rows_in(self, column: IdColumn) -> Rows:
        is_numbered_alike = column.names == self.names and not self.unknown
        return column.codes if is_numbered_alike else self.rows(column.names)[column.codes]

    def title(self, row: int) -> str:
        """What to call a row in front of people."""
        return (self.titles and self.titles[row]) or self.names[row]


@storable
@dataclass(frozen=True, eq=False)
class Labels:
    """The ids of a dataset. The shared side's ids cover every domain."""

    users: Ids
    items: Ids
    sources: tuple[Ids, ...] = ()
    """For each source, the ids of its side that is not shared."""
    links: tuple[dict[str, str] | None, ...] = field(default=(), repr=False)
    """For each source that has a link file, the target's ids of its shared side."""
    fitted_items: Ids | None = added_field(None)
    """Where `items` are newcomers, those that the model was fitted on."""
    fitted_users: Ids | None = added_field(None)
    denied: tuple[Rows, ...] = added_field(())
    """For each of the first `catalogues`, the rows that a deployment denies. No reason names them."""
    sample: UserSample | None = added_field(None)
    """If the model was fitted on some of the users only, which. It has none of the others' events."""

    def __contains__(self, name: object) -> bool:
        """Whether this is an item of the target, or an id of a source's own side."""
        return any(name in ids for ids in (self.items, *self.sources))

    @property
    def catalogues(self) -> tuple[Ids, ...]:
        """Where the domains share users, each one's items as they were fitted, the target's first."""
        return (self.fitted_items or self.items, *self.sources)

    def of(self, side: Side) -> Ids:
        return self.users if side == "users" else self.items

    def with_target(self, place: int, shared: Side) -> "Labels":
        """The ids of `Dataset.each_target`'s dataset at this place. No target has links, so those stay in place."""
        own = [self.of(other(shared)), *self.sources]
        ids = {shared: self.of(shared), other(shared): own.pop(place)}
        return Labels(ids["users"], ids["items"], tuple(own), self.links, sample=self.sample)
