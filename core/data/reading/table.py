"""Any input as a DuckDB view of text cells, and its columns as arrays."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tastebridge.core.base.arrays import Array, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.memory import require_memory
from tastebridge.core.data.reading.ids import clean_id, unguard_formula
from tastebridge.core.data.reading.records import IdColumn
from tastebridge.core.data.reading.settings import TableFile

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_COLUMNS = 1000
SAMPLE_ROWS = 200
_BLOCK = 1 << 18
_BYTES_PER_CELL = 16
"""At the peak of a load, with the sorting that follows."""
log = logging.getLogger("tastebridge")


def literal(text: object) -> str:
    """`text` as an SQL string."""
    return "'" + str(text).replace("\0", "").replace("'", "''") + "'"


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise TastebridgeError(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def sample_of(db: "DuckDBPyConnection") -> list[list[str]]:
    return [[cell or "" for cell in row] for row in db.sql(f"FROM cells LIMIT {SAMPLE_ROWS}").fetchall()]


@dataclass
class CellTable:
    """The view `cells` in `db` has the text columns c0, c1, ... and no empty rows."""

    file: TableFile
    db: "DuckDBPyConnection"
    header: list[str] | None
    width: int
    sample: list[list[str]]
    detected: dict[str, str]
    locate: Callable[[int, int], str] = lambda row, rows: f"row {row + 1}"
    """Where the user finds a row, given how many there are."""
    check_syntax: Callable[[], None] = lambda: None
    """After a full scan, reports the rows that could not be split into cells."""
    skipped: int = 0

    def label(self, column: int) -> str:
        return f"column '{self.header[column]}'" if self.header else f"column {column + 1}"

    def sampled(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row)]

    def cell(self, row: int, column: int) -> str:
        return str(self.db.sql(f"SELECT c{column} FROM cells LIMIT 1 OFFSET {row}").fetchall()[0][0] or "").strip()

    def report_bad_rows(self, count: int, first: str) -> None:
        """Stop the load, unless the user asked to skip such rows."""
        if not self.file.skip_bad_rows:
            others = f" ({count:,} such rows)" if count > 1 else ""
            raise TastebridgeError(f"{first}{others}. To leave out bad rows, set `skip_bad_rows: true`")
        self.skipped += count
        log.warning("%s: skipped %s bad row%s, first at %s", self.file.origin, f"{count:,}", "s" * (count > 1), first)

    def fetch(self, id_columns: Iterable[int], numbers: Mapping[str, str] | None = None) -> "FetchedColumns":
        """Read id columns and SQL expressions in two scans, so that the text of all rows is never in memory."""
        ids, numbers = [f"c{column}" for column in id_columns], numbers or {}
        listed = ", ".join(ids)
        self.db.execute(
            f"CREATE TABLE spellings AS SELECT {listed}, count(*) AS uses FROM cells GROUP BY GROUPING SETS ({listed})"
        )
        self.check_syntax()
        rows = (self.db.sql("SELECT sum(uses) FROM spellings").fetchall()[0][0] or 0) // len(ids)
        needed = rows * (len(ids) + len(numbers)) * _BYTES_PER_CELL
        require_memory(needed, f"reading its {rows:,} rows", "use part of the file, or a machine with more memory")
        keys = {name: self._key_sql(name) for name in ids}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in {**keys, **numbers}.items())
        arrays: dict[str, Array] = self.db.execute(f"SELECT {selected} FROM cells").fetchnumpy()
        keep = np.ones(len(arrays[ids[0]]), dtype=bool)
        return FetchedColumns(
            self, keep, {int(name[1:]): self._ids(name, keys[name], arrays.pop(name)) for name in ids}, arrays
        )

    def _key_sql(self, name: str) -> str:
        """A 64-bit number for each id, checked to be its own. This is several times faster than a cast to an ENUM."""
        text = f"coalesce({name}, '')"
        for key in (f"hash({text})", f"md5_number_lower({text})"):
            if self.db.sql(f"SELECT count(DISTINCT {key}) = count(DISTINCT {text}) FROM spellings").fetchall()[0][0]:
                return key
        raise TastebridgeError("two different ids have the same checksum; rename one of them")

    def _ids(self, name: str, key_sql: str, keys: Array) -> IdColumn:
        distinct = self.db.sql(
            f"SELECT DISTINCT {key_sql} AS key, coalesce({name}, '') AS text FROM spellings ORDER BY 1"
        )
        spellings = distinct.fetchnumpy()
        texts = map(clean_id, spellings["text"])
        if self.file.path is not None:
            texts = map(unguard_formula, texts)
        names: dict[str, int] = {}
        merged = np.fromiter((names.setdefault(text, len(names)) for text in texts), dtype=np.int32)
        return IdColumn(merged[_positions(spellings["key"], keys)], list(names))


def _positions(ordered: Array, keys: Array) -> Rows:
    """`np.searchsorted`, but hashes are spread evenly, so their top bits alone place nearly all of them."""
    bits = len(ordered).bit_length() + 2
    first_in_bucket = np.searchsorted(ordered, np.arange(1 << bits, dtype=np.uint64) << (64 - bits)).astype(np.int32)
    positions = np.empty(len(keys), dtype=np.int32)
    for start in range(0, len(keys), _BLOCK):
        block = keys[start : start + _BLOCK]
        guesses = first_in_bucket[block >> (64 - bits)]
        missed = ordered[guesses] != block
        guesses[missed] = np.searchsorted(ordered, block[missed])
        positions[start : start + _BLOCK] = guesses
    return positions


@dataclass
class FetchedColumns:
    """Fetched columns, and which of their rows have passed every check so far."""

    table: CellTable
    keep: Mask
    ids: dict[int, IdColumn]
    numbers: dict[str, Array] = field(default_factory=dict)

    def refuse(self, bad: Mask, column: int, problem: str) -> None:
        """Treat rows as bad. `problem` finishes a sentence about the cell in `column`."""
        bad = bad & self.keep
        if bad.any():
            row, table = int(bad.argmax()), self.table
            text = table.cell(row, column)
            subject = f"{text!r:.60} in {table.label(column)}" if text else table.label(column)
            table.report_bad_rows(int(bad.sum()), f"{table.locate(row, len(bad))}: {subject} {problem}")
            self.keep &= ~bad

    def where(self, column: int, test: Callable[[str], bool]) -> Mask:
        """The rows whose id passes `test`, which sees each distinct id once."""
        ids = self.ids[column]
        passes = np.fromiter(map(test, ids.names), dtype=bool)
        return passes[ids.codes] if passes.any() else np.zeros(len(ids.codes), bool)

    def refuse_blank(self, column: int) -> None:
        self.refuse(self.where(column, lambda name: not name), column, "is blank")

    def kept(self, values: Array) -> Array:
        return values if self.keep.all() else values[self.keep]

    def kept_ids(self, column: int) -> IdColumn:
        """The ids of the rows that passed, without names that no such row has."""
        codes, names = self.kept(self.ids[column].codes), self.ids[column].names
        used = np.zeros(len(names), dtype=bool)
        used[codes] = True
        order = sorted(np.flatnonzero(used).tolist(), key=names.__getitem__)
        renumbered = np.zeros(len(names), dtype=np.int32)
        renumbered[order] = np.arange(len(order))
        return IdColumn(renumbered[codes], [names[code] for code in order])

    def kept_texts(self, column: int) -> list[str]:
        ids = self.ids[column]
        return [ids.names[code] for code in self.kept(ids.codes).tolist()]
