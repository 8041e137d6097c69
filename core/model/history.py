"""From the ratings of newcomers, by id, to a dataset in a model's numbering."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings, Side, other
from tastebridge.core.data.ids import UNKNOWN, Ids, Labels, domain_places, linked_id
from tastebridge.core.data.overlap import ids_of
from tastebridge.core.data.reading import IdColumn, RatingRecords
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.event_log import LogView
from tastebridge.core.model.history_attributes import NewAttributes, attributes_of
from tastebridge.core.model.history_events import NumberedRows, as_ratings, checked_types, events_by_domain, events_of

_ROUNDING = 1e-4
log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class KnownUsers:
    """Users whose stored events a history adds to."""

    ids: Ids
    events: list[Events]
    """By domain, with the users numbered as in `ids`."""

    @classmethod
    def of(cls, names: Sequence[str], data: Dataset, labels: Labels, fresh: LogView | None) -> "KnownUsers":
        ids = Ids.of(names)
        domains = data.domains if data.shared == "users" else (data.target,)
        events = [events_of(domain.events, labels.users.rows(ids.names)) for domain in domains]
        if fresh is not None:
            rows = fresh.rows_of(ids.names)
            events = events_by_domain(rows, rows.users, data, [each.shape for each in events], events)
        return cls(ids, events)

    @classmethod
    def among(
        cls,
        records: RatingRecords,
        described: NewAttributes | None,
        domain: str | None,
        data: Dataset,
        labels: Labels,
        fresh: LogView | None,
    ) -> "KnownUsers | None":
        """All the users of a history, if the model knows any of them. Another site's users are other people."""
        named = [name for name in (*records.users.names, *(described.ids if described else ())) if name != ANONYMOUS]
        count = sum(name in labels.users or (fresh is not None and name in fresh) for name in set(named))
        if not count or (data.shared == "items" and (stated_domains(records, domain, data.names) > 0).any()):
            return None
        log.info(f"{records.origin}: the model knows {count:,} of its users, so it adds to their own events.")
        return cls.of([*named, *records.users.names] if len(set(named)) > 1 else named, data, labels, fresh)

    def own_rows(self, records: RatingRecords) -> RatingRecords:
        """A history that names nobody is that of the one user."""
        if records.users.names in ([], [ANONYMOUS]) and ANONYMOUS not in self.ids:
            if len(self.ids) != 1:
                raise TastebridgeError(f"{records.origin} names no users, so it can add to the events of only one")
            return replace(records, users=IdColumn(records.users.codes, self.ids.names))
        theirs = self.ids.rows_in(records.users) >= 0
        if len(records) and not theirs.any():
            raise TastebridgeError(
                f"{records.origin} has no row of the users who were asked about; it has {records.users.names[0]!r:.60}"
            )
        return records.take(theirs)


def number_history(
    records: RatingRecords,
    domain: str | None,
    side: Side,
    data: Dataset,
    labels: Labels,
    known: KnownUsers | None,
    described: NewAttributes | None = None,
) -> tuple[Dataset, Ids]:
    """The newcomers take the place of the model's `side`; the other side keeps its rows."""
    stored = known.events if known else []
    if known and (len(records) or not described):
        records = known.own_rows(records)
    if described and side == "users":
        records, described = _of_one_user(records, described, known)
    places = stated_domains(records, domain, data.names)
    if side == data.shared:
        catalogues = [labels.of(other(side)), *labels.sources]
        places, partners = look_up_in_each_domain(records, other(side), places, catalogues, data.names)
    else:
        catalogues = [labels.of(data.shared)]
        places, partners = _look_up_shared(records, data.shared, places, labels)
    _report_unknown(records, other(side), partners < 0, may_be_blank=side == "users" or bool(described))
    values = _checked_values(records, np.where(partners < 0, UNKNOWN, places), data, to_target=side != data.shared)
    places = np.where(partners < 0, UNKNOWN, places if side == data.shared else 0)
    named = [*ids_of(records, side).names, *(described.ids if described else ())]
    newcomers = known.ids if known else Ids.of(named or [ANONYMOUS])
    own = {side: newcomers.rows_in(ids_of(records, side)), other(side): partners}
    quantities, types = quantities_in(records, places, data), checked_types(records, places, data)
    rows = NumberedRows(places, own["users"], own["items"], values, records.times, quantities, types, records.criteria)
    shapes = [(len(newcomers), len(ids)) if side == "users" else (len(ids), len(newcomers)) for ids in catalogues]
    history = history_of(
        events_by_domain(rows, own[side], data, shapes, stored), newcomers, described, side, data, labels
    )
    only_pairs = [each for each in history.domains if each.types is None and each.quantities is None]
    if not known and (repeats := sum(len(each.events) - len(each) for each in only_pairs)):
        repeating = f"{counted(repeats, 'rows')} {agreeing(repeats, 'repeats', 'repeat')}"
        log.info(f"{records.origin}: {repeating} a user and item; the latest of each pair counts.")
    if side == "users" and not (is_known := history.known("users")).all():
        newcomers = replace(newcomers, unknown=tuple(np.flatnonzero(~is_known).tolist()))
    return history, newcomers


def history_of(
    events: list[Events], newcomers: Ids, described: NewAttributes | None, side: Side, data: Dataset, labels: Labels
) -> Dataset:
    """What a method folds in: the newcomers' events by domain, and their attributes."""
    if table := attributes_of(newcomers, described, side, data, _fitted_ids(labels, side)):
        tables: dict[str, Any] = {f"{side[:-1]}_attributes": table}
        events = [replace(events[0], **tables), *events[1:]]
    target, *sources = map(as_ratings, events, data.domains)
    return Dataset(target, tuple(sources), data.shared)


def _of_one_user(
    records: RatingRecords, described: NewAttributes, known: KnownUsers | None
) -> tuple[RatingRecords, NewAttributes]:
    """Events or attributes that name nobody belong to the one user whom the rest of the question names."""
    named = known.ids.names if known else records.users.names
    if described.ids == [ANONYMOUS] and named and ANONYMOUS not in named:
        if len(named) > 1:
            raise TastebridgeError("these attributes name no user, so they can describe only one")
        described = replace(described, ids=named)
    if known and set(named).isdisjoint(described.ids):
        raise TastebridgeError(f"the attributes are of none of the users asked about, but of {described.ids[0]!r:.60}")
    if records.users.names == [ANONYMOUS] and len(described.ids) == 1:
        records = replace(records, users=IdColumn(records.users.codes, described.ids))
    return records, described


def _fitted_ids(labels: Labels, side: Side) -> Ids:
    return (labels.fitted_users if side == "users" else labels.fitted_items) or labels.of(side)


def quantities_in(records: RatingRecords, places: Rows, data: Dataset) -> Floats:
    """In a domain without ratings, the one number of a row is its count, whatever it is called."""
    if records.quantities is not None:
        return records.quantities
    if records.values is None:
        return np.ones(len(records), np.float32)
    is_counted = np.array([domain.values is None and domain.quantities is not None for domain in data.domains])[places]
    return np.where(is_counted & np.isfinite(records.values) & (records.values >= 0), records.values, np.float32(1))


def _look_up_shared(records: RatingRecords, shared: Side, places: Rows, labels: Labels) -> tuple[Rows, Rows]:
    """For newcomers on the side that is not shared, such as new users where the domains share items."""
    column, places = ids_of(records, shared), np.maximum(places, 0)
    if shared == "users" and places.any():
        raise TastebridgeError(
            f"{records.origin}: the domains share users, so a new item of a source cannot be recommended in the target"
        )
    rows = labels.of(shared).rows_in(column)
    for place, links in enumerate(labels.links, start=1):
        if links is not None:
            linked = labels.of(shared).rows(linked_id(name, links) for name in column.names)
            rows = np.where(places == place, linked[column.codes], rows)
    return places, rows


def stated_domains(records: RatingRecords, default: str | None, names: list[str]) -> Rows:
    places = domain_places(names)

    def place(name: str | None) -> int:
        if name and plain(name) not in places:
            raise TastebridgeError(f"{records.origin}: {unknown('domain', name, names)}")
        return places[plain(name)] if name else UNKNOWN

    if records.domains is None:
        return np.full(len(records.items.codes), place(default))
    return np.array([place(name or default) for name in records.domains.names], int)[records.domains.codes]


def look_up_in_each_domain(
    records: RatingRecords, side: Side, places: Rows, catalogues: list[Ids], names: list[str]
) -> tuple[Rows, Rows]:
    """A row without a domain has the one that knows its id. Book 7 is not album 7, so a guess could be wrong."""
    column = ids_of(records, side)
    rows = np.array([catalogue.rows_in(column) for catalogue in catalogues])
    if (ambiguous := (places == UNKNOWN) & ((rows >= 0).sum(axis=0) > 1)).any():
        raise TastebridgeError(
            f"{records.origin}: '{column.names[column.codes[ambiguous.argmax()]]}' is among the {side} of several "
            f"domains: give the domain ({', '.join(names)}), for all rows or in a `domain` column"
        )
    places = np.where(places == UNKNOWN, (rows >= 0).argmax(axis=0), places)
    return places, rows[places, np.arange(len(places))]


def _report_unknown(records: RatingRecords, side: Side, missing: Mask, *, may_be_blank: bool) -> None:
    column = ids_of(records, side)
    examples = ", ".join(repr(column.names[code]) for code in column.codes[missing][:3])
    none_known = f"{records.origin}: the model knows none of its {side} ({examples or 'it is empty'})"
    if missing.all() and not may_be_blank:
        raise TastebridgeError(none_known)
    if missing.any() and missing.all():
        log.warning(f"{none_known}, so it has no part in the answers.")
    elif missing.any():
        log.info(
            f"{records.origin}: rows left out, as their domain has no such {side}: {missing.sum():,} ({examples})."
        )


def _checked_values(records: RatingRecords, places: Rows, data: Dataset, *, to_target: bool) -> Floats:
    values = np.full(len(places), np.nan, np.float32) if records.values is None else records.values.copy()
    for place, (name, known) in enumerate(zip(data.names, data.domains, strict=True)):
        if (mine := places == place).any():
            if known.values is not None:
                # An event of a stated type, such as a view, stays without a rating, as it does in training.
                if records.types and known.types is not None:
                    mine &= (
                        ~np.isnan(values) | np.array([not each for each in records.types.names])[records.types.codes]
                    )
                # Any other row without a rating counts as liked.
                liked = min(known.moments[0] + known.moments[1] / 2, known.scale[1])
                values[mine] = np.nan_to_num(on_scale(values[mine], known, records.origin, name), nan=liked)
            if place and to_target and data.target.values is not None:
                values[mine] = _as_target_ratings(values[mine], known, data.target)
    return values


def on_scale(values: Floats, known: Ratings, origin: str, domain: str) -> Floats:
    """Refuses a rating outside the domain's scale."""
    low, high = known.scale
    if known.dislike_threshold == -np.inf:  # Counts have no scale: a newcomer may play more than anyone has.
        values = np.where(np.isfinite(values) & (values >= 0), np.clip(values, low, high), values)
    if (outside := (values < low - _ROUNDING) | (values > high + _ROUNDING)).any():
        raise TastebridgeError(
            f"{origin}: the rating {values[outside][0]:g} is outside the {domain}'s scale, {low:g} to {high:g}"
            + ("" if known.declared_scale else "; if the scale is wider than the training data showed, declare `scale`")
        )
    return values


def _as_target_ratings(values: Floats, source: Ratings, target: Ratings) -> Floats:
    """Where the domains share items, a new user's ratings on the other site are ratings of the same items."""
    standard = 0.5 if source.values is None else (values - source.moments[0]) / source.moments[1]
    converted: Floats = np.clip(target.moments[0] + standard * target.moments[1], *target.scale)
    return converted
