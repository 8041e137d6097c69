"""Ratings that are probably not ratings, where the reader has too few rows or too little cause to stop."""

from collections.abc import Iterator

import numpy as np

from tastebridge.core.base.arrays import Floats
from tastebridge.core.data.reading import RatingRecords
from tastebridge.core.data.reading.plausibility import ENOUGH_ROWS
from tastebridge.core.data.values import usual_code

_MOST_CODES = 3


def missing_code_warnings(records: RatingRecords) -> Iterator[str]:
    """A declared scale settles the question, so only columns without one are looked at."""
    if records.values is None or records.scale:
        return
    undeclared = {name: column for name, column in records.criteria.items() if name not in records.criterion_scales}
    for name, column in [("rating", records.values), *undeclared.items()]:
        values, counts = np.unique(rated := column[~np.isnan(column)], return_counts=True)
        low = _codes_at_the_top(-values[::-1])
        high = _codes_at_the_top(values)
        is_code = np.ones(len(values), bool)
        is_code[low : len(values) - high] = False
        if len(rated) < ENOUGH_ROWS and not is_code.any():  # With more, the reader has stopped at it.
            is_code = values == usual_code(rated)
        if is_code.any() and not is_code.all():
            codes, rest = " or ".join(f"{value:g}" for value in values[is_code]), values[~is_code]
            yield (
                f"The {name} is {codes} in {counts[is_code].sum():,} of the rows, and otherwise {rest[0]:g} to "
                f"{rest[-1]:g}. If that means 'not rated', list it in `missing` or `unrated`; "
                "if it is a rating, declare the `scale`."
            )


def _codes_at_the_top(values: Floats) -> int:
    """How many of the highest of these distinct, ascending values stand apart from the rest."""
    for codes in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        rest = values[:-codes].astype(np.float64)
        if float(values[-codes]) - rest[-1] > (rest[-1] - rest[0]) * (2 if len(rest) > 2 else 5):
            return codes
    return 0
