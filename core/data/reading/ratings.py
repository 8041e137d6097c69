"""Read one domain's ratings or events."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.events import Scale
from tastebridge.core.data.reading import plausibility
from tastebridge.core.data.reading.folders import Part
from tastebridge.core.data.reading.lists import require_rows
from tastebridge.core.data.reading.opening import open_table, origin_of
from tastebridge.core.data.reading.plausibility import NOT_A_RATING
from tastebridge.core.data.reading.rating_roles import find_criteria, find_rating_roles, rivals
from tastebridge.core.data.reading.records import ANONYMOUS, IdColumn, RatingRecords
from tastebridge.core.data.reading.roles import EVENT_ROLES
from tastebridge.core.data.reading.scan import FetchedColumns, NumberReader, scan
from tastebridge.core.data.reading.settings import RatingsFile
from tastebridge.core.data.reading.table import CellTable, log
from tastebridge.core.data.reading.times import TimeReader, in_seconds
from tastebridge.core.data.reading.values import MISSING, UNRATED, CountReader, RatingReader
from tastebridge.core.data.values import look_like_counts

MAX_EVENT_TYPES = 1000
_TEXT_ROLES = ("user", "item", "domain", "event", "year", "event_id")
_BLANK = f'{NOT_A_RATING}; a blank is written ""'


def read_ratings(
    file: RatingsFile,
    more: Sequence[Path] = (),
    *,
    is_whole: bool = True,
    only: Sequence[Part] = (),
    is_log: bool = False,
) -> RatingRecords:
    """The rows in file order, repeated pairs included. `more` are further files with the same settings and columns.

    Test rows are not a whole domain: they may all be one user's, or each another's. Nor are `only` some of a
    folder's Parquet parts; `is_log` says that the other parts have events without ratings, whatever these have.
    """
    with open_table(file, more=more, only=only) as table:
        require_rows(table)
        criteria = find_criteria(table, file)
        roles = find_rating_roles(table, file, list(criteria.values()))
        columns = scan_events(table, file, roles, criteria)
        for role in ("user", "item") if is_whole else ():
            if role not in file.columns:
                plausibility.refuse_unlikely_ids(columns, role, roles[role])
        if "domain" in roles:
            columns.refuse_blank(roles["domain"])
        if "rating" in roles and not is_log:
            roles = _settled_by_values(columns, file, roles)
        check_values(columns, file, roles, criteria)
        if "rating" in roles and not file.scale:
            plausibility.refuse_unlikely_ratings(columns, roles["rating"], "the `scale`")
            for name in sorted(criteria.keys() - file.criterion_scales.keys()):
                plausibility.refuse_unlikely_ratings(columns, criteria[name], "it in `criterion_scales`")
        return records_of(columns, file, roles, criteria, origin_of(file, more))


def scan_events(table: CellTable, file: RatingsFile, roles: dict[str, int], criteria: dict[str, int]) -> FetchedColumns:
    """Scan the columns, and check the ids."""
    rated = [roles["rating"], *criteria.values()] if "rating" in roles else []
    readers: list[NumberReader] = [RatingReader(column, file) for column in rated]
    if "count" in roles:
        readers.append(CountReader(roles["count"], file))
    if "time" in roles:
        readers.append(TimeReader(roles["time"], table.label(roles["time"]), file.day_first))
    columns = scan(table, [roles[role] for role in _TEXT_ROLES if role in roles], readers)
    for role in ("user", "item"):
        if role not in roles:
            continue
        column = roles[role]
        if file.missing_ids is not None:
            listed = {name.lower() for name in file.missing_ids}
            spellings = [*file.missing_ids, *(name for name in plausibility.NULL_SPELLINGS if name.lower() in listed)]
            _leave_out(columns, columns.having(column, spellings), "without an id", "id is listed in `missing_ids`")
        if role == "user" or file.layout == "matrix":
            plausibility.refuse_totals(columns, column, is_matrix=file.layout == "matrix")
        columns.refuse_blank(column)
        plausibility.refuse_rounded_ids(columns, column)
        if file.missing_ids is None:
            plausibility.refuse_null_ids(columns, column)
    return columns


def _settled_by_values(columns: FetchedColumns, file: RatingsFile, roles: dict[str, int]) -> dict[str, int]:
    """The roles of a table with a column of ratings, once its values are known."""
    values = columns.numbers[roles["rating"]]
    if not file.scale:
        plausibility.refuse_dates(columns, roles["rating"])
    is_rating = np.abs(values) < -UNRATED
    if (is_rating | np.isinf(values)).all():  # A rating in every row makes it a table of ratings, whatever else it has.
        roles = {role: column for role, column in roles.items() if role not in EVENT_ROLES or role in file.columns}
    called_ratings = "rating" in file.columns or file.scale or file.grades or file.criteria or file.unrated
    is_open = columns.table.header is None and not called_ratings and "count" not in file.columns
    if is_open and look_like_counts(values if is_rating.all() else values[is_rating]):
        return {"count" if role == "rating" else role: column for role, column in roles.items()}
    return roles


def check_values(columns: FetchedColumns, file: RatingsFile, roles: dict[str, int], criteria: dict[str, int]) -> None:
    """Refuse the rows whose type, count, ratings or time cannot be used. Afterwards, NaN is the only mark in those."""
    for role in ("rating", "count"):
        if role in roles:
            _leave_out(columns, columns.numbers[roles[role]] == MISSING, "not rated", f"{role} is listed in `missing`")
    if "event" in roles:
        columns.refuse_blank(roles["event"])
        if (types := len(columns.ids[roles["event"]].names)) > MAX_EVENT_TYPES:
            raise TastebridgeError(
                f"{columns.table.label(roles['event'])} has {types:,} types of event, and the limit is "
                f"{MAX_EVENT_TYPES:,}; name another column, or none with `columns: {{event: null}}`"
            )
    if "count" in roles:
        counts = columns.numbers[roles["count"]]
        if "event" in roles:  # A purchase has a quantity, and a view has none.
            counts[np.isnan(counts)] = 1
        counts[counts == UNRATED] = 1
        problem = "is no count, which is a number from 0; `missing` or `decimal` can explain it"
        columns.refuse(~np.isfinite(counts) | (counts < 0), roles["count"], problem)
    if "rating" in roles:
        if "event" not in roles:
            columns.refuse(np.isnan(columns.numbers[roles["rating"]]), roles["rating"], f"holds no rating; {_BLANK}")
        _check_ratings(columns, roles["rating"], file.scale)
    for name, column in criteria.items():
        _check_ratings(columns, column, file.criterion_scales.get(name, file.scale))
    if "time" in roles and not np.isnan(times := columns.numbers[roles["time"]]).all():
        fix = "ignore times with `columns: {time: null}`"
        columns.refuse(np.isnan(times), roles["time"], f"is blank; fill it in, or {fix}")
        columns.refuse(np.isinf(times), roles["time"], f"is no date or epoch time; set `day_first`, or {fix}")


def _check_ratings(columns: FetchedColumns, column: int, scale: Scale | None) -> None:
    values = columns.numbers[column]
    values[values <= UNRATED] = np.nan
    problem = "is not a plain number; `grades`, `unrated`, `missing` or `decimal` can explain it"
    columns.refuse(np.isinf(values), column, problem)
    if scale:
        low, high = scale
        columns.refuse(
            (values < low) | (values > high), column, f"is outside the scale {low:g} to {high:g}; {NOT_A_RATING}"
        )


def _leave_out(columns: FetchedColumns, rows: Mask, fact: str, reason: str) -> None:
    if count := np.count_nonzero(rows & columns.keep):
        detected, key = columns.table.detected, f"rows {fact}"
        columns.keep &= ~rows
        detected[key] = str(int(detected.get(key, 0)) + count)
        log.info(f"{columns.table.file.origin}: left out {count:,} of the rows, whose {reason}")


def records_of(
    columns: FetchedColumns, file: RatingsFile, roles: dict[str, int], criteria: dict[str, int], origin: str
) -> RatingRecords:
    if not columns.keep.any():
        raise TastebridgeError("no usable row is left")
    table = columns.table
    ids = {role: columns.kept_ids(column) for role, column in roles.items() if role in _TEXT_ROLES}
    numbers = {role: columns.kept(columns.numbers[column]) for role, column in roles.items() if role not in ids}
    numbers = {role: values for role, values in numbers.items() if not np.isnan(values).all()}
    criteria = criteria if "rating" in numbers else {}
    others = rivals(table, file, roles, list(criteria.values()))
    detected = table.detected | {
        role: table.label(roles[role]) + others.get(role, "") for role in roles if role in ids | numbers
    }
    detected |= {f"criterion {name}": table.label(column) for name, column in criteria.items()}
    if table.skipped:
        detected["rows skipped"] = str(table.skipped)
    return RatingRecords(
        origin=origin,
        users=ids["user"] if "user" in ids else IdColumn(ids["item"].codes * 0, [ANONYMOUS]),
        items=ids["item"],
        values=numbers.get("rating"),
        times=in_seconds(numbers["time"]) if "time" in numbers else None,
        criteria={name: columns.kept(columns.numbers[column]) for name, column in criteria.items()},
        scale=file.scale if "rating" in numbers else None,
        criterion_scales=dict(file.criterion_scales),
        detected=detected,
        domains=ids.get("domain"),
        quantities=numbers.get("count"),
        types=ids.get("event"),
        event_ids=ids.get("event_id"),
    )
