"""SQL that turns text cells into ratings and times. A blank becomes NaN, and an unreadable cell infinity."""

import re
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.clock import CALENDAR, DAY
from tastebridge.core.data.reading.settings import RatingsFile
from tastebridge.core.data.reading.table import CellTable, literal

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
USUAL_BLANKS = ("na", "n/a", "#n/a", "nan", "null")
NOT_RATED = "'-inf'"
"""Marks a value that the settings declare as missing."""
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}.*|(\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?,?) \d{4}.*", re.IGNORECASE)
_EITHER_ORDER = r"^\s*(\d\d?)[-/](\d\d?)[-/]\d\d"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p")
_PLAIN_DATES = ("%d.%m.%y", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%y", "%d-%b-%Y")
_SPREADSHEET_DAYS, _SPREADSHEET_1970 = (20_000, 80_000), 25_569
_WILD_SHARE, _FEWEST_WITH_A_WILD_TIME = 0.005, 5


def rating_sql(column: int, file: RatingsFile) -> str:
    cell, word = f"c{column}", f"lower(trim(c{column}))"
    # Unless `decimal` says which, the comma in 1,234 could be either a decimal mark or a thousands separator.
    comma = f"CASE WHEN NOT regexp_full_match({word}, '[+-]?[1-9]\\d?\\d?,\\d{{3}}') THEN replace({word}, ',', '.') END"
    spellings = [cell, comma]
    if file.decimal:
        group = "," if file.decimal == "." else "."
        grouped = f"regexp_full_match({word}, '[+-]?[1-9]\\d?\\d?([{group}]\\d{{3}})+([{file.decimal}]\\d*)?')"
        plain = f"CASE WHEN {grouped} THEN replace({word}, '{group}', '') ELSE {word} END"
        spellings = [f"replace({plain}, '{file.decimal}', '.')"]
    number = f"coalesce({', '.join(f'try_cast({spelling} AS FLOAT)' for spelling in spellings)})"
    cases = [f"WHEN coalesce({word}, '') = {literal(text.strip().lower())} THEN {NOT_RATED}" for text in file.missing]
    codes = [float(text) for text in file.missing if NUMBER.fullmatch(text) and "," not in text]
    cases += [f"WHEN {number} = try_cast('{code}' AS FLOAT) THEN {NOT_RATED}" for code in codes]
    cases += [f"WHEN {word} = {literal(text.strip().lower())} THEN '{value}'" for text, value in file.grades.items()]
    blanks = ", ".join(map(literal, ("", *USUAL_BLANKS)))
    return f"""CASE {" ".join(cases)} WHEN isfinite({number}) THEN {number}
        WHEN coalesce({word}, '') IN ({blanks}) THEN 'nan'::FLOAT ELSE 'inf'::FLOAT END"""


def looks_like_times(cells: list[str]) -> bool:
    """Whether most cells are dates, or numbers large enough to be seconds since 1970."""
    times = [
        _DATE.fullmatch(cell) or (NUMBER.fullmatch(cell) and float(cell.replace(",", ".")) > 1e8) for cell in cells
    ]
    return sum(map(bool, times)) > len(cells) / 2


def time_sql(table: CellTable, column: int, day_first: bool | None) -> str:
    cell, text = f"c{column}", f"trim(replace(c{column}, ',', ''))"
    if day_first is None and any(re.match(_EITHER_ORDER, each) for each in table.sampled(column)):
        day_first = _is_day_first(table, column)
    dates: list[str] = []
    if day_first is not None:
        order = ("%d", "%m") if day_first else ("%m", "%d")
        dates += [mark.join((*order, year)) for mark in "/-" for year in ("%y", "%Y")]
    dates += [date.replace("%d.%m", "%m.%d") if day_first is False else date for date in _PLAIN_DATES]
    formats = ", ".join(literal(date + clock) for date in dates for clock in _CLOCKS)
    # Only TIMESTAMPTZ honours an offset, but it is far slower.
    return f"""coalesce(
        try_cast({cell} AS DOUBLE),
        CASE WHEN NOT regexp_matches({cell}, '^\\s*\\d{{4}}[-/]') THEN epoch(try_strptime({text}, [{formats}]))
            WHEN strlen({cell}) = 10 OR {cell} LIKE '____-__-_____:__:__' THEN epoch(try_cast({cell} AS TIMESTAMP))
            ELSE epoch(try_cast({cell} AS TIMESTAMPTZ)) END,
        try_cast(replace({cell}, ',', '.') AS DOUBLE),
        CASE WHEN trim({cell}) <> '' THEN 'inf'::DOUBLE ELSE 'nan'::DOUBLE END)"""


def _is_day_first(table: CellTable, column: int) -> bool:
    first, second = (f"try_cast(regexp_extract(c{column}, '{_EITHER_ORDER}', {group}) AS INT)" for group in (1, 2))
    [(days_first, months_first, example)] = table.db.sql(
        f"SELECT bool_or({first} > 12), bool_or({second} > 12), min(c{column}) FILTER ({first} <> {second}) FROM cells"
    ).fetchall()
    if example is not None and days_first == months_first:
        raise TastebridgeError(
            f"cannot tell whether dates such as {example!r:.40} in {table.label(column)} have the day or the month "
            "first; set `day_first` to true or false"
        )
    return bool(days_first)


def in_seconds(times: Floats) -> Floats:
    """Convert a spreadsheet's day numbers, and milli-, micro- or nanoseconds.

    In a column of dates each has the unit that puts it in the calendar, so units may be mixed. Any other number has
    the median's unit: a wild time has no say in the others, and numbers that are only an order keep it.
    """
    low, high = times.min(), times.max()
    if CALENDAR[0] < low and high < CALENDAR[1]:
        return times
    by_median: Floats = times / _unit(np.median(times))
    by_own_unit = times / _unit(times)
    is_day = (times > _SPREADSHEET_DAYS[0]) & (times < _SPREADSHEET_DAYS[1])
    by_own_unit[is_day] = (times[is_day] - _SPREADSHEET_1970) * DAY
    is_date = (by_own_unit > CALENDAR[0]) & (by_own_unit < CALENDAR[1])
    most_wild = max(_WILD_SHARE * len(times), len(times) >= _FEWEST_WITH_A_WILD_TIME)
    if is_day.any() and np.count_nonzero(~is_date) > most_wild:
        is_date &= ~is_day  # Row numbers pass through the range of day numbers too.
    return np.where(is_date, by_own_unit, by_median) if is_date.mean() > 0.5 else by_median


def _unit(times: Any) -> Any:
    """How many of its units make a second, for a time since 1970."""
    return np.array([1, 1e3, 1e6, 1e9, 1e12])[np.searchsorted([1e11, 1e14, 1e17, 1e20], times)]
