"""Sources whose cells have types, as text: Parquet, workbooks and data in memory."""

import csv
import glob
import zipfile
from collections.abc import Iterable, Mapping
from functools import partial
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tastebridge.core.base.errors import TastebridgeError, import_extra, unknown
from tastebridge.core.data.reading.ids import as_text
from tastebridge.core.data.reading.layout import Dialect
from tastebridge.core.data.reading.settings import TableFile
from tastebridge.core.data.reading.source import too_large, unpacked_limit
from tastebridge.core.data.reading.table import CellTable, check_width, literal, sample_of
from tastebridge.core.data.reading.text import scan

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def open_parquet(db: "DuckDBPyConnection", path: Path, file: TableFile) -> CellTable:
    source = f"read_parquet({literal(glob.escape(str(path)))}, hive_partitioning = false)"
    return _open_relation(db, source, file, "Parquet")


def open_memory(db: "DuckDBPyConnection", copy: Path, file: TableFile) -> CellTable:
    data = file.data
    if hasattr(data, "tocoo") and data.ndim == 2:
        entries = data.tocoo()
        data = {"user": entries.row, "item": entries.col, "rating": entries.data.astype(np.float64)}
    elif isinstance(data, np.ndarray) or hasattr(data, "tolist"):
        data = data.tolist()
    if isinstance(data, Mapping):
        if not all(hasattr(column, "__len__") for column in data.values()) or len(set(map(len, data.values()))) != 1:
            raise TastebridgeError("its columns must be lists or arrays of one length")
        if not all(_is_numeric_array(column) for column in data.values()):
            return _open_rows(db, copy, file, list(data), zip(*data.values(), strict=True))
        data = {str(name): np.ascontiguousarray(column) for name, column in data.items()}
    elif isinstance(data, list | tuple | set | range):
        if data and all(isinstance(row, Mapping) for row in data):
            keys = list({key: None for row in file.data for key in row})
            return _open_rows(db, copy, file, keys, ([row.get(key) for key in keys] for row in file.data))
        rows = [row if isinstance(row, list | tuple) else [row] for row in data]
        if len(set(map(len, rows))) > 1:
            raise TastebridgeError("its rows must all have the same length")
        return _open_rows(db, copy, file, list(range(len(rows[0]) if rows else 1)), rows)
    elif not hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc"):
        raise TastebridgeError("expected a path, a data frame, a dict of columns, a list of rows or a sparse matrix")
    elif not hasattr(data, "iloc"):
        # Arrow's stream needs no pyarrow, but it can be read only once.
        db.register("stream", data.__arrow_c_stream__())
        db.execute("CREATE TABLE frame AS FROM stream")
        return _open_relation(db, "frame", file, "data in memory")
    else:
        data = data.apply(_without_mixed_floats) if len(data) else data
    db.register("frame", data)
    return _open_relation(db, "frame", file, "data in memory")


def _is_numeric_array(column: Any) -> bool:
    return type(column) is np.ndarray and column.ndim == 1 and column.dtype.kind in "iuf" and column.dtype.isnative


def _without_mixed_floats(column: Any) -> Any:
    """DuckDB would spell the 7.0 in a pandas column of mixed objects with its point."""
    return column.map(as_text) if column.dtype == object and float in set(map(type, column)) else column


def _header(names: list[Any]) -> list[str] | None:
    """FetchedColumns numbered from 0 have no names."""
    texts = list(map(str, names))
    return None if texts == list(map(str, range(len(names)))) else texts


def _open_relation(db: "DuckDBPyConnection", source: str, file: TableFile, kind: str) -> CellTable:
    relation = db.sql(f"FROM {source}")
    check_width(len(relation.columns))
    names = [f"t{index}" for index in range(len(relation.columns))]
    cells = []
    for index, (name, column_type) in enumerate(zip(names, relation.types, strict=True)):
        text = f"{name}::VARCHAR"
        if column_type.id in ("float", "double", "decimal"):
            whole = f"{name} = trunc({name}) AND abs({name}) < 1e18"
            text = f"CASE WHEN isnan({name}) THEN NULL WHEN {whole} THEN {name}::BIGINT::VARCHAR ELSE {text} END"
        cells.append(f"{text} AS c{index}")
    db.execute(f"CREATE VIEW cells AS SELECT {', '.join(cells)} FROM {source} AS typed({', '.join(names)})")
    return CellTable(file, db, _header(relation.columns), len(names), sample_of(db), {"format": kind})


def _open_rows(
    db: "DuckDBPyConnection", copy: Path, file: TableFile, names: list[Any], rows: Iterable[Iterable[Any]]
) -> CellTable:
    check_width(len(names))
    # A leading cell keeps a row of blanks from passing as an empty line.
    copy.write_text(_as_csv(["-", *row] for row in rows), encoding="utf-8", newline="")
    db.execute(f"CREATE VIEW rows AS SELECT * EXCLUDE (c0) FROM ({scan(copy, Dialect(',', True), len(names) + 1)})")
    table = _open_relation(db, "rows", file, "data in memory")
    table.header = _header(names)
    return table


def _as_csv(rows: Iterable[Iterable[Any]]) -> str:
    out = StringIO()
    csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return out.getvalue()


def workbook_as_csv(path: Path, sheet: int | str | None) -> tuple[str, str]:
    """The chosen sheet's name and cells. Without a choice, only one sheet may have any."""
    calamine = import_extra("python_calamine", "xlsx")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                limit = unpacked_limit(path.stat().st_size)
                if sum(member.file_size for member in archive.infolist()) > limit:
                    raise too_large(limit)
        with calamine.CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
            if sheet is None:
                filled = [name for name in names if load(name).start is not None]
                if len(filled) > 1:
                    raise TastebridgeError(f"has the sheets {', '.join(filled)}; set `sheet` to one of them")
                sheet = (filled or names)[0]
            choices = {str(index + 1): name for index, name in enumerate(names)} | {name: name for name in names}
            if str(sheet) not in choices:
                raise TastebridgeError(unknown("sheet", sheet, names))
            name = choices[str(sheet)]
            rows = load(name).to_python(skip_empty_area=False)
            return name, _as_csv(row if row.count("") < len(row) else () for row in rows)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise TastebridgeError(f"cannot be read as a workbook ({error}); if it is a zip archive, unpack it") from None
