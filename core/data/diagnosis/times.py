"""Times that are probably not when the event happened."""

import datetime
from collections.abc import Iterator

import numpy as np

from tastebridge.core.data.clock import CALENDAR, is_clock, latest_time
from tastebridge.core.data.reading import RatingRecords


def moment(seconds: float) -> str:
    """A date, or the number itself if it only orders the rows."""
    if not CALENDAR[0] < seconds < CALENDAR[1]:
        return f"{seconds:g}"
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date().isoformat()


def time_warnings(records: RatingRecords) -> Iterator[str]:
    if (times := records.times) is None:
        return
    if is_clock(times):
        if ahead := np.count_nonzero(times > (now := latest_time([times]))):
            yield (
                f"The time is far ahead of the rest, which end on {moment(now)}, in {ahead:,} of the rows "
                f"(up to {moment(float(np.nanmax(times)))}). Trends leave those rows out."
            )
    elif np.nanmedian(times[:: len(times) // 10_000 + 1]) <= 0 and is_clock(times[times > 0]):
        yield (
            f"The time is 0 or less in {np.count_nonzero(times <= 0):,} of the rows, and a date in the others. "
            "With so few dates the times are only an order, and there are no trends."
        )
