"""Which columns of a table of ratings or events play which roles."""

from contextlib import nullcontext, suppress

from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.reading.layouts import refuse_other_layouts
from tastebridge.core.data.reading.lists import MAX_UNNAMED_COLUMNS
from tastebridge.core.data.reading.plausibility import counts_the_rows
from tastebridge.core.data.reading.roles import (
    EVENT_ROLES,
    cannot_tell,
    find_column,
    find_roles,
    free_columns,
    plain,
    require,
)
from tastebridge.core.data.reading.settings import RatingsFile
from tastebridge.core.data.reading.table import CellTable
from tastebridge.core.data.reading.times import look_like_day_numbers, looks_like_times


def find_criteria(table: CellTable, file: RatingsFile) -> dict[str, int]:
    if isinstance(file.criteria, dict):
        criteria = {name: find_column(table, column) for name, column in file.criteria.items()}
    else:
        criteria = {}
        for given in file.criteria:
            column = find_column(table, given)
            own_name = table.header[column] if table.header and column < table.width else ""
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
    if file.layout is None and not {"user", "item"} <= roles.keys():
        refuse_other_layouts(table)
    narrow = len(free_columns(table, criteria)) <= MAX_UNNAMED_COLUMNS
    require(table, roles, ("user", "item"), by_position=narrow and not {0, 1} & set(criteria))
    free = free_columns(table, [*criteria, *roles.values()])
    if table.header is not None:  # Exported events have these two, and neither could be a rating.
        free = [column for column in free if plain(table.header[column]) not in ("eventid", "domain")]
    if table.header is None and narrow:
        free = [column for column in free if column or not counts_the_rows(table.sampled(column))]
        if free and "time" not in file.columns:
            last, follows_rating = table.sampled(free[-1]), len(free) > 1 and not implicit and "rating" not in roles
            if looks_like_times(last) or (follows_rating and look_like_day_numbers(last)):
                roles["time"] = free.pop()
        # `time: null` accounts for one more column, after the rating.
        if "rating" not in roles and not implicit and 0 < len(free) <= 1 + (file.columns.get("time", "") is None):
            roles["rating"] = free[0]
    if "rating" not in roles and (criteria or (free and not implicit)):
        other_fix = "" if criteria else ", or `implicit: true` if there are no ratings"
        if not criteria and "time" not in roles:
            other_fix += "; `columns: {time: ...}` names a column that gives the order of events"
        raise cannot_tell(table, "rating", other_fix=other_fix)
    return roles


def find_event_roles(table: CellTable, file: RatingsFile, roles: dict[str, int], criteria: list[int]) -> dict[str, int]:
    """The columns of event types and of counts, given the other roles.

    Their usual names do not count where the settings ask for the pairs alone, nor those of counts beside ratings.
    """
    taken, pairs_alone = [*criteria, *roles.values()], file.implicit or file.columns.get("rating", "") is None
    found = find_roles(table, [role for role in EVENT_ROLES if role in file.columns], taken)
    # Beside ratings these columns are optional, so two that could be the same one are no reason to stop.
    with suppress(TastebridgeError) if "rating" in roles else nullcontext():
        if "event" not in file.columns and not pairs_alone:
            found |= find_roles(table, ["event"], [*taken, *found.values()])
        if "count" not in file.columns and ("event" in found or not (pairs_alone or "rating" in roles)):
            found |= find_roles(table, ["count"], [*taken, *found.values()])
    return found


def rivals(table: CellTable, file: RatingsFile, roles: dict[str, int], criteria: list[int]) -> dict[str, str]:
    """By role, words on an unused column that could have played it too, such as `parent_asin` beside `asin`."""
    header, found = table.header, {}
    for role in {"user", "item", "rating"} & roles.keys() - file.columns.keys():
        if header and roles[role] < len(header):
            unused = free_columns(table, [*roles.values(), *criteria])
            own = plain(header[roles[role]])
            if alike := [header[column] for column in unused if plain(header[column]).endswith(own)]:
                found[role] = f" (not '{alike[0]}')"
    return found
