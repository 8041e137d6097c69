"""Read one domain's ratings."""

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.events import Scale
from tastebridge.core.data.reading.lists import MAX_UNNAMED_COLUMNS, fetch_pairs, require_rows
from tastebridge.core.data.reading.opening import open_table
from tastebridge.core.data.reading.records import ANONYMOUS, IdColumn, RatingRecords
from tastebridge.core.data.reading.roles import EVENT_ROLES, cannot_tell, find_column, find_roles, free_columns, require
from tastebridge.core.data.reading.settings import RatingsFile
from tastebridge.core.data.reading.table import CellTable, FetchedColumns, log
from tastebridge.core.data.reading.values import NOT_RATED, in_seconds, looks_like_times, rating_sql, time_sql
from tastebridge.core.data.values import far_values, look_like_counts


def read_ratings(file: RatingsFile) -> RatingRecords:
    """The rows in file order, repeated pairs included."""
    with open_table(file) as table:
        require_rows(table)
        criteria = find_criteria(table, file)
        return records_in(table, file, find_rating_roles(table, file, list(criteria.values())), criteria)


def records_in(table: CellTable, file: RatingsFile, roles: dict[str, int], criteria: dict[str, int]) -> RatingRecords:
    rated = [roles["rating"], *criteria.values()] if "rating" in roles else []
    numbers = {f"rating{column}": rating_sql(column, file) for column in rated}
    if rated and file.unrated:
        as_missing = file.model_copy(update={"missing": file.unrated})
        numbers |= {f"unrated{column}": f"{rating_sql(column, as_missing)} = {NOT_RATED}" for column in rated}
    if "count" in roles:
        numbers["count"] = rating_sql(roles["count"], file)
    if "time" in roles:
        numbers["time"] = time_sql(table, roles["time"], file.day_first)
    columns = fetch_pairs(table, roles, numbers)
    for column in rated if file.unrated else ():
        columns.numbers[f"rating{column}"][columns.numbers[f"unrated{column}"]] = np.nan
    is_history = "domain" in file.roles  # It is held to its model's scale.
    if rated and not is_history:
        roles = _settled_by_values(columns, file, roles)
        rated = rated if "rating" in roles else []
    if "event" in roles:
        columns.refuse_blank(roles["event"])
    if "count" in roles:
        _check_counts(columns, roles["count"], file, "event" in roles)
    if rated:
        _check_overall(columns, roles["rating"], file, "event" in roles)
        if not file.scale and not is_history:
            _refuse_far_values(columns, roles["rating"])
    for name, column in criteria.items():
        _check_ratings(columns, column, file.criterion_scales.get(name, file.scale))
    if "time" in roles and np.isnan(columns.numbers["time"]).all():
        roles = {role: column for role, column in roles.items() if role != "time"}
    if "time" in roles:
        times, fix = columns.numbers["time"], "ignore times with `columns: {time: null}`"
        columns.refuse(np.isnan(times), roles["time"], f"is blank; fill it in, or {fix}")
        columns.refuse(np.isinf(times), roles["time"], f"is no date or epoch time; set `day_first`, or {fix}")
    if not columns.keep.any():
        raise TastebridgeError("no usable row is left")
    kept = {name: columns.kept(values) for name, values in columns.numbers.items()}
    detected = table.detected | {role: table.label(column) for role, column in roles.items()}
    detected |= {f"criterion {name}": table.label(column) for name, column in criteria.items()}
    if table.skipped:
        detected["rows skipped"] = str(table.skipped)
    if rated and np.isnan(kept[f"rating{rated[0]}"]).all():
        rated, criteria = [], {}
    items = columns.kept_ids(roles["item"])
    return RatingRecords(
        origin=file.origin,
        users=columns.kept_ids(roles["user"]) if "user" in roles else IdColumn(items.codes * 0, [ANONYMOUS]),
        items=items,
        values=kept[f"rating{rated[0]}"] if rated else None,
        times=in_seconds(kept["time"]) if "time" in roles else None,
        criteria={name: kept[f"rating{column}"] for name, column in criteria.items()},
        scale=file.scale if rated else None,
        criterion_scales=dict(file.criterion_scales),
        detected=detected,
        domains=columns.kept_ids(roles["domain"]) if "domain" in roles else None,
        quantities=kept["count"] if "count" in roles else None,
        types=columns.kept_ids(roles["event"]) if "event" in roles else None,
    )


def _settled_by_values(columns: FetchedColumns, file: RatingsFile, roles: dict[str, int]) -> dict[str, int]:
    """The roles of a table with a column of ratings, once its values are known."""
    values = columns.numbers[f"rating{roles['rating']}"]
    if not np.isnan(values).any():  # A rating in every row makes it a table of ratings, whatever else it has.
        roles = {role: column for role, column in roles.items() if role not in EVENT_ROLES or role in file.columns}
    called_ratings = "rating" in file.columns or file.scale or file.grades or file.criteria or file.unrated
    is_open = columns.table.header is None and not called_ratings and "count" not in file.columns
    if is_open and look_like_counts(values[np.isfinite(values)]):
        columns.numbers["count"] = values
        return {"count" if role == "rating" else role: column for role, column in roles.items()}
    return roles


def find_event_roles(table: CellTable, file: RatingsFile, roles: dict[str, int], criteria: list[int]) -> dict[str, int]:
    """The columns of event types and of counts, given the other roles.

    Their usual names do not count where the settings ask for the pairs alone, nor those of counts beside ratings.
    """
    taken, pairs_alone = [*criteria, *roles.values()], file.implicit or file.columns.get("rating", "") is None
    found = find_roles(table, ["event"] if "event" in file.columns or not pairs_alone else [], taken)
    if "count" in file.columns or found or not (pairs_alone or "rating" in roles):
        found |= find_roles(table, ["count"], [*taken, *found.values()])
    return found


def find_criteria(table: CellTable, file: RatingsFile) -> dict[str, int]:
    if isinstance(file.criteria, dict):
        criteria = {name: find_column(table, column) for name, column in file.criteria.items()}
    else:
        criteria = {}
        for given in file.criteria:
            column = find_column(table, given)
            own_name = table.header[column] if table.header else ""
            criteria[own_name or f"column{column + 1}" if str(given).isdecimal() else str(given)] = column
    if len(set(criteria.values())) < len(file.criteria):
        raise TastebridgeError("`criteria` lists a column twice")
    for name in file.criterion_scales.keys() - criteria.keys():
        raise TastebridgeError(f"`criterion_scales` has an {unknown('criterion', name, criteria)}")
    return criteria


def find_rating_roles(table: CellTable, file: RatingsFile, criteria: list[int]) -> dict[str, int]:
    implicit = file.implicit or file.columns.get("rating", "") is None
    wanted = [role for role in file.roles if role not in EVENT_ROLES and (role != "rating" or not implicit)]
    roles = find_roles(table, wanted, criteria)
    roles |= find_event_roles(table, file, roles, criteria)
    implicit = implicit or (not roles.keys().isdisjoint(EVENT_ROLES) and table.header is not None)
    narrow = len(free_columns(table, criteria)) <= MAX_UNNAMED_COLUMNS
    require(table, roles, ("user", "item"), by_position=narrow and not {0, 1} & set(criteria))
    free = free_columns(table, [*criteria, *roles.values()])
    if table.header is None and narrow:
        if free and "time" not in file.columns and looks_like_times(table.sampled(free[-1])):
            roles["time"] = free.pop()
        # `time: null` accounts for one more column, after the rating.
        if "rating" not in roles and not implicit and 0 < len(free) <= 1 + (file.columns.get("time", "") is None):
            roles["rating"] = free[0]
    if "rating" not in roles and (criteria or (free and not implicit)):
        other_fix = "" if criteria else ", or `implicit: true` if there are no ratings"
        raise cannot_tell(table, "rating", other_fix=other_fix)
    if "rating" not in roles and not implicit:
        log.info("%s has no rating column, so it is read as implicit feedback", file.origin)
    return roles


def _check_counts(columns: FetchedColumns, column: int, file: RatingsFile, has_types: bool) -> None:
    counts = columns.numbers["count"]
    _leave_out_missing(columns, counts, file)
    if has_types:  # A purchase has a quantity, and a view has none.
        counts[np.isnan(counts)] = 1
    problem = "is no count, which is a number from 0; if the row is no event, list it in `missing`"
    columns.refuse(~np.isfinite(counts) | (counts < 0), column, problem)


def _leave_out_missing(columns: FetchedColumns, values: Floats, file: RatingsFile) -> None:
    if count := int((np.isneginf(values) & columns.keep).sum()):
        columns.keep &= ~np.isneginf(values)
        columns.table.detected["rows not rated"] = str(count)
        log.info("%s: left out %s of the rows, whose rating is listed in `missing`", file.origin, f"{count:,}")


def _check_overall(columns: FetchedColumns, column: int, file: RatingsFile, has_types: bool) -> None:
    values = columns.numbers[f"rating{column}"]
    _leave_out_missing(columns, values, file)
    if not has_types:
        blank = np.isnan(values) & ~columns.numbers.get(f"unrated{column}", np.False_)
        columns.refuse(blank, column, "holds no rating; if that means 'not rated', list it in `missing` or `unrated`")
    _check_ratings(columns, column, file.scale)


def _refuse_far_values(columns: FetchedColumns, column: int) -> None:
    values, far = columns.numbers[f"rating{column}"], np.zeros_like(columns.keep)
    rated = columns.keep & ~np.isnan(values)
    far[rated] = far_values(values[rated])
    if far.any():
        others = values[rated & ~far]
        columns.refuse(
            far,
            column,
            f"is far from the other ratings, {others.min():g} to {others.max():g}; "
            "if it means 'not rated', list it in `missing`, and if it is right, declare the `scale`",
        )


def _check_ratings(columns: FetchedColumns, column: int, scale: Scale | None) -> None:
    values = columns.numbers[f"rating{column}"]
    values[np.isneginf(values)] = np.nan
    columns.refuse(np.isinf(values), column, "is not a plain number; `grades`, `missing` or `decimal` can explain it")
    if scale:
        low, high = scale
        problem = f"is outside the scale {low:g} to {high:g}; if it means 'not rated', list it in `missing`"
        columns.refuse((values < low) | (values > high), column, problem)
