"""JSON Lines as a table. Any line may bring a new key, so all are parsed before the columns are known."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.arrow import Cells, as_floats, from_texts, in_one_piece, matches, pa, pc, repeated
from tastebridge.core.data.reading.ids import as_text
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.source import MAX_LINE, Block, Text
from tastebridge.core.data.reading.table import MAX_COLUMNS, BadRows, Batch, CellTable, Job, in_parallel

Objects = tuple[dict[str, Cells], Batch]
"""Cells by key, and a batch without columns that says where they are."""
_MOST_KEPT_BYTES_PER_ROW = 80
"""Wider rows, such as reviews with their text, are parsed a second time rather than held."""
_DEEPEST_NESTING = 1000
_MOST_ALIKE_KEYS = 32
_PLAIN_TEXT, _WHOLE = r'[^"\\,\x00-\x1f]*', r"(?:0|-?[1-9][0-9]*)"
_SHORT_NUMBER = r"-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]+)?"
_MEMBER = re.compile(rf'( ?"({_PLAIN_TEXT})": ?)("{_PLAIN_TEXT}"|-?[0-9.]+)')


def is_json_lines(head: str) -> bool:
    if re.match(r'\s*(\[\s*\{\s*"|\{ *\n)', head):
        raise TastebridgeError("is one JSON document; save it as JSON Lines, with an object on each line")
    # A comment or a warning may stand above the first object.
    objects = [bool(re.match(r'\s*\{\s*"', line)) for line in head.lstrip().split("\n", 10)[:10]]
    return objects[0] or sum(objects) > len(objects) / 2


def open_json_lines(text: Text, file: TableFile) -> CellTable:
    keys, rows, size = set[str](), 0, 0
    kept: deque[Objects] | None = deque()
    for cells, batch in in_parallel(partial(_parse, block) for block in text.blocks()):
        if not keys and not cells and batch.unreadable:
            raise TastebridgeError(f"{batch.unreadable.place}: {batch.unreadable.problem}")
        keys |= cells.keys()
        rows += len(batch.places)
        size += sum(column.nbytes for column in cells.values())
        if size > _MOST_KEPT_BYTES_PER_ROW * rows:
            kept = None
        if kept is not None:
            kept.append((cells, batch))
    header = sorted(keys) or [""]

    def select(columns: Collection[int], objects: Objects) -> Batch:
        cells, batch = objects
        blanks = repeated("", len(batch.places))
        return replace(batch, columns={column: cells.get(header[column], blanks) for column in columns})

    def parse(columns: Collection[int], block: Block) -> Batch:
        return select(columns, _parse(block))

    def jobs(columns: Collection[int]) -> Iterator[Job]:
        if kept is None:
            yield from (partial(parse, columns, block) for block in text.blocks())
        while kept:
            yield partial(select, columns, kept.popleft())

    def sample() -> list[list[str]]:
        return parse(range(len(header)), next(text.blocks())).as_rows()

    return CellTable(file, header, len(header), rows, {"format": "JSON Lines"}, sample, jobs)


def _parse(block: Block) -> Objects:
    with suppress(pa.ArrowException):
        if (cells := _parse_alike_lines(block) or _parse_even_objects(block)) is not None:
            return cells, Batch({}, range(block.line, block.line + len(next(iter(cells.values())))))
    return _parse_any_lines(block)


def _parse_alike_lines(block: Block) -> dict[str, Cells] | None:
    """For lines that differ only in their values, which are numbers or text without commas and escapes.

    Most exports are so. Arrow splits them at the commas in half the time that its JSON parser takes.
    """
    from pyarrow import csv

    first = block.text[: block.text.index("\n")]
    members = [_MEMBER.fullmatch(member) for member in first[1:-1].split(",", _MOST_ALIKE_KEYS)]
    fields = {}  # By key: the text before the value, the value's pattern, and the text after it.
    for place, member in enumerate(members):
        if member is None or member[2] in fields:
            return None
        quote = '"' * member[3].startswith('"')
        value = _PLAIN_TEXT if quote else _SHORT_NUMBER if "." in member[3] else _WHOLE
        fields[member[2]] = "{" * (place == 0) + member[1] + quote, value, quote + "}" * (place == len(members) - 1)
    line = ",".join(rf"\Q{before}\E{value}\Q{after}\E" for before, value, after in fields.values())
    text = from_texts([block.text])
    if not matches(text, rf"^(?:{line}\n)*$")[0]:
        return None
    table = csv.read_csv(
        text.buffers()[-1],
        csv.ReadOptions(use_threads=False, block_size=text.nbytes + 1, column_names=[*fields]),
        csv.ParseOptions(quote_char=False),
        csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.binary())),
    )
    cells = {}
    for column, (key, (before, value, after)) in zip(table.columns, fields.items(), strict=True):
        texts = pc.binary_slice(in_one_piece(column), len(before.encode()), -len(after) or MAX_LINE * 4).view(
            pa.string()
        )
        cells[key] = texts.cast(pa.float64()) if value == _SHORT_NUMBER else texts
    return cells


def _parse_even_objects(block: Block) -> dict[str, Cells] | None:
    """Arrow's parser, for the usual block: an object on every line, and each key with one type."""
    from pyarrow import json as arrow_json

    data = np.frombuffer(block.text.encode(), np.uint8)
    starts = np.append(0, np.flatnonzero(data == ord("\n"))[:-1] + 1)
    if (data[starts] != ord("{")).any():
        return None
    if np.diff(starts, append=len(data)).max() > _DEEPEST_NESTING:  # Arrow recurses without a limit.
        brackets = np.add.reduceat((data == ord("{")) | (data == ord("[")), starts, dtype=np.int32)
        if brackets.max() > _DEEPEST_NESTING:
            return None

    def read(schema: Any) -> Any:
        options = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        return arrow_json.read_json(pa.py_buffer(data), options, arrow_json.ParseOptions(schema))

    # Left to itself, Arrow takes text that looks like a date for one. The first line tells of most such keys.
    first = pa.py_buffer(data[: starts[1] if len(starts) > 1 else None])
    table = read(_dates_as_text(arrow_json.read_json(first, arrow_json.ReadOptions(False, len(first) + 1))))
    cells = {name: in_one_piece(column) for name, column in zip(table.column_names, table.columns, strict=True)}
    floats = (as_floats(column) for column in cells.values() if pa.types.is_floating(column.type))
    may_be_rounded = any((np.abs(column) >= 2**53).any() for column in floats)
    has_dates = any(pa.types.is_timestamp(column.type) for column in cells.values())
    return cells if cells and len(table) == len(starts) and not may_be_rounded and not has_dates else None


def _dates_as_text(table: Any) -> Any:
    return pa.schema([(each.name, pa.string()) for each in table.schema if pa.types.is_timestamp(each.type)])


def _parse_any_lines(block: Block) -> Objects:
    objects, lines, bad = [], [], []
    for line, text in enumerate(block.text.split("\n"), block.line):
        found = None
        with suppress(ValueError, RecursionError):
            found = json.loads(text.removeprefix("\ufeff"))
        if isinstance(found, dict):
            objects.append(found)
            lines.append(line)
        elif text.strip():
            bad.append(line)
    if len(keys := {key for found in objects for key in found}) > MAX_COLUMNS:
        raise TastebridgeError(f"has over {MAX_COLUMNS:,} keys; the limit is {MAX_COLUMNS:,} columns")
    cells = {key: from_texts(_as_text(found.get(key)) for found in objects) for key in keys}
    unreadable = BadRows(len(bad), f"line {bad[0]}", "not a JSON object") if bad else None
    return cells, Batch({}, np.array(lines, np.int32), unreadable=unreadable)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else as_text(value)
