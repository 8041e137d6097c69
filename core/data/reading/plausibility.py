"""Readings that cannot be right. Each stops the load, and names the setting that corrects or confirms it."""

import re

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.reading.records import IdColumn
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.reading.scan import FetchedColumns
from tastebridge.core.data.reading.times import SPREADSHEET_DAYS
from tastebridge.core.data.values import far_values, usual_code

NOT_A_RATING = "if it means 'met, but not rated', list it in `unrated`, and if it means 'never met', in `missing`"
NULL_SPELLINGS = ("NULL", "null", "Null", "nan", "NaN", "None", "undefined", "(null)", "<NA>", "#N/A", "\\N")
ENOUGH_ROWS = 20
_TOTALS = ("total", "totals", "grandtotal", "average")
_SCIENTIFIC = re.compile(r"-?\d(?:[.,](\d+))?e\+(\d\d)", re.IGNORECASE)
_DATE_RANGES = ((19_000_101, 21_001_231), (1e8, np.inf))
_YEARS = (1900, 2100)


def refuse_rounded_ids(columns: FetchedColumns, column: int) -> None:
    """A spreadsheet or a float keeps only the first digits of a long number. 1e+05, as R writes, has them all."""

    def is_rounded(name: str) -> bool:
        found = _SCIENTIFIC.fullmatch(name)
        return found is not None and (int(found[2]) > 10 or len(found[1] or "") > 4)

    rounded = filter(is_rounded, [name for name in columns.ids[column].names if "+" in name])
    problem = "has lost digits, so different ids may have become one; export the ids again, as text"
    columns.refuse(columns.having(column, rounded), column, problem)


def refuse_null_ids(columns: FetchedColumns, column: int) -> None:
    """Rows that lack an id, and say so in words, would all belong to one busy user or item."""
    rows = np.flatnonzero(columns.having(column, NULL_SPELLINGS) & columns.keep)
    if len(rows) > 1:
        ids = columns.ids[column]
        listed = ", ".join(repr(ids.names[code]).replace("\\\\", "\\") for code in np.unique(ids.codes[rows]))
        raise TastebridgeError(
            f"{columns.locate(int(rows[0]))}: {columns.describe(int(rows[0]), column)} seems to mean that there is no "
            f"id ({counted(len(rows), 'such rows')}); set `missing_ids: [{listed}]` to leave those rows out, "
            "or `missing_ids: []` if these are ids"
        )


def refuse_totals(columns: FetchedColumns, column: int, *, is_matrix: bool) -> None:
    """A spreadsheet's last row. In a matrix it has many cells, and there may be such a column too."""
    ids = columns.ids[column]
    if len(ids.codes) > 1 and plain(ids.names[ids.codes[-1]]) in _TOTALS:
        rows = ids.codes == ids.codes[-1]
        if is_matrix or rows.sum() == 1:
            columns.refuse(rows, column, "looks like a total, not an id; remove it")


def counts_the_rows(cells: list[str]) -> bool:
    return len(cells) >= ENOUGH_ROWS and any(
        cells == [str(first + row) for row in range(len(cells))] for first in (0, 1)
    )


def refuse_unlikely_ids(columns: FetchedColumns, role: str, column: int) -> None:
    """For a whole domain, and a column that the settings do not name."""
    table, ids = columns.table, columns.ids[column]
    is_guessed = table.header is None and not table.labels.get(column)
    if len(ids.codes) < ENOUGH_ROWS:
        return
    if len(ids.names) == 1 and (role == "user" or (is_guessed and table.file.path)):
        raise TastebridgeError(
            f"every row has the same {role}, {columns.describe(0, column)}; name the right column with "
            f"`columns: {{{role}: ...}}`, or this one to confirm it"
        )
    if is_guessed and table.width > 2 and _ascend(ids):
        advice = "{user: 2, item: 3}" if role == "user" else "{item: POSITION}"
        raise TastebridgeError(
            f"{table.label(column)} seems to number the rows, not to hold {role}s; name the right columns, as in "
            f"`columns: {advice}`, or confirm it with `columns: {{{role}: {column + 1}}}`"
        )


def _ascend(ids: IdColumn) -> bool:
    """Whether the ids are whole numbers that rise with every row. A filter may have left gaps."""
    if len(ids.names) < len(ids.codes) or not all(name.isdecimal() and len(name) < 19 for name in ids.names):
        return False
    return bool((np.diff(np.array([*map(int, ids.names)])[ids.codes]) > 0).all())


def refuse_dates(columns: FetchedColumns, column: int) -> None:
    """For a column of ratings without a declared scale."""
    values, table = columns.numbers[column], columns.table
    if ((values > 0) & (values < _YEARS[0])).any():
        return
    values = values[np.isfinite(values)]
    ranges = (*_DATE_RANGES, _YEARS, SPREADSHEET_DAYS) if table.header is None else _DATE_RANGES
    if len(values) >= ENOUGH_ROWS and any(low <= values.min() and values.max() <= high for low, high in ranges):
        raise TastebridgeError(
            f"{table.label(column)} seems to hold dates, not ratings; set `columns: {{time: {column + 1}}}`, "
            "or declare the `scale` if they are ratings"
        )


def refuse_unlikely_ratings(columns: FetchedColumns, column: int, setting: str) -> None:
    """For a column without a declared scale. `setting` is the one that would declare it."""
    values: Floats = columns.numbers[column]
    advice = f"{NOT_A_RATING}; if it is a rating, declare {setting}"
    is_rated = columns.keep & ~np.isnan(values)
    rated = values if is_rated.all() else values[is_rated]
    if (is_far := far_values(rated)).any():
        far, rated = np.zeros_like(is_rated), rated[~is_far]
        far[is_rated] = is_far
        columns.refuse(far, column, f"is far from the other ratings, {rated.min():g} to {rated.max():g}; {advice}")
    if len(rated) >= ENOUGH_ROWS and (code := usual_code(rated)) is not None:
        rows, others = np.flatnonzero(columns.keep & (values == code)), rated[rated != code]
        raise TastebridgeError(
            f"{columns.locate(int(rows[0]))}: {columns.describe(int(rows[0]), column)} does not go with the other "
            f"ratings, {others.min():g} to {others.max():g} ({counted(len(rows), 'such rows')}); {advice}"
        )
