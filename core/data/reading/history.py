"""Read the ratings of people or items that a model has never seen."""

from collections.abc import Container, Sequence
from typing import ClassVar

from tastebridge.core.data.reading.lists import mostly_known, require_rows
from tastebridge.core.data.reading.opening import open_table
from tastebridge.core.data.reading.rating_roles import find_criteria, find_event_roles, find_rating_roles
from tastebridge.core.data.reading.ratings import check_values, records_of, scan_events
from tastebridge.core.data.reading.records import IdColumn, RatingRecords
from tastebridge.core.data.reading.roles import EVENT_ROLES, find_roles, free_columns, is_usual, plain, require
from tastebridge.core.data.reading.settings import RatingsFile
from tastebridge.core.data.reading.table import CellTable, log
from tastebridge.core.data.reading.times import looks_like_times
from tastebridge.core.data.reading.values import NUMBER

_HIGHEST_USUAL_RATING = 10


class HistoryFile(RatingsFile):
    roles: ClassVar[tuple[str, ...]] = (*RatingsFile.roles, "domain", "year")


class EventsFile(HistoryFile):
    roles: ClassVar[tuple[str, ...]] = (*RatingsFile.roles, "domain", "event_id")


def read_history(file: HistoryFile, items: Container[str], criteria: Sequence[str]) -> RatingRecords:
    """As ratings, but one person's history needs no user column. Those of `criteria` in the header are read too.

    Titles may stand for the items. With a column of years, one that is not among `items` becomes `Title (year)`.
    """
    with open_table(file, items, may_be_list=True) as table:
        require_rows(table)
        header = {plain(name) for name in table.header or ()}
        present = file.criteria or tuple(name for name in criteria if plain(name) in header)
        criterion_columns = find_criteria(table, file.model_copy(update={"criteria": present}))
        roles = _find_history_roles(table, file, items, list(criterion_columns.values()))
        columns = scan_events(table, file, roles, criterion_columns)
        check_values(columns, file, roles, criterion_columns)
        if "year" in roles:
            columns.ids[roles["item"]] = _with_years(columns.ids[roles["item"]], columns.ids[roles["year"]], items)
        return records_of(columns, file, roles, criterion_columns, file.origin)


def _find_history_roles(
    table: CellTable, file: HistoryFile, items: Container[str], criteria: list[int]
) -> dict[str, int]:
    if not find_roles(table, ["item"], criteria) and (titles := find_roles(table, ["title"], criteria)):
        table.file = table.file.model_copy(update={"columns": table.file.columns | {"item": titles["title"] + 1}})
    roles = find_roles(table, [role for role in file.roles if role not in EVENT_ROLES], criteria)
    if table.header is None and "time" not in file.columns:
        last = free_columns(table, [0, *roles.values(), *criteria])[-1:]
        if last and looks_like_times(cells := table.sampled(last[0])) and not mostly_known(cells, items):
            roles["time"] = last[0]
    if "user" in roles or (table.header is None and _begins_with_users(table, roles, items)):
        roles = find_rating_roles(table, file, criteria)
    else:
        roles |= find_event_roles(table, file, roles, criteria)
        unexplained = free_columns(table, [*roles.values(), *criteria])
        is_rated = (
            len(unexplained) > ("item" not in roles) and not file.implicit and roles.keys().isdisjoint(EVENT_ROLES)
        )
        require(table, roles, ("item", "rating")[: 1 + (is_rated or bool(criteria))], by_position=True)
        if ignored := free_columns(table, [*roles.values(), *criteria]):
            note = "%s: read as one person's history, without %s; if that holds users, name it in `columns`"
            log.info(note, file.origin, table.label(ignored[0]))
    names = dict(enumerate(table.header or ()))
    if "year" not in file.columns and not is_usual(names.get(roles["item"], ""), "title"):
        roles.pop("year", None)
    return roles


def _begins_with_users(table: CellTable, roles: dict[str, int], items: Container[str]) -> bool:
    """For a table without a header. Small numbers may be users, items and ratings alike."""
    if table.width == 1 or roles.get("item") == 0:
        return False
    free = free_columns(table, [roles["time"]] if "time" in roles else [])
    if len(free) > 2 or table.file.layout not in (None, "rows") or not mostly_known(table.sampled(0), items):
        return True
    if "time" not in roles or len(free) < 2 or not mostly_known(second := table.sampled(free[1]), items):
        return False
    return not all(NUMBER.fullmatch(cell) and float(cell.replace(",", ".")) <= _HIGHEST_USUAL_RATING for cell in second)


def _with_years(titles: IdColumn, years: IdColumn, items: Container[str]) -> IdColumn:
    pairs = (
        (titles.names[title], years.names[year].removesuffix(".0"))
        for title, year in zip(titles.codes, years.codes, strict=True)
    )
    return IdColumn.of([title if title in items or not year else f"{title} ({year})" for title, year in pairs])
