"""Read the table that says which source id is which target id."""

from collections import ChainMap
from collections.abc import Collection
from itertools import product

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.lists import require_rows
from tastebridge.core.data.reading.opening import open_table
from tastebridge.core.data.reading.roles import cannot_tell, find_roles, free_columns
from tastebridge.core.data.reading.scan import FetchedColumns, scan
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.table import log

_CLEAR_LEAD = 2
"""Numeric ids also match by chance, so the best two columns must link this many times more rows than any others."""


def read_links(file: TableFile, source_ids: Collection[str], target_ids: Collection[str]) -> dict[str, str]:
    """Source id to target id, for each row that has both."""
    sources, targets = dict.fromkeys(source_ids), dict.fromkeys(target_ids)
    with open_table(file, ChainMap(sources, targets)) as table:
        require_rows(table)
        roles = find_roles(table, ("source", "target"))
        free = free_columns(table, roles.values())
        for_source, for_target = ([roles[role]] if role in roles else free for role in ("source", "target"))
        if len({*for_source, *for_target}) < 2:
            raise cannot_tell(table, "target")
        columns = scan(table, {*for_source, *for_target})
        in_source = {column: columns.where(column, sources.__contains__) for column in for_source}
        in_target = {column: columns.where(column, targets.__contains__) for column in for_target}
        linked = {
            (a, b): int((in_source[a] & in_target[b]).sum()) for a, b in product(for_source, for_target) if a != b
        }
        (source, target), *others = sorted(linked, key=linked.__getitem__, reverse=True)
        if not linked[source, target]:
            raise TastebridgeError("no row links an id of the source to an id of the target")
        if others and linked[source, target] < _CLEAR_LEAD * linked[others[0]]:
            raise cannot_tell(
                table, "source", "more than one pair of columns fits the two domains' ids", " and `target` likewise"
            )
        if others:
            log.info("%s: %s has the source's ids, %s the target's", file.origin, *map(table.label, (source, target)))
        columns.keep &= columns.where(source, bool) & columns.where(target, bool)
        _refuse_conflicts(columns, source, target, np.flatnonzero(in_source[source] & columns.keep))
        return dict(zip(columns.kept_texts(source), columns.kept_texts(target), strict=True))


def _refuse_conflicts(columns: FetchedColumns, source: int, target: int, rows: Rows) -> None:
    source_codes, target_codes = columns.ids[source].codes[rows], columns.ids[target].codes[rows]
    _, first, group = np.unique(source_codes, return_index=True, return_inverse=True)
    conflicts = np.zeros_like(columns.keep)
    conflicts[rows] = target_codes != target_codes[first][group]
    columns.refuse(conflicts, source, "is already linked to another id")
