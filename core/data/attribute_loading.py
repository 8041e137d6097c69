"""From a file of attributes to a table whose columns have kinds."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.attribute_cells import NO_VALUE, Kind, ParsedCells, parse_cells, vector_of
from tastebridge.core.data.attribute_kinds import are_vectors, infer_kind, infer_mark
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.reading.lists import plain_id, require_rows
from tastebridge.core.data.reading.opening import open_table
from tastebridge.core.data.reading.roles import find_roles, free_columns, require
from tastebridge.core.data.reading.scan import FetchedColumns, scan
from tastebridge.core.data.reading.settings import AttributesFile
from tastebridge.core.data.reading.table import CellTable
from tastebridge.core.data.reading.vectors import VectorReader

log = logging.getLogger("tastebridge")
Formats = Mapping[str, tuple[Kind, str]]
"""Each column's kind, and its separator or decimal mark."""

_FEWEST_DIMENSIONS = 8
"""Fewer numbered columns, such as price1 and price2, are taken one by one."""
_TYPE_IN_HEADER = re.compile(r":(token|float)(_seq)?$")


def load_attributes(
    file: AttributesFile, role: Literal["user", "item"], formats: Formats | None = None
) -> tuple[list[str], Attributes]:
    """The ids and their table. Rows that arrive after a fit are read in the `formats` of its columns."""
    kinds: dict[str, Any] = {name: kind for name, (kind, _) in (formats or {}).items()} | file.kinds
    with open_table(file) as source:
        id_column, named = _columns_of(source, role)
        groups = _numbered_columns(list(named))
        for name in file.kinds.keys() - named.keys() - groups.keys():
            raise TastebridgeError(f"`kinds`: {unknown('attribute', name, named)}")
        readers, others = _vector_readers(source, named, groups, kinds)
        if not readers and not others:
            raise TastebridgeError("has no attribute besides its ids")
        columns = scan(source, [id_column, *others.values()], [each for own in readers.values() for each in own])
        _refuse_bad_ids(columns, id_column)
        vectors = {name: _checked_vectors(columns, id_column, own) for name, own in readers.items()}
        ids, table = columns.kept_texts(id_column), Attributes(np.ones(np.count_nonzero(columns.keep), bool), {}, {})
    for name, (filled, numbers) in vectors.items():
        table.codes[name], table.levels[name] = _renumbered(~columns.kept(filled))[:-1], []
        is_kept = filled & columns.keep
        table.parsed[name] = ParsedCells("vector", numbers=numbers if is_kept.all() else numbers[is_kept])
    for name, column in others.items():
        cells = columns.kept_ids(column)
        codes, levels = _blanked(cells.codes, cells.names, np.array([not cell for cell in cells.names], bool))
        kind = kinds.get(name) or infer_kind(name, levels, np.bincount(codes + 1)[1:])
        if kind == "vector":  # The first rows were blank, so it was read as text.
            return load_attributes(file.model_copy(update={"kinds": file.kinds | {name: kind}}), role, formats)
        mark = formats[name][1] if formats and name in formats else infer_mark(kind, levels)
        _add_column(table, name, (kind, mark), codes, levels, ids)
    return ids, table


def _columns_of(source: CellTable, role: str) -> tuple[int, dict[str, int]]:
    """The column of the ids, and the others by name."""
    require_rows(source)
    if source.header is None:
        raise TastebridgeError("has no header to name its attributes; if its first line is one, set `header: true`")
    roles, named = find_roles(source, [role]) or plain_id(source, role), dict[str, int]()
    require(source, roles, [role], by_position=False)
    for column in free_columns(source, roles.values()):
        if named.setdefault(name := _TYPE_IN_HEADER.sub("", source.header[column]), column) != column:
            raise TastebridgeError(f"two columns are called '{name}'; rename one")
    return roles[role], named


def _numbered_columns(names: Sequence[str]) -> dict[str, list[str]]:
    """Runs such as emb_0, emb_1 and so on, by their stem and in the order of their numbers."""
    runs: dict[str, dict[int, str]] = {}
    for name in names:
        if found := re.fullmatch(r"(.*?)[\W_]*(\d+)", name):
            runs.setdefault(found[1] or "vector", {})[int(found[2])] = name
    return {
        stem: [run[number] for number in sorted(run)]
        for stem, run in runs.items()
        if len(run) >= _FEWEST_DIMENSIONS and max(run) - min(run) == len(run) - 1 and stem not in names
    }


def _vector_readers(
    source: CellTable, named: Mapping[str, int], groups: Mapping[str, list[str]], kinds: Mapping[str, str]
) -> tuple[dict[str, list[VectorReader]], dict[str, int]]:
    """A reader for each column of each vector, as the first rows or the settings tell; and the other columns."""

    def sample(name: str) -> list[str]:
        return [cell for cell in source.sampled(named[name]) if cell.casefold() not in NO_VALUE]

    readers, others = {}, {name: column for name, column in named.items() if kinds.get(name) != "ignore"}
    for stem, members in groups.items():
        kind = kinds.get(stem)
        if kind is None and kinds.keys().isdisjoint(members):
            vectors = (vector_of(cell) for member in members for cell in sample(member)[:20])
            kind = "vector" if all(each is not None and len(each) == 1 for each in vectors) else None
        if kind == "vector":
            readers[stem] = [VectorReader(named[member]) for member in members]
        if kind in ("vector", "ignore"):
            others = {name: column for name, column in others.items() if name not in members}
    for name in list(others):
        if kinds.get(name) == "vector" or (name not in kinds and are_vectors(sample(name))):
            readers[name] = [VectorReader(others.pop(name))]
    return readers, others


def _refuse_bad_ids(columns: FetchedColumns, column: int) -> None:
    columns.refuse_blank(column)
    repeated = np.ones(len(columns.keep), bool)
    repeated[np.unique(columns.ids[column].codes, return_index=True)[1]] = False
    columns.refuse(repeated, column, "is listed twice")


def _checked_vectors(columns: FetchedColumns, id_column: int, readers: list[VectorReader]) -> tuple[Mask, Floats]:
    """Which rows have a vector, and rows x dimensions."""
    lengths, label = np.zeros(len(columns.keep)), columns.table.label
    for reader in readers:
        lengths += np.nan_to_num(columns.numbers.pop(reader.column), posinf=np.inf)
    vectors = readers[0].vectors if len(readers) == 1 else np.hstack([reader.vectors for reader in readers])
    place = label(readers[0].column) + (f" to {label(readers[-1].column)}" if readers[1:] else "")
    advice = "(if these are no vectors, set `kinds`)"
    if (uneven := np.isfinite(lengths) & (lengths > 0) & (lengths != vectors.shape[1]) & columns.keep).any():
        problem = (
            f"has {counted(lengths[uneven.argmax()], 'numbers')} in {place}, where others have {vectors.shape[1]:,}"
        )
        columns.refuse(uneven, id_column, f"{problem} {advice}")
    columns.refuse(np.isinf(lengths), id_column, f"has something else than finite numbers in {place} {advice}")
    return lengths > 0, vectors


def _add_column(
    table: Attributes, name: str, form: tuple[Kind, str], codes: Rows, cells: list[str], ids: Sequence[str]
) -> None:
    kind, mark = form
    if kind == "number":
        codes, cells = _blanked(codes, cells, np.array([cell.casefold() in NO_VALUE for cell in cells], bool))
    if kind != "category":
        parsed = table.parsed[name] = parse_cells(cells, kind, mark)
        if parsed.numbers is not None and (stray := np.isnan(parsed.numbers)).any():
            rows = np.flatnonzero(np.append(stray, False)[codes]).tolist()
            log.warning(
                f"The attribute '{name}' holds numbers, so {counted(len(rows), 'other cells')} "
                f"{agreeing(len(rows), 'counts', 'count')} as blank, such as "
                f"{cells[codes[rows[0]]]!r:.60} of {ids[rows[0]]!r:.60}. `kinds` can make it a category."
            )
            codes, cells = _blanked(codes, cells, stray)
            table.parsed[name] = replace(parsed, numbers=parsed.numbers[~stray])
    table.codes[name], table.levels[name] = codes, cells


def _renumbered(blank: Mask) -> Rows:
    """The code of each cell once the blank ones are gone, and last that of BLANK itself."""
    return np.append(np.where(blank, BLANK, np.cumsum(~blank) - 1), BLANK).astype(np.int32)


def _blanked(codes: Rows, cells: list[str], blank: Mask) -> tuple[Rows, list[str]]:
    return _renumbered(blank)[codes], [cell for cell, gone in zip(cells, blank, strict=True) if not gone]


def require_overlap(file: AttributesFile, role: str, listed: Sequence[str], with_events: Sequence[str]) -> None:
    """Ids without events are new users or items, but if all are, the ids are spelt differently."""
    if set(listed).isdisjoint(with_events):
        raise TastebridgeError(
            f"{file.origin} has attributes for no {role} that has events: it lists ids such as {listed[0]!r:.60}, "
            f"and the events have {with_events[0]!r:.60}; `columns` names its `{role}`"
        )
