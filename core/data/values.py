"""What a column of ratings means, judged by the bulk of its values so that a few odd rows have no say."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask

_SAMPLE = 200_000
_ODD_SHARE = 0.005
"""At each end, this share of the rows may be slips of the keyboard."""
_FEWEST_TO_TRIM = 20
_MOST_STEPS_OF_A_SCALE = 13
_SPIKE = 10
_NEAR_CODES, _FAR_CODES = (-1, 9), (99, 999, 9999)
_DISLIKED_SHARE_OF_RANGE = 0.45  # 3 of 5 stars is liked, 2 is not.


def rated_count(values: Floats) -> int:
    return len(values) - int(np.count_nonzero(np.isnan(values)))


def _sorted_sample(values: Floats) -> Floats:
    return np.sort(values[:: len(values) // _SAMPLE + 1])


def _bulk(values: Floats) -> Floats:
    """The values in order, without the few lowest and highest."""
    ordered = _sorted_sample(values)
    trimmed = max(int(_ODD_SHARE * len(ordered)), 2) if len(ordered) >= _FEWEST_TO_TRIM else 0
    return ordered[trimmed : len(ordered) - trimmed]


def _usual_range(values: Floats) -> tuple[float, float]:
    """The lowest and the highest value of the bulk."""
    bulk = _bulk(values)
    return float(bulk[0]), float(bulk[-1])


def look_like_counts(values: Floats) -> bool:
    """Whether the values say how much of something happened, and not how good it was.

    Plays and purchases are mostly small, with a long tail. Events graded 1, 2, 3 are mostly of the lowest grade.
    Ratings crowd around the middle or the top of their scale, or at both of its ends.
    """
    bulk = _bulk(values)
    distinct, rows = np.unique(bulk, return_counts=True)
    if len(bulk) < _FEWEST_TO_TRIM or bulk[0] < 0 or len(distinct) < 2:
        return False
    if len(distinct) > _MOST_STEPS_OF_A_SCALE:
        median = bulk[len(bulk) // 2]
        return bool(bulk[-1] - median > 4 * (median - bulk[0]))
    # Three standard errors, so that evenly spread ratings do not pass by chance.
    lowest_leads = rows[0] == rows.max() and rows[0] - rows[-1] > 3 * np.sqrt(rows[0] + rows[-1])
    if len(distinct) == 2:  # Thumbs are 0 and 1, or the two ends of a scale.
        return bool(lowest_leads and distinct.tolist() == [1, 2])
    crowds_at_top = len(distinct) > 3 and rows[-1] > 1.5 * rows[1:-1].min() and rows[-1] > len(bulk) / 10
    return bool(lowest_leads and distinct[0] > 0 and not crowds_at_top)


def dislike_threshold(values: Floats, declared: tuple[float, float] | None = None) -> float:
    """Ratings below this are dislikes: the lowest 45% of the declared scale, or else of the usual range.

    A small count is a faint liking, so counts have no dislikes.
    """
    if declared is None and (not len(values) or look_like_counts(values)):
        return -np.inf
    low, high = declared or _usual_range(values)
    if declared is None and high > 0:
        low = min(low, high / 5)  # Data with only 4s and 5s is from a scale that starts at 1.
    return low + _DISLIKED_SHARE_OF_RANGE * (high - low)


def usual_code(values: Floats) -> float | None:
    """The value, if any, that is the usual way to write "not rated": -1, 9 or 99 beyond a gap, or a spike of zeros."""
    distinct, rows = np.unique(values, return_counts=True)
    if len(distinct) < 4:
        return None
    gaps = np.diff(distinct)
    # Zero for "seen, not rated" shows as a spike beside the rarely used lowest rating.
    if distinct[0] == 0 and rows[0] > max(_SPIKE * rows[1], len(values) / 10):
        return 0
    for code, gap, others in ((distinct[0], gaps[0], gaps[1:]), (distinct[-1], gaps[-1], gaps[:-1])):
        if code in _NEAR_CODES and gap > 1.5 * others.max() and (code < 0) == (code == distinct[0]):
            return float(code)
        if abs(code) in _FAR_CODES and gap > others.sum():
            return float(code)
    return None


def far_values(values: Floats) -> Mask:
    """The values beyond a gap as wide as all the others span, such as a 10 or a 99 among ratings of 1 to 5.

    The span includes 0, since a rare 1 among 4s and 5s is a rating. Counts may be any size.
    """
    if len(values) < _FEWEST_TO_TRIM:
        return np.zeros(len(values), bool)
    distinct, sample = np.unique(values).astype(np.float64), _sorted_sample(values)
    far = (values > _last_before_gap(distinct, sample)) | (values < -_last_before_gap(-distinct[::-1], -sample[::-1]))
    return far & (far.any() and not look_like_counts(values[~far]))


def _last_before_gap(distinct: Floats, ordered: Floats) -> float:
    """Going up from the median, the last value before such a gap. Both arguments ascend."""
    gaps = np.diff(distinct)
    # A gap counts only above three values: two could be the ends of any scale.
    first = max(int(np.searchsorted(distinct, ordered[len(ordered) // 2])), 2)
    if first >= len(gaps):
        return np.inf
    spans = np.maximum(distinct[first:-1], 0) - min(ordered[len(ordered) // 20], 0)
    wide = gaps[first:] >= np.maximum(spans, 3 * gaps[first - 1])
    return float(distinct[first + wide.argmax()]) if wide.any() else np.inf
