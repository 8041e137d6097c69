"""One domain, taken alone."""

from collections.abc import Iterator, Mapping

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.diagnosis.findings import Finding, warning
from tastebridge.core.data.diagnosis.times import moment, time_warnings
from tastebridge.core.data.diagnosis.values import missing_code_warnings
from tastebridge.core.data.events import SIDES, Ratings, Scale, other
from tastebridge.core.data.overlap import ids_of, spelling_warnings
from tastebridge.core.data.reading import RatingRecords
from tastebridge.core.data.values import rated_count

_MOST_STEPS_OF_A_SCALE = 21


def domain_facts(records: RatingRecords, ratings: Ratings, titles: Mapping[str, str]) -> Iterator[Finding]:
    """`records` are the rows as they were read, and `ratings` what training would get."""
    yield Finding("file", detail=records.origin)
    for name, found in records.detected.items():
        if name.startswith("rows "):
            yield Finding(name, int(found))
        else:
            yield Finding(name, detail=found)
    yield _size(records, ratings)
    if records.types:
        rows = np.bincount(records.types.codes).tolist()
        yield Finding("events", len(records), ", ".join(map("{:,} {}".format, rows, records.types.names))[:300])
    else:
        rated = len(records) if records.values is None else rated_count(records.values)
        fate = "rows that a later one replaces" if records.quantities is None else "rows whose counts add up"
        yield Finding("repeats", rated - len(ratings), fate if rated > len(ratings) else "")
        if rated < len(records):
            yield Finding("unrated", len(records) - rated)
    for side in SIDES:
        counts = ratings.counts(side)[ratings.counts(side) > 0]
        unit = other(side) if ratings.values is None else "ratings"
        lengths = f"{counts.min():,} to {counted(counts.max(), unit)} each, median {np.median(counts):,g}"
        yield Finding(side, len(counts), f"{lengths}; {(counts == 1).sum():,} with only one")
    if ratings.values is not None:
        yield _values("mean rating", ratings.values, records.scale)
    for name, column in ratings.criteria.items():
        yield _values(f"mean {name}", column, records.criterion_scales.get(name, records.scale))
        yield Finding(f"blank {name}", int(np.isnan(column).sum()))
    if records.times is not None:
        yield Finding("period", detail=f"{moment(records.times.min())} to {moment(records.times.max())}")
    if titles:
        yield Finding("titled items", sum(name in titles for name in records.items.names))


def _size(records: RatingRecords, ratings: Ratings) -> Finding:
    if ratings.values is not None:
        return Finding("ratings", len(ratings))
    # Scripts read the size of a plain file of users and items under `ratings`, with or without values.
    is_log = records.types is not None or records.quantities is not None
    return Finding("pairs" if is_log else "ratings", len(ratings), "implicit feedback: distinct pairs of user and item")


def _values(fact: str, column: Floats, declared: Scale | None) -> Finding:
    values = column[~np.isnan(column)]
    if not len(values):
        return Finding(fact)
    scale = f" on a declared scale of {declared[0]:g} to {declared[1]:g}" if declared else ""
    seen = f"{counted(len(np.unique(values)), 'distinct values')} from {values.min():g} to {values.max():g}"
    return Finding(fact, round(float(values.mean(dtype=np.float64)), 4), seen + scale)


def domain_warnings(records: RatingRecords) -> Iterator[Finding]:
    yield from map(warning, missing_code_warnings(records))
    yield from map(warning, spelling_warnings(records))
    yield from map(warning, time_warnings(records))
    for side in SIDES:
        names = ids_of(records, side).names
        if _holds_ratings(names, records.values):
            yield warning(
                f"The {side} are {len(names)} small numbers, while the ratings are many whole numbers: "
                "are these two columns swapped? `columns` names them."
            )
    if records.values is not None and np.nanmin(records.values) == np.nanmax(records.values):
        yield warning(f"Every rating is {np.nanmin(records.values):g}. If only the pairs matter, set `implicit: true`.")
    for name, column in records.criteria.items():
        if np.isnan(column).all():
            yield warning(f"Criterion '{name}' is blank in every row.")
        elif records.values is not None and np.array_equal(column, records.values):
            yield warning(f"Criterion '{name}' is a copy of the overall rating.")


def _holds_ratings(names: list[str], values: Floats | None) -> bool:
    if values is None or len(names) > _MOST_STEPS_OF_A_SCALE or (values % 1 > 0).any():
        return False
    small = all(name.replace(".", "", 1).isdecimal() and float(name) < _MOST_STEPS_OF_A_SCALE for name in names)
    return small and len(np.unique(values)) > _MOST_STEPS_OF_A_SCALE
