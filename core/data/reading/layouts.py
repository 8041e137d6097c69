"""Files that do not have a row for each event, as tables that do: `matrix`, `lists` and `blocks`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.arrow import (
    as_texts,
    from_numpy,
    from_texts,
    is_filled,
    matches,
    pa,
    pc,
    pick,
    to_numpy,
)
from tastebridge.core.data.reading.ids import clean_id
from tastebridge.core.data.reading.roles import find_roles
from tastebridge.core.data.reading.settings import RatingsFile, TableFile
from tastebridge.core.data.reading.source import Block
from tastebridge.core.data.reading.table import Batch, CellTable, Job
from tastebridge.core.data.reading.text import DelimitedText, RaggedRows
from tastebridge.core.data.reading.values import MISSING, NUMBER, USUAL_BLANKS, RatingReader

_MATRIX_ZEROS = "`missing: [0]` if 0 stands for no rating"


def refuse_other_layouts(table: CellTable) -> None:
    """For a table whose users and items have no named columns: stop if its sample is plainly not a row per event."""
    rows = [table.header, *table.sample] if table.header else table.sample
    widths = Counter(map(_width, rows))
    if rows and len(rows[0]) >= 1 and _width(rows[0]) == 1 and rows[0][0].endswith(":"):
        raise _looks_like("blocks", f"has blocks of rows under lines such as {rows[0][0]!r:.40}")
    if _is_matrix(rows):
        has_zeros = any(cell in ("0", "0.0") for row in rows[1:] for cell in row[1:])
        raise _looks_like("matrix", "has a row per user and a column per item", f", and {_MATRIX_ZEROS}" * has_zeros)
    if len(widths) > 2 and max(widths.values()) < 0.8 * len(rows):
        raise _looks_like("lists", "has a user and then any number of items on each line")


def _looks_like(layout: str, description: str, further: str = "") -> TastebridgeError:
    return TastebridgeError(
        f"it seems that this {description}: set `layout: {layout}`{further}. "
        "If it has a row per event, set `layout: rows`"
    )


def _width(row: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(row) if cell), default=0)


def _is_matrix(rows: list[list[str]]) -> bool:
    """Distinct items in the first row, and below them numbers that repeat within a row, or gaps."""
    items, body = rows[0][1 : _width(rows[0])] if rows else [], [row[1 : _width(row)] for row in rows[1:]]
    if len(items) < 4 or len(set(items) - {""}) < len(items) or any(len(row) != len(rows[0]) for row in rows):
        return False
    all_values = all(NUMBER.fullmatch(cell) or cell.lower() in ("", *USUAL_BLANKS) for row in body for cell in row)
    return all_values and sum("" in row or len(set(row)) < len(row) for row in body) > len(body) / 2


def from_matrix(table: CellTable, file: RatingsFile) -> CellTable:
    """A row for each cell that is filled and not `missing`. The header names the items, and a column the users."""
    if table.header is None or table.width < 2:
        raise TastebridgeError("a matrix needs a header that names the items, and a first column of users")
    header = table.header
    default = header.index("__index_level_0__") if "__index_level_0__" in header else 0  # As pandas saves its index.
    user = find_roles(table, ["user"]).get("user", default)
    cell_columns = [column for column in range(table.width) if column != user]
    names = [clean_id(header[column]) for column in cell_columns]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise TastebridgeError(f"the item {twice[0]!r:.60} has more than one column")
    items, reader = from_texts(names), RatingReader(0, file)
    zeros_are_explained = file.scale or 0 in reader.codes

    def melted(job: Job) -> Batch:
        batch = job()
        columns = [batch.columns[column] for column in cell_columns]
        is_uniform = len({cells.type for cells in columns}) == 1
        cells = as_texts(pa.concat_arrays(columns if is_uniform else [*map(as_texts, columns)]))
        values = reader.read(cells)
        is_empty = np.isnan(values) | (values == MISSING)
        if (values == 0).any() and not is_empty.any() and not zeros_are_explained:
            raise TastebridgeError(f"the matrix has zeros and no blanks: set {_MATRIX_ZEROS}, or declare the `scale`")
        # The cells lie column after column; the rows of the result go user by user.
        rows, positions = np.nonzero(~is_empty.reshape(len(columns), len(batch.places)).T)
        filled = pick(cells, positions * len(batch.places) + rows)
        three = {0: pick(batch.columns[user], rows), 1: pick(items, positions), 2: filled}
        return replace(batch, columns=three, places=np.asarray(batch.places, np.int32)[rows])

    roles = {role: column for role, column in file.columns.items() if role != "user"}
    labels = ["the column of users", "the header", "the matrix"]
    jobs = (partial(melted, job) for job in table.jobs(range(table.width)))
    return _laid_out(file.model_copy(update={"columns": roles}), table.rows, table.detected, labels, jobs)


def from_lists(text: DelimitedText, file: TableFile) -> CellTable:
    """A row for each item that follows a user. A third column, for `columns` to call the time, is its place there."""
    dialect, sample = text.format.dialect, [row.cells for row in text.format.rows]
    inner = None
    if all(_width(row) <= 2 for row in sample):  # The list may be one cell, with a separator of its own.
        lists = [row[1] for row in sample if len(row) > 1]
        inner = next((mark for mark in ",;| " if sum(mark in cell for cell in lists) > len(lists) / 2), None)

    def parse(block: Block) -> Batch:
        ragged = RaggedRows.of(block, dialect)
        is_item = ragged.is_filled & (ragged.positions > 0)
        items, rows, places = pick(ragged.texts, is_item), ragged.rows[is_item], ragged.positions[is_item]
        if inner:
            split = pc.split_pattern(pc.replace_substring_regex(items, r"^\s*[\[{](.*)[\]}]\s*$", r"\1"), inner)
            items = pc.replace_substring_regex(split.flatten(), r"""^\s*(?:'(.*)'|"(.*)")\s*$""", r"\1\2")
            parents, filled = to_numpy(pc.list_parent_indices(split)), is_filled(items)
            places = (np.arange(len(items)) - to_numpy(split.offsets)[parents] + 1)[filled]
            items, rows = pick(items, filled), rows[parents[filled]]
        return Batch({0: pick(ragged.texts, ragged.starts[rows]), 1: items, 2: from_numpy(places)}, ragged.lines[rows])

    labels = ["the first cell", "the list", "the place in the list"][: 2 + (file.columns.get("time") is not None)]
    return _laid_out(file, text.rows, text.detected, labels, text.jobs(parse))


def from_blocks(text: DelimitedText, file: TableFile) -> CellTable:
    """Under a line `ITEM:`, each row is a user and what else it has. The item becomes the second column."""
    dialect = text.format.dialect
    lengths = Counter(_width(row.cells) for row in text.format.rows if not row.cells[0].endswith(":"))
    width = max(lengths, key=lambda length: (lengths[length], length), default=1)
    item = None

    def parse(block: Block) -> Batch:
        nonlocal item
        ragged = RaggedRows.of(block, dialect)
        firsts = pick(ragged.texts, ragged.starts[:-1])
        is_heading = (ragged.widths == 1) & matches(firsts, r":\s*$")
        rows, unreadable = ragged.fitting((ragged.widths > 0) & ~is_heading, width, dialect.separator)
        headings = [item or "", *(name.strip()[:-1] for name in pick(firsts, is_heading).to_pylist())]
        places = np.cumsum(is_heading)[rows]
        if item is None and len(places) and not places[0]:
            raise TastebridgeError(f"line {ragged.lines[rows][0]}: no line such as 'ITEM:' stands above this row")
        item = headings[-1] if is_heading.any() else item
        columns = [ragged.column(rows, position) for position in range(width)]
        columns.insert(1, pick(from_texts(headings), places))
        return Batch(dict(enumerate(columns)), ragged.lines[rows], unreadable=unreadable)

    labels = [f"column {position + 1}" for position in range(width)]
    labels.insert(1, "the block's first line")
    # A block's item carries over from one piece of the file to the next, so the pieces are parsed in turn.
    return _laid_out(file, text.rows, text.detected, labels, (_done(job()) for job in text.jobs(parse)))


def _done(batch: Batch) -> Job:
    return lambda: batch


def _laid_out(
    file: TableFile, rows: int, detected: dict[str, str], labels: list[str], jobs: Iterator[Job]
) -> CellTable:
    """A table without a header, whose jobs give every column. The first are run at once, for the sample."""
    first: list[Batch] = []
    while rows and not (first and len(first[-1].places)) and (job := next(jobs, None)):
        first.append(job())
    sample = [row[: len(labels)] for batch in first for row in batch.as_rows()]
    rows = rows if sample or any(batch.unreadable for batch in first) else 0

    def all_jobs(columns: Collection[int]) -> Iterator[Job]:
        return chain(map(_done, first), jobs)

    detected = detected | {"layout": str(file.layout)}
    return CellTable(file, None, len(labels), rows, detected, lambda: sample, all_jobs, dict(enumerate(labels)))


TEXT_LAYOUTS: dict[str | None, Callable[[DelimitedText, TableFile], CellTable]] = {
    "lists": from_lists,
    "blocks": from_blocks,
}
