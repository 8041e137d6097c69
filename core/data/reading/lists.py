"""Read pairs, id lists and titles."""

from collections.abc import Container
from typing import Literal

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.diagnosis.lookalikes import loose
from tastebridge.core.data.reading.opening import open_table
from tastebridge.core.data.reading.plausibility import refuse_rounded_ids
from tastebridge.core.data.reading.records import IdColumn
from tastebridge.core.data.reading.roles import cannot_tell, find_roles, free_columns, is_usual, plain, require
from tastebridge.core.data.reading.scan import scan
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.table import CellTable, log
from tastebridge.core.data.reading.times import looks_like_times
from tastebridge.core.data.reading.values import NUMBER, USUAL_BLANKS

MAX_UNNAMED_COLUMNS = 4
"""A table without a header is taken as user, item, rating and time; a wider one must be explained."""


def read_pairs(file: TableFile) -> tuple[IdColumn, IdColumn]:
    """The user and the item of each row, in order. Other columns are ignored."""
    with open_table(file) as table:
        require_rows(table)
        roles = find_roles(table, ("user", "item"))
        require(table, roles, ("user", "item"), by_position=len(free_columns(table, ())) <= MAX_UNNAMED_COLUMNS)
        columns = scan(table, roles.values())
        for column in roles.values():
            columns.refuse_blank(column)
            refuse_rounded_ids(columns, column)
        return columns.kept_ids(roles["user"]), columns.kept_ids(roles["item"])


def require_rows(table: CellTable) -> None:
    if not table.rows:
        raise TastebridgeError("has no rows of data")


def read_ids(
    file: TableFile, role: Literal["user", "item"], known: Container[str], *, must_be_sure: bool = False
) -> list[str]:
    """The distinct ids of a list, or of the role's column in a wider table, in order of first appearance.

    For items, and with `must_be_sure` for users, it stops where another column could be meant.
    """
    with open_table(file, known, may_be_list=True) as table:
        if not table.rows:
            log.warning("%s lists no %ss", file.origin, role)
            return []
        column = _find_id_column(table, role, known)
        if (role == "item" or must_be_sure) and not find_roles(table, [role]):
            _refuse_doubt(table, role, column, known)
        columns = scan(table, [column])
        columns.refuse_blank(column)
        return list(dict.fromkeys(columns.kept_texts(column)))


def _find_id_column(table: CellTable, role: str, known: Container[str]) -> int:
    if found := find_roles(table, [role]) or plain_id(table, role):
        return found[role]
    candidates = free_columns(table, ())
    if table.header:
        other = "item" if role == "user" else "user"
        candidates = [column for column in candidates if not is_usual(table.header[column], other)]
    if len(free_columns(table, ())) > 1:
        candidates = [column for column in candidates if mostly_known(table.sampled(column), known)]
        # Small whole numbers are ids in every column, but the usual layouts all begin with the user.
        if role == "user" and not table.header and 0 in candidates and len(table.sample) > 1:
            return 0
    if len(candidates) != 1:
        raise cannot_tell(table, role)
    return candidates[0]


def _refuse_doubt(table: CellTable, role: str, column: int, known: Container[str]) -> None:
    """Row numbers look like small ids, and a deny list that is read from the wrong column denies the wrong items."""
    others = [other for other in free_columns(table, [column]) if not _is_another_role(table, other)]
    for other in others:
        if any(cell in known or loose(cell) in known for cell in table.sampled(other)):
            raise cannot_tell(table, role, f"{table.label(column)} and {table.label(other)} could each be the {role}")
    cells = table.sampled(column)
    if others and len(cells) > 1 and any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1)):
        raise cannot_tell(table, role, f"{table.label(column)} may hold row numbers, not {role}s")


def _is_another_role(table: CellTable, column: int) -> bool:
    return any(is_usual(table.header[column], role) for role in ("user", "rating", "time")) if table.header else False


def mostly_known(cells: list[str], known: Container[str]) -> bool:
    return sum(cell in known for cell in cells) >= len(cells) / 2


def plain_id(table: CellTable, role: str) -> dict[str, int]:
    """Where a table has one kind of id, its column may be called just that."""
    names = [plain(name) for name in table.header or ()]
    return {role: names.index("id")} if "id" in names else {}


def read_titles(file: TableFile) -> dict[str, str]:
    """Item id to title. An item with a blank title is left out, and of two titles the later counts."""
    with open_table(file) as table:
        require_rows(table)
        roles = plain_id(table, "item") | find_roles(table, ("title", "item"))
        if "title" not in roles and table.header is None and table.width > 2:
            # A year or a number may stand before the title. The first column is the item's.
            worded = (column for column in free_columns(table, [0, *roles.values()]) if _has_words(table, column))
            roles["title"] = next(worded, 1)
        require(table, roles, ("item", "title"), by_position=True)
        columns = scan(table, [roles["item"], roles["title"]])
        columns.refuse_blank(roles["item"])
        rows = zip(columns.kept_texts(roles["item"]), columns.kept_texts(roles["title"]), strict=True)
        return {item: title for item, title in rows if title}


def _has_words(table: CellTable, column: int) -> bool:
    cells = [cell for cell in table.sampled(column) if cell.lower() not in ("", *USUAL_BLANKS)]
    return sum(bool(NUMBER.fullmatch(cell)) or looks_like_times([cell]) for cell in cells) < len(cells) / 2
