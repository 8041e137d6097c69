"""The one pass over a table's rows: ids become codes, and ratings and times numbers."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Protocol

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Mask, Rows, starts_of
from tastebridge.core.base.context import Context
from tastebridge.core.base.memory import require_memory
from tastebridge.core.data.reading.arrow import (
    Cells,
    as_texts,
    distinct_of,
    from_texts,
    matches,
    pa,
    pc,
    pick,
    to_numpy,
)
from tastebridge.core.data.reading.ids import clean_id, unguard_formula
from tastebridge.core.data.reading.records import IdColumn
from tastebridge.core.data.reading.table import BadRows, Batch, CellTable, Job, in_parallel

_BYTES_PER_CELL = 16
"""At the peak of a load, with the sorting that follows."""
_FEWEST_TO_NUMBER = 1 << 20
_MOST_QUOTED = 20
_ENOUGH_TO_JUDGE = 100_000


class NumberReader(Protocol):
    """Turns one column into numbers. A blank is NaN, and a cell that cannot be read is infinity."""

    column: int

    def read(self, cells: Cells) -> Floats:
        """For one batch, on any thread. Where cells can be read in several ways, a row for each way."""

    def joined(self, batches: list[Floats]) -> Floats: ...


@dataclass
class FetchedColumns:
    """Scanned columns, and which of their rows have passed every check so far. The names of `ids` are sorted."""

    table: CellTable
    keep: Mask
    ids: dict[int, IdColumn]
    numbers: dict[int, Floats]
    unreadable: dict[tuple[int, int], str]
    """By column and row, the text of the first few cells that are no numbers."""
    locate: Callable[[int], str]

    def refuse(self, bad: Mask, column: int, problem: str) -> None:
        """Treat rows as bad. `problem` finishes a sentence about the cell in `column`."""
        bad = bad & self.keep
        if bad.any():
            row = int(bad.argmax())
            problem = f"{self.describe(row, column)} {problem}"
            self.table.bad_rows.append(BadRows(int(bad.sum()), self.locate(row), problem))
            self.table.stop_if_mostly_bad()
            self.keep &= ~bad

    def describe(self, row: int, column: int) -> str:
        if column in self.ids:
            text = self.ids[column].names[self.ids[column].codes[row]]
        elif np.isfinite(number := self.numbers[column][row]):
            text = str(number).removesuffix(".0")
        else:
            text = self.unreadable.get((column, row), "")
        return f"{text!r:.60} in {self.table.label(column)}" if text else self.table.label(column)

    def where(self, column: int, test: Callable[[str], object]) -> Mask:
        """The rows whose id passes `test`, which sees each distinct id once."""
        return self.having(column, filter(test, self.ids[column].names))

    def having(self, column: int, wanted: Iterable[str]) -> Mask:
        """The rows that have one of these ids."""
        ids = self.ids[column]
        is_wanted = np.zeros(len(ids.names), bool)
        for name in wanted:
            is_wanted[bisect_left(ids.names, name) : bisect_right(ids.names, name)] = True
        return is_wanted[ids.codes] if is_wanted.any() else np.zeros(len(ids.codes), bool)

    def refuse_blank(self, column: int) -> None:
        self.refuse(self.having(column, [""]), column, "is blank")

    def kept(self, values: Array) -> Array:
        return values if self.keep.all() else values[self.keep]

    def kept_ids(self, column: int) -> IdColumn:
        """The ids of the rows that passed, without names that no such row has."""
        if self.keep.all():
            return self.ids[column]
        codes, names = self.ids[column].codes[self.keep], self.ids[column].names
        used = np.zeros(len(names), bool)
        used[codes] = True
        return IdColumn((np.cumsum(used, dtype=np.int32) - 1)[codes], list(compress(names, used)))

    def kept_texts(self, column: int) -> list[str]:
        ids = self.ids[column]
        return [ids.names[code] for code in self.kept(ids.codes).tolist()]


def scan(table: CellTable, id_columns: Iterable[int], readers: Iterable[NumberReader] = ()) -> FetchedColumns:
    """Read these columns, without ever holding the text of all the rows."""
    ids = {column: _IdNumbering() for column in id_columns}
    by_column = {reader.column: reader for reader in readers}
    numbers: dict[int, list[Floats]] = {column: [] for column in by_column}
    unreadable: dict[tuple[int, int], str] = {}
    places, context = _Places(), Context()
    expected, table.rows = table.rows, 0
    _require_room(expected, len(ids) + len(numbers))
    jobs = table.jobs(sorted({*ids, *numbers}))
    for batch, converted in in_parallel(partial(_converted, job, list(ids), by_column) for job in jobs):
        for column, (values, texts) in converted.items():
            numbers[column].append(values)
            unreadable |= {(column, places.starts[-1] + row): text for row, text in texts.items()}
        for column, numbering in ids.items():
            numbering.add(batch.columns[column])
        context.map(_IdNumbering.number, [numbering for numbering in ids.values() if numbering.is_due])
        places.add(batch)
        _count_rows(table, batch)
        if table.rows > 2 * expected:  # A database does not say how many rows are coming.
            _require_room(expected := table.rows, len(ids) + len(numbers))
    table.stop_if_mostly_bad()
    finish = partial(_IdNumbering.finish, is_guarded=isinstance(table.file.path, Path))
    id_arrays = dict(zip(ids, context.map(finish, ids.values()), strict=True))
    pa.default_memory_pool().release_unused()
    joined = {column: reader.joined(numbers.pop(column)) for column, reader in by_column.items()}
    return FetchedColumns(table, np.ones(places.starts[-1], bool), id_arrays, joined, unreadable, places.of)


def _require_room(rows: int, columns: int) -> None:
    remedy = "use part of the file, or a machine with more memory"
    require_memory(rows * columns * _BYTES_PER_CELL, f"reading its {rows:,} rows", remedy)


def _converted(
    job: Job, id_columns: list[int], readers: Mapping[int, NumberReader]
) -> tuple[Batch, dict[int, tuple[Floats, dict[int, str]]]]:
    """The batch with only its ids, as text. For each column of numbers, those and by row a few unreadable cells."""
    batch, converted = job(), {}
    for column, reader in readers.items():
        values = reader.read(cells := batch.columns[column])
        rows = np.flatnonzero((np.atleast_2d(values) == np.inf).all(axis=0))[:_MOST_QUOTED]
        texts = as_texts(pick(cells, rows)).to_pylist() if len(rows) else []
        converted[column] = values, dict(zip(rows.tolist(), map(str.strip, texts), strict=True))
    batch.columns = {column: as_texts(batch.columns[column]) for column in id_columns}
    return batch, converted


def _count_rows(table: CellTable, batch: Batch) -> None:
    table.rows += len(batch.places)
    if batch.unreadable:
        table.rows += batch.unreadable.count
        if table.bad_rows:
            table.bad_rows[0].count += batch.unreadable.count
        else:
            table.bad_rows.append(batch.unreadable)
        if not table.file.skip_bad_rows and table.rows > _ENOUGH_TO_JUDGE:
            table.stop_if_mostly_bad()


@dataclass
class _Places:
    """Where the user finds each row of the scan."""

    starts: list[int] = field(default_factory=lambda: [0])
    batches: list[tuple[str, Rows | range]] = field(default_factory=list)

    def add(self, batch: Batch) -> None:
        self.starts.append(self.starts[-1] + len(batch.places))
        self.batches.append((batch.unit, batch.places))

    def of(self, row: int) -> str:
        batch = bisect_right(self.starts, row) - 1
        unit, places = self.batches[batch]
        return f"{unit} {places[row - self.starts[batch]]}"


class _IdNumbering:
    """Gives each distinct text a code, a stretch of rows at a time."""

    def __init__(self) -> None:
        self.distinct = from_texts([])
        self.codes: list[Rows] = []
        self.waiting: list[Cells] = []
        self.waiting_rows = 0

    def add(self, texts: Cells) -> None:
        self.waiting.append(texts)
        self.waiting_rows += len(texts)

    @property
    def is_due(self) -> bool:
        """Each stretch hashes the known texts again, so it must be long beside them."""
        return self.waiting_rows > max(_FEWEST_TO_NUMBER, 3 * len(self.distinct))

    def number(self) -> None:
        if self.waiting_rows:
            # Codes go by first appearance, so with the known texts in front, theirs stay the same.
            chunks = pa.chunked_array([self.distinct, *self.waiting]).dictionary_encode().chunks
            codes = pa.chunked_array([chunk.indices for chunk in chunks])[len(self.distinct) :]
            self.codes += [to_numpy(chunk) for chunk in codes.chunks if len(chunk)]
            self.distinct, self.waiting, self.waiting_rows = chunks[-1].dictionary, [], 0

    def finish(self, is_guarded: bool) -> IdColumn:
        """With the names cleaned and sorted. Text that `is_guarded` may have been exported with `guard_formula`."""
        self.number()
        distinct, merged = self.distinct, np.arange(len(self.distinct))
        if len(doubtful := np.flatnonzero(matches(distinct, r"[^ -~]|^[ ']| $"))):
            names = distinct.to_pylist()
            for code in doubtful.tolist():
                names[code] = unguard_formula(clean_id(names[code])) if is_guarded else clean_id(names[code])
            distinct, merged = distinct_of(from_texts(names))  # type: ignore[assignment]
        order = to_numpy(pc.sort_indices(distinct))  # UTF-8 sorts as Python's text does.
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        final, starts = ranks[merged], starts_of(np.array([*map(len, self.codes)], int))
        codes = np.empty(starts[-1], np.int32)
        for start, batch in zip(starts, self.codes, strict=False):
            final.take(batch, out=codes[start : start + len(batch)], mode="clip")  # Only "raise" would copy.
        self.codes = []
        return IdColumn(codes, pick(distinct, order).to_pylist())
