"""From the ratings of newcomers, by id, to a dataset in a model's numbering."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tastebridge.core.arrays import Floats, Mask, Rows
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import UNKNOWN, Ids, Labels
from tastebridge.core.data.overlap import ids_of
from tastebridge.core.data.ratings import Ratings, Side, other
from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.reading import IdColumn, RatingRecords, id_of
from tastebridge.core.reading.records import ANONYMOUS
from tastebridge.core.reading.roles import plain

Rated = tuple[str | None, str | int, float | None]
"""A domain if it must be said, an item's id, and a rating if there is one."""
log = logging.getLogger("tastebridge")


def records_of(rows: Sequence[Rated]) -> RatingRecords:
    def column(cells: list[str]) -> IdColumn:
        ids = Ids.of(cells)
        return IdColumn(ids.rows(cells), ids.names)

    with np.errstate(over="ignore"):
        values = np.array([np.nan if row[2] is None else row[2] for row in rows], np.float32)
    items, domains = column([id_of(row[1]) for row in rows]), column([row[0] or "" for row in rows])
    return RatingRecords("the history", column([ANONYMOUS] * len(rows)), items, values, domains=domains)


def number_history(
    records: RatingRecords, domain: str | None, side: Side, data: Dataset, labels: Labels
) -> tuple[Dataset, Ids]:
    """The newcomers take the place of the model's `side`; the other side keeps its rows."""
    partners, newcomers = ids_of(records, other(side)), Ids.of(ids_of(records, side).names)
    domains, shared = data.domains, side == data.shared
    catalogues = [labels.of(other(side)), *(labels.sources if shared else [labels.of(other(side))] * len(data.sources))]
    rows = np.array([catalogue.rows_in(partners) for catalogue in catalogues])
    places = _stated_domains(records, domain, len(domains))
    unstated = places == UNKNOWN
    places[unstated] = _only_domain(records, other(side), rows if shared else rows[:1], unstated)[unstated]
    rows = rows[places, np.arange(len(places))]
    _report_unknown(records, other(side), rows < 0)

    values = np.full(len(rows), np.nan, np.float32) if records.values is None else records.values.copy()
    for place, known in enumerate(domains):
        mine = (places == place) & (rows >= 0)
        if known.values is not None and mine.any():
            values[mine] = _on_scale(values[mine], known, records.origin, domain_names(len(domains))[place])
        if place and not shared and data.target.values is not None and mine.any():
            values[mine] = _as_target_ratings(values[mine], known, data.target)

    def ratings(place: int) -> Ratings:
        mine, known = (rows >= 0) & (places == place if shared else True), domains[place]
        pairs = newcomers.rows_in(ids_of(records, side))[mine], rows[mine]
        shape = len(newcomers), len(catalogues[place])
        order = 1 if side == "users" else -1
        numbered = Ratings.from_rows(
            pairs[::order][0],
            pairs[::order][1],
            (shape[::order][0], shape[::order][1]),
            None if known.values is None else values[mine],
            criteria={name: column[mine] for name, column in records.criteria.items()},
            times=None if records.times is None else records.times[mine],
        )
        return replace(numbered, declared_scale=None if known.values is None else known.scale)

    sources = tuple(map(ratings, range(1, len(domains)))) if shared else ()
    return Dataset(ratings(0), sources, data.shared), newcomers


def domain_names(count: int) -> list[str]:
    return ["target", "source", *(f"source{number}" for number in range(2, count))][:count]


def _stated_domains(records: RatingRecords, default: str | None, count: int) -> Rows:
    names = domain_names(count)

    def place(name: str | None) -> int:
        if not name:
            return UNKNOWN
        spelt = "source" if plain(name) == "source1" else plain(name)
        if spelt not in names:
            raise TastebridgeError(f"{records.origin}: {unknown('domain', name, names)}")
        return names.index(spelt)

    if records.domains is None:
        return np.full(len(records.items.codes), place(default))
    return np.array([place(name or default) for name in records.domains.names], int)[records.domains.codes]


def _only_domain(records: RatingRecords, side: Side, rows: Rows, unstated: Mask) -> Rows:
    """The one domain that knows each id. Book 7 and album 7 are different things, so a guess could be wrong."""
    if (ambiguous := unstated & ((rows >= 0).sum(axis=0) > 1)).any():
        column = ids_of(records, side)
        raise TastebridgeError(
            f"{records.origin}: '{column.names[column.codes[ambiguous.argmax()]]}' is among the {side} of several "
            f"domains: give the domain ({', '.join(domain_names(len(rows)))}), for all rows or in a `domain` column"
        )
    places: Rows = (rows >= 0).argmax(axis=0)
    return places


def _report_unknown(records: RatingRecords, side: Side, missing: Mask) -> None:
    column = ids_of(records, side)
    examples = ", ".join(repr(column.names[code]) for code in column.codes[missing][:3])
    if missing.all():
        raise TastebridgeError(f"{records.origin}: the model knows none of its {side} ({examples or 'it is empty'})")
    if missing.any():
        log.info(
            f"{records.origin}: left out {missing.sum():,} rows whose {side} the model does not know ({examples})."
        )


def _on_scale(values: Floats, known: Ratings, origin: str, domain: str) -> Floats:
    """A row without a rating counts as liked. An undeclared scale may be a little wider than its ratings showed."""
    low, high = known.scale
    slack = 0 if known.declared_scale else (high - low) / 4
    if (outside := (values < low - slack) | (values > high + slack)).any():
        raise TastebridgeError(
            f"{origin}: the rating {values[outside][0]:g} is outside the {domain}'s scale, {low:g} to {high:g}"
        )
    mean, deviation = known.moments
    return np.where(np.isnan(values), min(mean + deviation / 2, high), values)


def _as_target_ratings(values: Floats, source: Ratings, target: Ratings) -> Floats:
    """Where the domains share items, a new user's ratings on the other site are ratings of the same items."""
    standard = 0.5 if source.values is None else (values - source.moments[0]) / source.moments[1]
    converted: Floats = np.clip(target.moments[0] + standard * target.moments[1], *target.scale)
    return converted
