"""From a file of attributes to a table whose columns have kinds."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.attribute_cells import NO_VALUE, Kind, ParsedCells, UnreadableVectorError, parse_cells
from tastebridge.core.data.attribute_kinds import infer_kind, infer_mark
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.reading import read_attributes
from tastebridge.core.data.reading.settings import AttributesFile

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
    ids, text = read_attributes(file, role)
    try:
        return ids, with_kinds(text, ids, file.kinds, formats)
    except TastebridgeError as error:
        raise TastebridgeError(f"{file.origin}: {error}") from None


def with_kinds(text: Attributes, ids: Sequence[str], kinds: Mapping[str, str], formats: Formats | None) -> Attributes:
    """Parse a table of text cells."""
    spelt = {_TYPE_IN_HEADER.sub("", name): name for name in text.codes}
    groups = _numbered_columns(list(spelt))
    for name in kinds.keys() - spelt.keys() - groups.keys():
        raise TastebridgeError(f"`kinds`: {unknown('attribute', name, spelt)}")
    declared: dict[str, Any] = {name: kind for name, (kind, _) in (formats or {}).items()} | dict(kinds)
    table = Attributes(text.listed, {}, {}, {})
    for name, members in groups.items():
        if declared.get(name, "vector") == "vector" and declared.keys().isdisjoint(members):
            _add_spread_vectors(table, name, text, [spelt[member] for member in members], ids)
        if name in table.codes or declared.get(name) == "ignore":
            spelt = {short: full for short, full in spelt.items() if short not in members}
    for name, full in spelt.items():
        codes, cells = text.codes[full], text.levels[full]
        if declared.get(name) != "ignore":
            kind = declared.get(name) or infer_kind(name, cells, np.bincount(codes + 1)[1:])
            mark = formats[name][1] if formats and name in formats else infer_mark(kind, cells)
            _add_column(table, name, (kind, mark), codes, cells, ids)
    if not table.codes:
        raise TastebridgeError("has no attribute besides its ids")
    return table


def _add_column(
    table: Attributes, name: str, form: tuple[Kind, str], codes: Rows, cells: list[str], ids: Sequence[str]
) -> None:
    kind, mark = form
    if kind in ("number", "vector"):
        codes, cells = _blanked(codes, cells, np.array([cell.casefold() in NO_VALUE for cell in cells], bool))
    try:
        parsed = parse_cells(cells, kind, mark)
    except UnreadableVectorError as error:
        owner = ids[int(np.argmax(codes == error.cell))]
        raise TastebridgeError(
            f"the vector of {owner!r:.60} in column '{name}' {error}. If these are no vectors, set `kinds`"
        ) from None
    if kind == "number" and parsed.numbers is not None and (stray := np.isnan(parsed.numbers)).any():
        rows = np.append(stray, False)[codes]
        log.warning(
            f"The attribute '{name}' holds numbers, so {rows.sum():,} other cells count as blank, such as "
            f"{cells[codes[rows.argmax()]]!r:.60} of {ids[int(rows.argmax())]!r:.60}. `kinds` can make it a category."
        )
        (codes, cells), parsed = _blanked(codes, cells, stray), replace(parsed, numbers=parsed.numbers[~stray])
    table.codes[name], table.levels[name] = codes, [] if kind == "vector" else cells
    if kind != "category":
        table.parsed[name] = parsed


def _blanked(codes: Rows, cells: list[str], blank: Mask) -> tuple[Rows, list[str]]:
    renumbered = np.append(np.where(blank, BLANK, np.cumsum(~blank) - 1), BLANK).astype(np.int32)
    return renumbered[codes], [cell for cell, gone in zip(cells, blank, strict=True) if not gone]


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


def _add_spread_vectors(table: Attributes, name: str, text: Attributes, members: list[str], ids: Sequence[str]) -> None:
    """Join a column for each dimension, unless they hold other things than numbers."""
    vectors = np.empty((len(ids), len(members)), np.float32)
    for dimension, member in enumerate(members):
        cells = ["nan" if cell.casefold() in NO_VALUE else cell for cell in text.levels[member]]
        try:
            vectors[:, dimension] = np.array([*cells, "nan"], np.float32)[text.codes[member]]
        except ValueError:
            return
    filled = np.isfinite(vectors).sum(axis=1)
    if (partial := (filled > 0) & (filled < len(members))).any():
        row = int(partial.argmax())
        raise TastebridgeError(
            f"the vector of {ids[row]!r:.60} in the columns '{members[0]}' to '{members[-1]}' has {filled[row]:,} "
            f"numbers, not {len(members):,}. If these are no vectors, set `kinds: {{{name}: number}}`"
        )
    table.codes[name] = np.where(filled > 0, np.cumsum(filled > 0) - 1, BLANK).astype(np.int32)
    table.levels[name], table.parsed[name] = [], ParsedCells("vector", numbers=vectors[filled > 0])


def require_overlap(file: AttributesFile, role: str, listed: Sequence[str], with_events: Sequence[str]) -> None:
    """Ids without events are new users or items, but if all are, the ids are spelt differently."""
    if set(listed).isdisjoint(with_events):
        raise TastebridgeError(
            f"{file.origin} has attributes for no {role} that has events: it lists ids such as {listed[0]!r:.60}, "
            f"and the events have {with_events[0]!r:.60}; `columns` names its `{role}`"
        )
