"""How each item is rated on each criterion, allowing for who rated it and for how few did."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.packing import storable
from tastebridge.core.data.events import Ratings

_ROUNDS = 4
_POOLED_RATINGS = 8
"""An item's noise is estimated from its own ratings and this many with the noise of all items."""
_TINY = 1e-9


@storable
@dataclass(frozen=True, eq=False)
class ItemCriteria:
    """Each array is items x criteria, but for `scales`."""

    counts: Rows
    ratings: Floats
    """What the average user would give, on the criterion's own scale."""
    margins: Floats
    """Half the width of the rating's 95% interval."""
    weights: Floats
    """The criterion's mean weight in the item's overall ratings. It has none in a rating that leaves it blank."""
    scales: Floats
    """Criteria x 2: the declared scale, or else the range of the ratings."""

    @classmethod
    def of(cls, target: Ratings, user_weights: dict[str, Floats]) -> "ItemCriteria | None":
        """None unless the target has ratings of every criterion that is weighed."""
        if not user_weights or not user_weights.keys() <= target.criteria.keys():
            return None
        rated = {name: ~np.isnan(target.criteria[name]) for name in user_weights}
        if not all(rows.any() for rows in rated.values()):
            return None
        users, all_counts = target.users, np.maximum(target.counts("items"), 1)
        totals = np.maximum(sum(user_weights[name][users] * rows for name, rows in rated.items()), _TINY)
        columns, scales = [], []
        for name, rows in rated.items():
            raters, items, values = users[rows], target.items[rows], target.criteria[name][rows].astype(np.float64)
            shares = np.bincount(items, user_weights[name][raters] / totals[rows], target.item_count)
            columns.append([*_item_ratings(raters, items, values, target.item_count), shares / all_counts])
            scales.append(target.criterion_scales.get(name) or (values.min(), values.max()))
        counts, *figures = np.array(columns).transpose(1, 2, 0)
        ratings, margins, weights = (np.ascontiguousarray(each, np.float32) for each in figures)
        return cls(np.ascontiguousarray(counts, np.int32), ratings, margins, weights, np.array(scales, float))


def _item_ratings(users: Rows, items: Rows, values: Floats, item_count: int) -> tuple[Floats, Floats, Floats]:
    """Each item's count, rating and margin, where value = mean + user's effect + item's effect + noise.

    The three are normal, with variances from an analysis of variance. By belief propagation, each row is adjusted by
    what the user's other rows say of their effect.
    """
    from scipy.special import stdtrit

    counts, residuals = np.bincount(items, minlength=item_count), values - values.mean()
    item_spread, item_error, within_items = _variance_among(items, residuals)
    user_spread = min(_variance_among(users, residuals)[0], 0.9 * within_items) + _TINY
    item_spread += item_error  # So that few data never show all items alike.
    noise = within_items - user_spread + 2 * _TINY
    item_effects, item_doubts = np.zeros(len(values)), np.full(len(values), item_spread)
    for _ in range(_ROUNDS):
        user_effects, user_doubts = _from_other_rows(users, residuals - item_effects, noise + item_doubts, user_spread)
        adjusted, variances = residuals - user_effects, noise + user_doubts
        item_effects, item_doubts = _from_other_rows(items, adjusted, variances, item_spread)

    precisions = np.bincount(items, 1 / variances, item_count)
    means = np.bincount(items, adjusted / variances, item_count) / np.maximum(precisions, _TINY)
    # Some items divide their raters more than others do.
    squares = np.bincount(items, np.square(adjusted - means[items]) / variances, item_count)
    precisions = precisions * (counts - 1 + _POOLED_RATINGS) / (squares + _POOLED_RATINGS)
    trust = precisions / (precisions + 1 / item_spread)
    typical = trust @ means / trust.sum()
    doubts = (1 - trust) * item_spread * (1 + (1 - trust) / trust.sum()) + user_spread / len(np.unique(users))
    margins = stdtrit(counts + 2 * _POOLED_RATINGS, 0.975) * np.sqrt(doubts)
    return counts.astype(float), values.mean() + typical + trust * (means - typical), margins


def _variance_among(groups: Rows, residuals: Floats) -> tuple[float, float, float]:
    """The variance of the groups' effects, its standard error if there are no effects, and the variance within."""
    counts = np.bincount(groups)
    sums, sizes = np.bincount(groups, residuals)[counts > 0], counts[counts > 0].astype(float)
    total, between = float(np.square(residuals).sum()), float(np.square(sums) @ (1 / sizes))
    # One imaginary row has half of all the variance, for groups of one.
    within = (max(total - between, 0) + total / len(groups) / 2) / (len(groups) - len(sizes) + 1) + _TINY
    effective_rows = max(len(groups) - float(sizes @ sizes) / len(groups), 1)
    error = within * (2 * len(sizes)) ** 0.5 / effective_rows
    return max(between - within * (len(sizes) - 1), 0) / effective_rows, error, within


def _from_other_rows(groups: Rows, values: Floats, variances: Floats, spread: float) -> tuple[Any, Any]:
    """For each row, the posterior mean and variance of its group's effect, given the group's other rows."""
    precisions = 1 / variances
    doubts = 1 / (np.bincount(groups, precisions)[groups] - precisions + 1 / spread)
    return (np.bincount(groups, values * precisions)[groups] - values * precisions) * doubts, doubts
