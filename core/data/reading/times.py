"""Cells as seconds since 1970."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.clock import CALENDAR, DAY
from tastebridge.core.data.reading.arrow import (
    Cells,
    as_floats,
    as_texts,
    distinct_of,
    is_number,
    matches,
    pa,
    pc,
    pick,
)
from tastebridge.core.data.reading.values import NUMBER, PLAIN_NUMBER, USUAL_BLANKS

_LIKE_A_DATE = re.compile(
    r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}.*|(\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?,?) \d{4}.*"
    r"|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
    re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+(?P<offset>Z|[+-][\d:]+)?)?")
_DATE_AND_CLOCK = r"(?s)^(?P<date>.*?)(?:(?:T|,?\s+)(?P<clock>\d\d?:\d\d?(?::\d\d?)?)(?P<fraction>\.\d+)?(?P<end>.*))?$"
_CLOCK_END = re.compile(r"(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d?):?([0-5]\d)?(?: utc)?)?", re.ASCII)
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%y", "%d-%b-%Y")
SPREADSHEET_DAYS, _SPREADSHEET_1970 = (20_000, 80_000), 25_569
_WILD_SHARE, _FEWEST_WITH_A_WILD_TIME = 0.005, 5
_MICROSECONDS = 1e6


def look_like_day_numbers(cells: list[str]) -> bool:
    """Whether all are dates as a spreadsheet counts them. That is weak evidence: so might counts be."""
    low, high = SPREADSHEET_DAYS
    return all(NUMBER.fullmatch(cell) and low < float(cell.replace(",", ".")) < high for cell in cells)


def looks_like_times(cells: list[str]) -> bool:
    """Whether most cells are dates, or numbers large enough to be seconds since 1970."""
    times = [
        _LIKE_A_DATE.fullmatch(cell) or (NUMBER.fullmatch(cell) and float(cell.replace(",", ".")) > CALENDAR[0])
        for cell in cells
    ]
    return sum(map(bool, times)) > len(cells) / 2


class TimeReader:
    """A `NumberReader` of float64. Dates become seconds, and numbers stay as they are.

    Whether 01/02/2024 is in February may show only in another batch, so such dates are read both ways at first.
    """

    def __init__(self, column: int, label: str, day_first: bool | None) -> None:
        self.column, self.label, self.day_first = column, label, day_first
        self._midnights = lru_cache(1 << 16)(self._midnight_both_ways)
        self._orders_seen: set[bool] = set()
        self._doubtful: set[str] = set()

    def read(self, cells: Cells) -> Floats:
        if is_number(cells):
            return np.where(np.isinf(numbers := as_floats(cells)), np.inf, numbers)
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return _seconds(cells)
        texts = as_texts(cells)
        if pc.all(pc.ascii_is_decimal(texts)).as_py():
            return as_floats(texts)
        if len(texts) and (first := _ISO.fullmatch(texts[0].as_py())):
            with suppress(pa.ArrowInvalid):  # Arrow is many times faster, if every cell is in the same strict form.
                return _seconds(texts.cast(pa.timestamp("us", "UTC" if first["offset"] else None)))
        distinct, codes = distinct_of(texts)
        distinct = pc.utf8_trim_whitespace(distinct)
        is_plain = matches(distinct, PLAIN_NUMBER)
        times = np.empty((2, len(distinct)))
        times[:, is_plain] = np.where(np.isinf(numbers := as_floats(pick(distinct, is_plain))), np.inf, numbers)
        times[:, ~is_plain] = self._dates(pick(distinct, ~is_plain))
        return times[0, codes] if np.array_equal(times[0], times[1], equal_nan=True) else times[:, codes]

    def joined(self, batches: list[Floats]) -> Floats:
        if self._doubtful and len(self._orders_seen) != 1:
            raise TastebridgeError(
                f"cannot tell whether dates such as {min(self._doubtful)!r:.40} in {self.label} have the day or the "
                "month first; set `day_first` to true or false"
            )
        way = 0 if True in self._orders_seen else 1
        return np.concatenate([np.zeros(0), *(times if times.ndim == 1 else times[way] for times in batches)])

    def _dates(self, texts: Cells) -> Floats:
        """2 x texts: with the day first, and with the month first.

        Timestamps are mostly distinct, but their dates and their clocks are few, so each of those is parsed once.
        """
        parts = pc.extract_regex(texts, _DATE_AND_CLOCK)

        def parsed(part: str, parse: Any) -> Floats:
            distinct, codes = distinct_of(parts.field(part))
            return np.array([*map(parse, distinct.to_pylist())], float).reshape(len(distinct), -1)[codes].T

        if not len(texts):
            return np.zeros((2, 0))
        (hour, within_hour), (half_day, offset) = parsed("clock", _clock), parsed("end", _clock_end)
        hour = np.where(
            np.isnan(half_day), hour, np.where(hour > 12, np.inf, np.fmod(np.fmin(hour, 24), 12) + half_day)
        )
        whole = parsed("date", self._midnights) + (hour * 3600 + within_hour + offset)
        fraction = parsed("fraction", lambda digits: int(digits[1:7].ljust(6, "0")))
        has_fraction = (fraction > 0) & np.isfinite(whole)
        counts = np.where(has_fraction, whole, 0) * _MICROSECONDS + fraction
        return np.where(has_fraction, _from_microseconds(counts), whole)

    def _midnight_both_ways(self, text: str) -> tuple[float, float]:
        if text.lower() in ("", "nat", *USUAL_BLANKS):
            return math.nan, math.nan
        if NUMBER.fullmatch(text):
            number = float(text.replace(",", "."))
            return (number, number) if math.isfinite(number) else (math.inf, math.inf)
        date = " ".join(text.replace(",", " ").split())
        if not (numeric := re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d\d|\d{4})", date)):
            midnight = next(filter(math.isfinite, (_midnight(date, form) for form in _DATES)), math.inf)
            return midnight, midnight
        mark, year = numeric[1], "%y" if len(numeric[2]) == 2 else "%Y"
        day_first, month_first = (_midnight(date, mark.join((*two, year))) for two in (("%d", "%m"), ("%m", "%d")))
        if self.day_first is not None or mark == ".":  # Those who write dots put the day first.
            return (month_first, month_first) if self.day_first is False else (day_first, day_first)
        if day_first != month_first:
            self._doubtful.add(text)
            if math.isinf(day_first) or math.isinf(month_first):
                self._orders_seen.add(math.isinf(month_first))
        return day_first, month_first


def _seconds(moments: Cells) -> Floats:
    zone = getattr(moments.type, "tz", None)
    return _from_microseconds(as_floats(moments.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())))


def _from_microseconds(counts: Floats) -> Floats:
    """In two steps: stored runs know their data by a fingerprint, which depends on how the last bit is rounded."""
    milliseconds = np.floor(counts / 1000)
    seconds: Floats = milliseconds / 1000 + (counts - 1000 * milliseconds) / _MICROSECONDS
    return seconds


def _midnight(date: str, form: str) -> float:
    try:
        return datetime.strptime(date, form).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return math.inf


def _clock(text: str) -> tuple[float, float]:
    """The hour, and the seconds past it."""
    hour, minute, second = [*map(int, (text or "0").split(":")), 0, 0][:3]
    seconds = 60 * minute + second
    return hour, seconds if minute < 60 and second < 60 and hour * 3600 + seconds <= DAY else math.inf


def _clock_end(text: str) -> tuple[float, float]:
    """For what follows a clock: the hours that AM or PM adds, or NaN, and the seconds to add for UTC.

    Names of zones are not read: BST is British, and also Bangladesh's.
    """
    if not (found := _CLOCK_END.fullmatch(text.strip().lower())):
        return math.nan, math.inf
    half, sign, hours, minutes = found.groups()
    ahead = 3600 * int(hours or 0) + 60 * int(minutes or 0)
    return {"a": 0, "p": 12}.get(half, math.nan), ahead if sign == "-" else -ahead


def in_seconds(times: Floats) -> Floats:
    """Convert dates written as digits, a spreadsheet's day numbers, and milli-, micro- or nanoseconds.

    In a column of dates each has the unit that puts it in the calendar, so units may be mixed. Any other number has
    the median's unit: a wild time has no say in the others, and numbers that are only an order keep it.
    """
    low, high = times.min(), times.max()
    if CALENDAR[0] < low and high < CALENDAR[1]:
        return times
    if (dates := _from_digits(times)) is not None:
        return dates
    by_median: Floats = times / _unit(np.median(times))
    by_own_unit = times / _unit(times)
    is_day = (times > SPREADSHEET_DAYS[0]) & (times < SPREADSHEET_DAYS[1])
    by_own_unit[is_day] = (times[is_day] - _SPREADSHEET_1970) * DAY
    is_date = (by_own_unit > CALENDAR[0]) & (by_own_unit < CALENDAR[1])
    most_wild = max(_WILD_SHARE * len(times), len(times) >= _FEWEST_WITH_A_WILD_TIME)
    if is_day.any() and np.count_nonzero(~is_date) > most_wild:
        is_date &= ~is_day  # Row numbers pass through the range of day numbers too.
    return np.where(is_date, by_own_unit, by_median) if is_date.mean() > 0.5 else by_median


def _from_digits(times: Floats) -> Floats | None:
    """20240131 or 20240131120000 as seconds, if every time is such a date from 1970 to 2099."""
    for form, clock_digits in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        if times.min() >= 19700101 * clock_digits and times.max() < 21000000 * clock_digits and not (times % 1).any():
            texts = as_texts(pa.array(times.astype(np.int64)))
            dates = pc.strptime(texts, form, "s", error_is_null=True)
            # Arrow takes 30 February for a day in March, so the digits must come back as they were.
            if not dates.null_count and pc.all(pc.equal(pc.strftime(dates, form), texts)).as_py():
                return _seconds(dates)
    return None


def _unit(times: Any) -> Any:
    """How many of its units make a second, for a time since 1970."""
    return np.array([1, 1e3, 1e6, 1e9, 1e12])[np.searchsorted([1e11, 1e14, 1e17, 1e20], times)]
