"""Ratings that are probably not ratings."""

from collections.abc import Iterator

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.data.reading import RatingRecords

_MOST_CODES = 3
_LOW_CODE, _HIGH_CODE = -1, 9
"""These are suspect even when they lie near the scale."""
_SPIKE = 10


def missing_code_warnings(records: RatingRecords) -> Iterator[str]:
    """A declared scale settles the question, so only columns without one are looked at."""
    if records.values is None or records.scale:
        return
    undeclared = {name: column for name, column in records.criteria.items() if name not in records.criterion_scales}
    for name, column in [("rating", records.values), *undeclared.items()]:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        low = _codes_at_the_top(-values[::-1], counts[::-1], -_LOW_CODE)
        high = _codes_at_the_top(values, counts, _HIGH_CODE)
        is_code = np.ones(len(values), bool)
        is_code[low : len(values) - high] = False
        if is_code.any() and not is_code.all():
            codes, rest = " or ".join(f"{value:g}" for value in values[is_code]), values[~is_code]
            yield (
                f"The {name} is {codes} in {counts[is_code].sum():,} of the rows, and otherwise {rest[0]:g} to "
                f"{rest[-1]:g}. If that means 'not rated', list it in `missing` or `unrated`; "
                "if it is a rating, declare the `scale`."
            )


def _codes_at_the_top(values: Floats, counts: Rows, usual_code: int) -> int:
    """How many of the highest of these distinct, ascending values stand apart from the rest."""
    for codes in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        rest, code = values[:-codes].astype(np.float64), float(values[-codes])
        gap = code - rest[-1]
        if gap > (rest[-1] - rest[0]) * (2 if len(rest) > 2 else 5):
            return codes
        if codes == 1 and len(rest) > 2:
            usual = code == usual_code and gap > 1.5 * np.diff(rest).max()
            # Zero for "seen, not rated" shows as a spike beside the rarely used lowest rating.
            spike = code == 0 and counts[-1] > max(_SPIKE * counts[-2], counts.sum() / 10)
            return int(usual or spike)
    return 0
