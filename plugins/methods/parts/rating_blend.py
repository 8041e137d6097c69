"""How far `auto` trusts `joint` over the plain biases, and how wide its intervals must be, from a rehearsal."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Biases, Context, Floats, Method, Rows
from tastebridge.plugins.methods.parts.rehearsal import Rehearsal, slope
from tastebridge.plugins.methods.parts.sparse import some_rows
from tastebridge.plugins.methods.parts.warmth import warmth_of

_USUAL_TRUST, _TRUST_DEVIATION = 0.9, 0.2
_SIGNIFICANT = 2.3
_FEWEST_FOR_INTERVALS = 200
_COVERED, _NORMAL_REACH = 0.8, 1.2816


@dataclass(frozen=True)
class RatingBlend:
    trust: Floats
    """`joint`'s share of the rating, cold and warm. The first is 0 if the sources did not help."""
    widths: Floats
    """What `joint`'s spread is multiplied by, cold and warm."""


def learn_rating_blend(rehearsal: Rehearsal, joint: Method, biases: Biases, context: Context) -> RatingBlend:
    test, training = rehearsal.test, rehearsal.training
    users, items, owners = test.users, test.items, test.rows_of(training.shared)
    baseline, predicted = biases.predict(users, items), joint.predict(users, items, context)
    spreads, trust, widths = joint.spread(users, items, context), np.zeros(2, np.float32), np.ones(2, np.float32)
    for place, rows in enumerate((rehearsal.cold_rows, ~rehearsal.cold_rows)):
        found, error = slope((predicted - baseline)[rows], (test.rated - baseline)[rows], owners[rows])
        belief = _TRUST_DEVIATION**2 / (_TRUST_DEVIATION**2 + error**2)
        if place or _sources_help(predicted[rows] - baseline[rows], test.rated[rows] - baseline[rows], owners[rows]):
            trust[place] = np.clip(_USUAL_TRUST + belief * (found - _USUAL_TRUST), 0, 1)
        if rows.sum() >= _FEWEST_FOR_INTERVALS:
            blended = np.clip(baseline + trust[place] * (predicted - baseline), *training.target.scale)
            reach = np.quantile((np.abs(test.rated - blended) / spreads)[rows], _COVERED) / _NORMAL_REACH
            # Each owner's errors move together, so a few owners say little.
            widths[place] = 1 + (reach - 1) * (count := len(np.unique(owners[rows]))) / (count + 100)
    return RatingBlend(trust, widths)


def _sources_help(changes: Floats, wanted: Floats, owners: Rows) -> bool:
    """Whether `joint` moves cold ratings away from the biases in the right direction, beyond chance."""
    found, error = slope(changes, wanted, owners)
    return found > max(_SIGNIFICANT * error, 0.3)
