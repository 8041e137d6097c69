"""How each item is rated on each criterion, allowing for who rated it and for how few did."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.packing import storable
from tastebridge.core.data.events import Ratings

_ROUNDS = 12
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

    The three are normal, with variances estimated from the data. Users' and items' effects are fitted in turn.
    """
    from scipy.special import stdtrit

    mean = values.mean()
    residuals, noise = values - mean, max(values.var(), _TINY)
    user_counts, counts = np.bincount(users), np.bincount(items, minlength=item_count)
    item_effects: Floats = np.zeros(item_count)
    item_doubts: Floats = np.zeros(item_count)
    for _ in range(_ROUNDS):
        user_sums = np.bincount(users, residuals - item_effects[items])
        user_effects, user_doubts, _ = _effects(user_sums, user_counts, noise + counts @ item_doubts / len(values))
        adjusted = residuals - user_effects[users]
        sums, user_doubt = np.bincount(items, adjusted, item_count), user_counts @ user_doubts / len(values)
        item_effects, item_doubts, spread = _effects(sums, counts, noise + user_doubt)
        errors = adjusted - item_effects[items]
        noise = max(errors @ errors / len(values) + user_doubt + counts @ item_doubts / len(values), _TINY)
    # Some items divide their raters more than others do.
    squares = np.bincount(items, np.square(errors), item_count) + counts * item_doubts
    squares += 2 * np.bincount(items, user_doubts[users], item_count)
    own_noise = (squares + _POOLED_RATINGS * (noise + user_doubt)) / (counts + _POOLED_RATINGS)
    variances = 1 / (counts / own_noise + 1 / spread) + user_effects[user_counts > 0].var() / np.sum(user_counts > 0)
    margins = stdtrit(counts + 2 * _POOLED_RATINGS, 0.975) * np.sqrt(variances)
    return counts.astype(float), mean + item_effects, margins


def _effects(sums: NDArray[Any], counts: Rows, noise: float | Floats) -> tuple[Floats, Floats, float]:
    """The posterior means and variances of the groups' effects, and the variance of effects among groups.

    That variance is DerSimonian and Laird's estimate, and at least its own standard error, so that it is never 0.
    """
    sizes = counts[counts > 0].astype(float)
    excess = np.square(sums[counts > 0]) @ (1 / sizes) - noise * (len(sizes) - 1)
    spread = max(excess, noise * np.sqrt(2 * len(sizes))) / max(sizes.sum() - sizes @ sizes / sizes.sum(), 1)
    variances = 1 / (counts / noise + 1 / spread)
    return sums / noise * variances, variances, float(spread)
