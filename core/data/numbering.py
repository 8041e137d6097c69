"""From domains whose ids are text to a dataset of row numbers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.attribute_loading import load_attributes, require_overlap
from tastebridge.core.data.attributes import Attributes
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings, Side, other
from tastebridge.core.data.ids import Ids, Labels, linked_id
from tastebridge.core.data.overlap import ids_of
from tastebridge.core.data.reading import RatingsFile, TableFile, read_links, read_titles
from tastebridge.core.data.reading.records import IdColumn, RatingRecords
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.values import rated_count

log = logging.getLogger("tastebridge")
LARGEST_RATING = 1e12


@dataclass(frozen=True)
class DomainFiles:
    """What the files of one domain hold, with ids still as text and links applied."""

    name: str
    records: RatingRecords
    titles: dict[str, str]
    attributes: dict[Side, tuple[list[str], Attributes]]
    """With the id of each of the table's rows."""
    links: dict[str, str] | None = None
    parts: Rows | None = None
    goal: tuple[str, ...] = ()

    @classmethod
    def read(cls, files: Sequence[RatingsFile], records: RatingRecords, origin: str) -> "DomainFiles":
        """`origin` is what messages call a domain that comes from no file."""
        records = records if files[0].path else replace(records, origin=origin)
        attributes: dict[Side, tuple[list[str], Attributes]] = {}
        if files[0].user_attributes:
            attributes["users"] = load_attributes(files[0].user_attributes, "user")
            require_overlap(files[0].user_attributes, "user", attributes["users"][0], records.users.names)
        if files[0].item_attributes:
            attributes["items"] = load_attributes(files[0].item_attributes, "item")
            require_overlap(files[0].item_attributes, "item", attributes["items"][0], records.items.names)
        return cls(files[0].name or "", records, _titles(files, records), attributes)

    def names(self, side: Side) -> list[str]:
        """The ids that have events or attributes."""
        return ids_of(self.records, side).names + (self.attributes[side][0] if side in self.attributes else [])

    def linked(self, file: TableFile, target: "DomainFiles", shared: Side) -> "DomainFiles":
        """This source with the target's ids for its shared side."""
        links = read_links(file, set(self.names(shared)), set(target.names(shared)))
        column = ids_of(self.records, shared)
        renamed = [linked_id(name, links) for name in column.names]
        ids = Ids.of(renamed)
        columns: dict[str, Any] = {shared: IdColumn(ids.rows(renamed)[column.codes], ids.names)}
        titles, attributes = self.titles, dict(self.attributes)
        if shared == "items":
            titles = {linked_id(name, links): title for name, title in titles.items()}
        if shared in attributes:
            attributes[shared] = [linked_id(name, links) for name in attributes[shared][0]], attributes[shared][1]
        return DomainFiles(self.name, replace(self.records, **columns), titles, attributes, links)

    def ratings(self, ids: dict[Side, Ids]) -> Ratings:
        tables = {
            f"{side[:-1]}_attributes": table.at_rows(ids[side].rows(names), len(ids[side]))
            for side, (names, table) in self.attributes.items()
        }
        events = _events(
            self.records, ids["users"], ids["items"], name=self.name, parts=self.parts, goal=self.goal, **tables
        )
        ratings = events.ratings
        repeats = 0 if events.values is None or events.types is not None else rated_count(events.values) - len(ratings)
        if repeats > 0:
            rows = f"{counted(repeats, 'rows')} {agreeing(repeats, 'repeats', 'repeat')}"
            log.info(f"{self.records.origin}: {rows} a user and item; the latest rating counts.")
        return ratings


def goal_types(records: RatingRecords, goal: Sequence[str]) -> tuple[str, ...]:
    """The event types that a goal names, in any case, as the records spell them."""
    if not goal:
        return ()
    if records.types is None:
        raise TastebridgeError(
            f"the goal {goal[0]!r:.60} needs event types, but {records.origin} is read without any: "
            "`columns: {event: NAME}` names their column"
        )
    occurring, wanted = sorted(records.types.names), [name.strip().casefold() for name in goal]
    for name, spelling in zip(goal, wanted, strict=True):
        if spelling not in map(str.casefold, occurring):
            raise TastebridgeError(
                f"the goal {name!r:.60} never occurs in {records.origin}, whose events are {', '.join(occurring):.500}"
            )
    return tuple(name for name in occurring if name.casefold() in wanted)


def numbered(domains: Sequence[DomainFiles], shared: Side) -> tuple[Dataset, Labels]:
    shared_titles = {name: title for domain in reversed(domains) for name, title in domain.titles.items()}
    shared_names = (name for domain in domains for name in domain.names(shared))
    shared_ids = Ids.of(shared_names, shared_titles if shared == "items" else None)
    own_ids = [Ids.of(domain.names(other(shared)), domain.titles if shared == "users" else None) for domain in domains]
    ids = [{shared: shared_ids, other(shared): own} for own in own_ids]
    target, *sources = map(DomainFiles.ratings, domains, ids)
    data = Dataset(target, tuple(sources), shared)
    if len({*map(plain, data.names)}) < len(domains):
        raise TastebridgeError(f"each domain needs a name of its own, but they are called {', '.join(data.names)}")
    links = tuple(domain.links for domain in domains[1:])
    return data, Labels(ids[0]["users"], ids[0]["items"], tuple(own_ids[1:]), links)


def _titles(files: Sequence[RatingsFile], records: RatingRecords) -> dict[str, str]:
    titles: dict[str, str] = {}
    # Parts often share one file of titles, which is read once.
    for file in {file.titles.identity: file.titles for file in files if file.titles}.values():
        titles |= (named := read_titles(file))
        if named.keys().isdisjoint(records.items.names):
            raise TastebridgeError(
                f"{file.origin} has no title for any item of {records.origin}, such as "
                f"{records.items.names[0]!r:.60}; `columns` names its `item` and `title`"
            )
    return titles


def _events(records: RatingRecords, users: Ids, items: Ids, **fields: object) -> Events:
    for column in (records.values, *records.criteria.values()):
        if column is not None and (np.abs(column) > LARGEST_RATING).any():
            raise TastebridgeError(
                f"{records.origin} has a rating beyond the limit of {LARGEST_RATING:g}: is it the right column?"
            )
    if records.types:
        fields |= {"types": records.types.codes.astype(np.int16), "type_names": tuple(records.types.names)}
    return Events.from_rows(
        users.rows_in(records.users),
        items.rows_in(records.items),
        (len(users), len(items)),
        records.values,
        criteria=records.criteria,
        times=records.times,
        quantities=records.quantities,
        declared_scale=records.scale,
        criterion_scales=records.criterion_scales,
        **fields,
    )
