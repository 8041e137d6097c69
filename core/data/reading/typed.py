"""Tables whose cells have types: Parquet, a data source's batches, and data in memory."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tastebridge.core.base.context import spans
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.arrow import Cells, from_numpy, from_texts, pa
from tastebridge.core.data.reading.ids import as_text
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.table import BATCH_ROWS, SAMPLE_ROWS, Batch, CellTable, Job

_IN_MEMORY = "data in memory"
Pieces = Callable[[Collection[int], int], Iterable[dict[int, Cells]]]
"""Gives these columns, in pieces of about this many rows."""


def open_parquet(path: Path, file: TableFile, row_groups: range | None = None) -> CellTable:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as stream:
        about = ParquetFile(stream)
        names, metadata = about.schema_arrow.names, about.metadata
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    groups = range(len(sizes)) if row_groups is None else row_groups

    def pieces(columns: Collection[int], size: int) -> Iterator[dict[int, Cells]]:
        # Columns are chosen by name, so if names repeat, all are read.
        wanted = [names[column] for column in columns] if len(set(names)) == len(names) else None
        with path.open("rb") as stream:
            for batch in ParquetFile(stream).iter_batches(size, list(groups), columns=wanted, use_threads=False):
                yield {column: batch.column(names[column] if wanted else column) for column in columns}

    return _table(file, "Parquet", names, sum(sizes[group] for group in groups), pieces, sum(sizes[: groups.start]))


def open_batches(batches: Iterable[Any], kind: str, file: TableFile) -> CellTable:
    """Record batches, which may be a stream that can be read only once."""
    stream = filter(len, batches)
    if (first := next(stream, None)) is None:
        return _table(file, kind, [], 0, lambda columns, size: [])

    def pieces(columns: Collection[int], size: int) -> Iterator[dict[int, Cells]]:
        for batch in chain([first], stream):
            if batch.schema.names != first.schema.names:
                raise TastebridgeError("its batches do not all have the same columns")
            for rows in spans(len(batch), size):
                yield {column: batch.column(column)[rows] for column in columns}

    return _table(file, kind, first.schema.names, len(first), pieces)


def open_memory(file: TableFile) -> CellTable:
    if hasattr(file.data, "__arrow_c_stream__") and not hasattr(file.data, "iloc"):
        return open_batches(pa.RecordBatchReader.from_stream(file.data), _IN_MEMORY, file)
    names, data = _columns_of(file.data, is_matrix=file.layout == "matrix")
    rows = len(data[0]) if data else 0

    def pieces(columns: Collection[int], size: int) -> Iterator[dict[int, Cells]]:
        for span in spans(rows, size):
            yield {column: _as_cells(getattr(data[column], "iloc", data[column])[span]) for column in columns}

    return _table(file, _IN_MEMORY, names, rows, pieces)


def _table(
    file: TableFile, kind: str, names: Sequence[object], rows: int, pieces: Pieces, rows_before: int = 0
) -> CellTable:
    def jobs(columns: Collection[int], size: int = BATCH_ROWS) -> Iterator[Job]:
        start = rows_before + 1
        for cells in pieces(columns, size):
            count = len(next(iter(cells.values())))
            yield partial(Batch, cells, range(start, start + count), "row")
            start += count

    def sample() -> list[list[str]]:
        return next(jobs(range(len(names)), SAMPLE_ROWS))().as_rows() if rows else []

    header = [as_text(name) for name in names]
    is_numbered = header == [str(column) for column in range(len(names))] and file.layout != "matrix"
    return CellTable(file, None if is_numbered else header, len(names), rows, {"format": kind}, sample, jobs)


def _columns_of(data: Any, *, is_matrix: bool) -> tuple[list[object], list[Any]]:
    """The names and the columns. Columns without names are numbered from 0."""
    if hasattr(data, "tocoo") and data.ndim == 2:
        entries = data.tocoo()
        return ["user", "item", "rating"], [entries.row, entries.col, entries.data.astype(np.float64)]
    if hasattr(data, "iloc") and data.ndim == 2:
        names, columns = list(data.columns), [column for _, column in data.items()]
        rows_are_numbered = type(data.index).__name__ == "RangeIndex" and data.index.name is None
        if is_matrix and not (rows_are_numbered and names and isinstance(names[0], str)):
            return ["user", *names], [data.index.to_series(), *columns]
        return names, columns
    if type(data) is np.ndarray and data.ndim == 2:
        numbers = [*range(data.shape[1])]
        return (["user", *numbers], [np.arange(len(data)), *data.T]) if is_matrix else ([*numbers], [*data.T])
    if isinstance(data, Mapping):
        if not all(hasattr(column, "__len__") for column in data.values()) or len(set(map(len, data.values()))) != 1:
            raise TastebridgeError("its columns must be lists or arrays of one length")
        return list(data), [
            each if hasattr(each, "dtype") or hasattr(each, "buffers") else list(each) for each in data.values()
        ]
    rows = data.tolist() if hasattr(data, "tolist") else data
    if not isinstance(rows, list | tuple | set | range):
        raise TastebridgeError("expected a path, a data frame, a dict of columns, a list of rows or a sparse matrix")
    if rows and all(isinstance(row, Mapping) for row in rows):
        records: Any = rows
        keys = list({key: None for row in records for key in row})
        return keys, [[row.get(key) for row in records] for key in keys]
    rows = [row if isinstance(row, list | tuple) else [row] for row in rows]
    if len(set(map(len, rows))) > 1:
        raise TastebridgeError("its rows must all have the same length")
    columns = list(zip(*rows, strict=True))
    return [*range(len(columns))], columns


def _as_cells(column: Any) -> Cells:
    if isinstance(column, pa.Array):
        return column
    dtype: Any = getattr(column, "dtype", None)
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.isnative and dtype.itemsize <= 8
    if is_plain and column.ndim == 1 and not np.ma.isMaskedArray(column):
        return from_numpy(np.asarray(column))
    if hasattr(column, "iloc"):
        # A pandas column of numbers, times or text. One of mixed objects is refused here, and goes cell by cell.
        is_typed = dtype.kind in "iufM" or str(dtype) in ("str", "string")
        with suppress(pa.ArrowException, UnicodeError):
            cells = pa.array(column) if is_typed else pa.array(column.to_numpy(object), pa.string(), from_pandas=True)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return from_texts(map(as_text, column))
