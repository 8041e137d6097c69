"""What a store changes in the rows of a dataset's files: it adds its events, and takes out whom it has forgotten."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.clock import is_clock
from tastebridge.core.data.duplicates import EventColumns, already_held
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import Ids, domain_rows
from tastebridge.core.data.numbering import DomainFiles
from tastebridge.core.data.parts import stacked_parts
from tastebridge.core.data.reading.records import IdColumn, RatingRecords
from tastebridge.core.data.stored_events import StoredEvents

log = logging.getLogger("tastebridge")
ForgottenTest = Callable[[Sequence[str]], Mask]
"""Which of these ids are of forgotten users."""


@dataclass(frozen=True)
class Amendments:
    are_forgotten: ForgottenTest | None = None
    events: StoredEvents | None = None

    def with_events(self, tables: list[RatingRecords], names: list[str]) -> list[RatingRecords]:
        """Each domain's rows, followed by those of its stored events that they lack."""
        if (events := self.events) is None:
            return tables
        assert events.records.domains and events.records.times is not None
        places = domain_rows(events.records.domains, names)
        if (places < 0).any():
            domain = events.records.domains.names[events.records.domains.codes[places.argmin()]]
            left_out = counted((places < 0).sum(), "stored events")
            log.warning(f"Left out {left_out} of domains that the data lacks: {domain!r}.")
        # Where times only give an order, the events follow all the files' rows, in the order of their own times.
        steps = np.argsort(np.argsort(events.records.times, kind="stable")) + 1.0
        orders = [each.times for each in tables if each.times is not None and _has_only_order(each)]
        steps += max((float(np.nanmax(times)) for times in orders), default=0)
        return [
            _joined(records, events.take(mine), steps[mine]) if (mine := places == place).any() else records
            for place, records in enumerate(tables)
        ]

    def remembered_rows(self, records: RatingRecords) -> RatingRecords:
        if self.are_forgotten is None or not (forgotten := self.are_forgotten(records.users.names)).any():
            return records
        if forgotten.all():
            raise TastebridgeError(f"every user of {records.origin} has been forgotten")
        log.info(f"{records.origin}: left out the rows of {counted(forgotten.sum(), 'forgotten users')}.")
        return records.take(~forgotten[records.users.codes])

    def remembered_tables(self, domain: DomainFiles, shared: Side) -> DomainFiles:
        """Without forgotten users' attributes and links."""
        if self.are_forgotten is None:
            return domain
        attributes, links = dict(domain.attributes), domain.links
        if "users" in attributes:
            names, table = attributes["users"]
            if (forgotten := self.are_forgotten(names)).any():
                kept = [*compress(names, ~forgotten)]
                attributes["users"] = kept, table.without_rows(np.flatnonzero(forgotten)).take(~forgotten)
        if links and shared == "users":
            links = remembered_links(links, self.are_forgotten)
        return replace(domain, attributes=attributes, links=links)


def remembered_links(links: dict[str, str], are_forgotten: ForgottenTest) -> dict[str, str]:
    """Those that do not lead to a forgotten user."""
    return dict(compress(links.items(), ~are_forgotten(list(links.values()))))


def _has_only_order(records: RatingRecords) -> bool:
    return records.times is not None and not is_clock(records.times)


def _joined(own: RatingRecords, events: StoredEvents, steps: Floats) -> RatingRecords:
    in_order = np.argsort(steps)
    new, states_time = _with_columns_of(own, events.records.take(in_order)), events.states_time[in_order]
    if _has_only_order(own):
        new = replace(new, times=steps[in_order])
    is_held = already_held(_columns(own, own), _columns(new, own), states_time)
    is_off_scale = np.zeros(len(new), bool)
    if own.scale and new.values is not None:
        is_off_scale = (new.values < own.scale[0]) | (new.values > own.scale[1])
    if is_off_scale.any():
        log.warning(f"{own.origin}: left out {counted(is_off_scale.sum(), 'stored events')} rated outside its scale.")
    keep = ~is_held & ~is_off_scale
    held = f"; it already holds {counted(is_held.sum(), 'others')}" if is_held.any() else ""
    log.info(f"{own.origin}: added {counted(keep.sum(), 'stored events')}{held}.")
    return stacked_parts([own, new.take(keep)])


def _with_columns_of(own: RatingRecords, events: RatingRecords) -> RatingRecords:
    """With the files' criteria and their spellings of types. An event without a type gets their commonest."""
    blank, types = np.full(len(events), np.nan, np.float32), events.types
    if own.types and types:
        spellings = {name.casefold(): name for name in own.types.names} | {name: name for name in own.types.names}
        spellings[""] = own.types.names[np.bincount(own.types.codes).argmax()]
        spelt = IdColumn.of([spellings.get(name) or spellings.get(name.casefold(), name) for name in types.names])
        types = IdColumn(spelt.codes[types.codes], spelt.names)
    criteria = {name: events.criteria.get(name, blank) for name in own.criteria}
    return replace(events, types=types, criteria=criteria)


def _columns(records: RatingRecords, numbering: RatingRecords) -> EventColumns:
    """Numbered as `numbering` is. A pair that it lacks is negative."""

    def codes(column: IdColumn, known: IdColumn) -> Rows:
        return column.codes if column is known else Ids(known.names).rows_in(column)

    users, items = codes(records.users, numbering.users), codes(records.items, numbering.items)
    pairs = np.where((users | items) < 0, -1, users * np.int64(len(numbering.items.names)) + items)
    types = codes(records.types, numbering.types) if records.types and numbering.types else None
    dates = records.times if is_clock(numbering.times) else None
    return EventColumns(pairs, types, records.values, records.quantities, dates)
