"""From the ratings of newcomers, by id, to a dataset in a model's numbering."""

import logging
from collections.abc import Sequence

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.dataset import Dataset, default_name
from tastebridge.core.data.events import Ratings, Side, other
from tastebridge.core.data.ids import UNKNOWN, Ids, Labels, linked_id
from tastebridge.core.data.overlap import ids_of
from tastebridge.core.data.reading import IdColumn, RatingRecords, id_of
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.data.reading.roles import plain

Rated = tuple[str | None, str | int, float | None]
"""A domain if it must be said, an item's id, and a rating if there is one."""
_ROUNDING = 1e-4
log = logging.getLogger("tastebridge")


def records_of(rows: Sequence[Rated]) -> RatingRecords:
    def column(cells: list[str]) -> IdColumn:
        ids = Ids.of(cells)
        return IdColumn(ids.rows(cells), ids.names)

    try:
        with np.errstate(over="ignore"):
            values = np.array([np.nan if rating is None else rating for _, _, rating in rows], np.float32)
    except (TypeError, ValueError):
        raise TastebridgeError("each row of a history is (domain or None, item, a number or None)") from None
    items, domains = column([id_of(row[1]) for row in rows]), column([row[0] or "" for row in rows])
    return RatingRecords("the history", column([ANONYMOUS] * len(rows)), items, values, domains=domains)


def number_history(
    records: RatingRecords, domain: str | None, side: Side, data: Dataset, labels: Labels
) -> tuple[Dataset, Ids]:
    """The newcomers take the place of the model's `side`; the other side keeps its rows."""
    if side not in ("users", "items"):
        raise TastebridgeError(unknown("side", side, ("users", "items")))
    places = _stated_domains(records, domain, data.names)
    if side == data.shared:
        catalogues = [labels.of(other(side)), *labels.sources]
        places, partners = _look_up_in_each_domain(records, other(side), places, catalogues, data.names)
    else:
        catalogues = [labels.of(data.shared)]
        places, partners = _look_up_shared(records, data.shared, places, labels)
    _report_unknown(records, other(side), partners < 0)
    values = _checked_values(records, np.where(partners < 0, UNKNOWN, places), data, to_target=side != data.shared)
    newcomers = Ids.of(ids_of(records, side).names)
    rows = {side: newcomers.rows_in(ids_of(records, side)), other(side): partners}

    def ratings(place: int, known: Ratings) -> Ratings:
        mine = (partners >= 0) & ((places == place) | (side != data.shared))
        counts = {side: len(newcomers), other(side): len(catalogues[place])}
        return Ratings.from_rows(
            rows["users"][mine],
            rows["items"][mine],
            (counts["users"], counts["items"]),
            None if known.values is None else values[mine],
            criteria={name: column[mine] for name, column in records.criteria.items()},
            times=None if records.times is None else records.times[mine],
            declared_scale=None if known.values is None else known.scale,
        )

    target, *sources = map(ratings, range(len(catalogues)), data.domains)
    if repeats := np.count_nonzero(partners >= 0) - sum(map(len, (target, *sources))):
        log.info(f"{records.origin}: {repeats:,} rows repeat a user and item; the latest of each pair counts.")
    return Dataset(target, tuple(sources), data.shared), newcomers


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


def _stated_domains(records: RatingRecords, default: str | None, names: list[str]) -> Rows:
    """Each row's domain, by its own name or by its part in the model: `target`, `source` and so on."""
    places = {default_name(place): place for place in range(len(names))} | ({"source1": 1} if names[1:] else {})
    places |= {plain(name): place for place, name in enumerate(names)}

    def place(name: str | None) -> int:
        if name and plain(name) not in places:
            raise TastebridgeError(f"{records.origin}: {unknown('domain', name, names)}")
        return places[plain(name)] if name else UNKNOWN

    if records.domains is None:
        return np.full(len(records.items.codes), place(default))
    return np.array([place(name or default) for name in records.domains.names], int)[records.domains.codes]


def _look_up_in_each_domain(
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


def _report_unknown(records: RatingRecords, side: Side, missing: Mask) -> None:
    column = ids_of(records, side)
    examples = ", ".join(repr(column.names[code]) for code in column.codes[missing][:3])
    if missing.all():
        raise TastebridgeError(f"{records.origin}: the model knows none of its {side} ({examples or 'it is empty'})")
    if missing.any():
        log.info(
            f"{records.origin}: rows left out, as their domain has no such {side}: {missing.sum():,} ({examples})."
        )


def _checked_values(records: RatingRecords, places: Rows, data: Dataset, *, to_target: bool) -> Floats:
    values = np.full(len(places), np.nan, np.float32) if records.values is None else records.values.copy()
    for place, (name, known) in enumerate(zip(data.names, data.domains, strict=True)):
        if (mine := places == place).any():
            if known.values is not None:
                values[mine] = _on_scale(values[mine], known, records.origin, name)
            if place and to_target and data.target.values is not None:
                values[mine] = _as_target_ratings(values[mine], known, data.target)
    return values


def _on_scale(values: Floats, known: Ratings, origin: str, domain: str) -> Floats:
    """A row without a rating counts as liked."""
    low, high = known.scale
    if (outside := (values < low - _ROUNDING) | (values > high + _ROUNDING)).any():
        raise TastebridgeError(
            f"{origin}: the rating {values[outside][0]:g} is outside the {domain}'s scale, {low:g} to {high:g}"
            + ("" if known.declared_scale else "; if the scale is wider than the training data showed, declare `scale`")
        )
    mean, deviation = known.moments
    return np.where(np.isnan(values), min(mean + deviation / 2, high), values)


def _as_target_ratings(values: Floats, source: Ratings, target: Ratings) -> Floats:
    """Where the domains share items, a new user's ratings on the other site are ratings of the same items."""
    standard = 0.5 if source.values is None else (values - source.moments[0]) / source.moments[1]
    converted: Floats = np.clip(target.moments[0] + standard * target.moments[1], *target.scale)
    return converted
