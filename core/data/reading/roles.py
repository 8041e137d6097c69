"""Which column plays which role."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.reading.settings import Column
from tastebridge.core.data.reading.table import CellTable


def _spellings(stems: str, *endings: str) -> set[str]:
    return {stem + ending for stem in stems.split() for ending in endings or [""]}


_USERS = "user customer reviewer member visitor reader listener person"
_ITEMS = "item movie film product book album track song game anime place hotel restaurant business beer article"
USUAL_NAMES: dict[str, list[set[str]]] = {
    "user": [_spellings(_USERS, "", "id") | {"uid", "users"}, _spellings(_USERS, "name")],
    "item": [
        _spellings(_ITEMS, "id") | _spellings("item items iid"),
        _spellings(_ITEMS) | _spellings("asin isbn sku"),
        _spellings(_ITEMS, "name", "title") | _spellings("title artist artistid"),
    ],
    "rating": [
        _spellings("rating ratings overall overallrating overallscore reviewoverall"),
        _spellings("stars score grade starrating userrating bookrating") | _spellings("my your own personal", "rating"),
    ],
    "time": [
        _spellings("time timestamp datetime unixtime unixreviewtime"),
        _spellings("date ts ratedat createdat reviewtime reviewdate"),
    ],
    "event": [_spellings("event action behavior behaviour", "", "type", "name")],
    "count": [_spellings("plays playcount count quantity"), _spellings("hours weight")],
    "title": [_spellings(_ITEMS, "title") | {"title"}, _spellings(_ITEMS, "name") | {"name"}],
    "domain": [{"domain"}],
    "event_id": [{"eventid"}],
    "year": [{"year", "releaseyear"}],
    "source": [{"source", "sourceid"}],
    "target": [{"target", "targetid"}],
}
"""By role, groups of names in order of preference. Two columns from one group are ambiguous."""
EVENT_ROLES = ("event", "count")
ANY_USUAL_NAME = {"id"}.union(
    *(group for role in USUAL_NAMES.keys() - {*EVENT_ROLES, "year"} for group in USUAL_NAMES[role])
)
"""The names that show a line to be a header. Words such as `action` and `weight` are as common in data."""


def plain(name: str) -> str:
    """A column name without its case, spacing, punctuation or RecBole type."""
    name = re.sub(r":(token|float)(_seq)?$", "", unicodedata.normalize("NFKC", name).strip().casefold())
    return re.sub(r"[\W_]+", "", name) or name


def is_usual(name: str, role: str) -> bool:
    return any(plain(name) in group for group in USUAL_NAMES[role])


def find_column(table: CellTable, column: Column) -> int:
    """The index of a column that the user named."""
    if isinstance(column, str):
        for spell in (str, plain):
            matches = [index for index, name in enumerate(table.header or ()) if spell(name) == spell(column)]
            if len(matches) > 1:
                raise TastebridgeError(f"{len(matches)} columns are called '{column}'; give a position instead")
            if matches:
                return matches[0]
        for index, name in table.partitions.items():
            if plain(name) == plain(column):
                return index
        if not column.isdecimal():
            if table.header is None:
                raise TastebridgeError(f"no header names a column '{column}'; give its position, counted from 1")
            raise TastebridgeError(unknown("column", column, table.header))
    if not 1 <= int(column) <= table.width:
        raise TastebridgeError(f"there is no column {column}; the columns are 1 to {table.width}")
    return int(column) - 1


def find_roles(table: CellTable, roles: Iterable[str], taken: Collection[int] = ()) -> dict[str, int]:
    """The columns of those roles that the settings or the header name. `taken` columns have another use."""
    named = table.file.columns
    found: dict[str, int] = {}
    for role in sorted(roles, key=lambda role: role not in named):
        used = {*taken, *found.values()}
        if (column := named.get(role)) is not None:
            found[role] = find_column(table, column)
            if found[role] in used:
                raise TastebridgeError(f"{table.label(found[role])} is given two roles; check `columns` and `criteria`")
        elif role not in named:
            groups = (
                [index for index, name in names.items() if index not in used and plain(name) in group]
                for names in (dict(enumerate(table.header or ())), table.partitions)
                for group in USUAL_NAMES[role]
            )
            matches = next(filter(None, groups), [])
            if len(matches) > 1:
                raise cannot_tell(table, role, f"{' and '.join(map(table.label, matches))} could each be the {role}")
            if matches:
                found[role] = matches[0]
    return found


def free_columns(table: CellTable, used: Collection[int]) -> list[int]:
    """Columns that have no role yet and may hold data."""
    if table.header is not None:
        return [index for index, name in enumerate(table.header) if name and index not in used]
    return [index for index in range(table.width) if index not in used and any(table.sampled(index))]


def require(table: CellTable, found: dict[str, int], roles: Iterable[str], *, by_position: bool) -> None:
    """Make sure that `found` has these roles. With `by_position`, a table without a header has them in this order."""
    for index, role in enumerate(roles):
        if role not in found:
            if table.header is not None or not by_position or index >= table.width or index in found.values():
                raise cannot_tell(table, role)
            found[role] = index


def cannot_tell(table: CellTable, role: str, problem: str = "", other_fix: str = "") -> TastebridgeError:
    problem = problem or f"cannot tell which column is the {role}"
    if table.header is None:
        seen, value = f"no header; {counted(table.width, 'columns')}", "POSITION"
    else:
        seen, value = f"the header has {', '.join(table.header):.300}", "NAME"
    if table.width == 1 and "separator" in table.detected:
        other_fix += ", or set `separator`"
    if table.header is None and table.width > 4 and role in ("user", "item") and table.file.layout is None:
        other_fix += ", or set `layout` if it has no row per event"
    return TastebridgeError(f"{problem} ({seen}); set `columns: {{{role}: {value}}}`{other_fix}")
