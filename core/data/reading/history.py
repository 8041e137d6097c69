"""Read the ratings of people or items that a model has never seen."""

from collections.abc import Container, Sequence
from typing import ClassVar

from tastebridge.core.data.reading.lists import mostly_known, require_rows
from tastebridge.core.data.reading.opening import open_table
from tastebridge.core.data.reading.ratings import find_criteria, find_event_roles, find_rating_roles, records_in
from tastebridge.core.data.reading.records import RatingRecords
from tastebridge.core.data.reading.roles import EVENT_ROLES, find_roles, free_columns, plain, require
from tastebridge.core.data.reading.settings import RatingsFile
from tastebridge.core.data.reading.table import log


class HistoryFile(RatingsFile):
    roles: ClassVar[tuple[str, ...]] = (*RatingsFile.roles, "domain")


def read_history(file: HistoryFile, items: Container[str], criteria: Sequence[str]) -> RatingRecords:
    """As ratings, but one person's history needs no user column. Those of `criteria` in the header are read too."""
    with open_table(file, items, may_be_list=True) as table:
        require_rows(table)
        header = {plain(name) for name in table.header or ()}
        present = file.criteria or tuple(name for name in criteria if plain(name) in header)
        columns = find_criteria(table, file.model_copy(update={"criteria": present}))
        roles = find_roles(table, [role for role in file.roles if role not in EVENT_ROLES], list(columns.values()))
        if table.header is not None:
            has_users = "user" in roles
        else:
            begins_with_items = table.width == 1 or mostly_known(table.sampled(0), items)
            has_users = len(free_columns(table, ())) > 2 or not begins_with_items
        if has_users:
            roles = find_rating_roles(table, file, list(columns.values()))
        else:
            roles |= find_event_roles(table, file, roles, list(columns.values()))
            unexplained = free_columns(table, [*roles.values(), *columns.values()])
            rated = (
                len(unexplained) > ("item" not in roles) and not file.implicit and roles.keys().isdisjoint(EVENT_ROLES)
            )
            rated = rated or bool(columns)
            require(table, roles, ("item", "rating")[: 1 + rated], by_position=True)
            if ignored := free_columns(table, [*roles.values(), *columns.values()]):
                note = "%s: read as one person's history, without %s; if that holds users, name it in `columns`"
                log.info(note, file.origin, table.label(ignored[0]))
        return records_in(table, file, roles, columns)
