"""How `auto` blends `joint`, the biases and variants into a rating, and how wide its intervals must be."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Factors, Floats, Rows
from tastebridge.core.scoring import Biases
from tastebridge.plugins.methods.auto.inner_split import FEWEST_SHARED, SIGNIFICANT, InnerSplit
from tastebridge.plugins.methods.auto.variants import Variants, item_domains
from tastebridge.plugins.methods.joint.method import Joint
from tastebridge.plugins.methods.joint.sampler import COVERED, NORMAL_REACH, varying_raters

_USUAL_TRUST, _TRUST_DEVIATION = 0.9, 0.2
_OWNERS_AT_HALF = 100  # One owner's errors move together, so a few owners say little about an interval.
_VARIANT_STRENGTHS = (2.0, 6.0, 20.0)
_LEAST_VARIANT_GAIN = 0.005  # Of the squared error. Less is not worth the time and the memory.
_ROWS_FOR_VARIANTS = 10_000


@dataclass(frozen=True)
class RatingBlend:
    trust: Floats
    """`joint`'s share of a rating. Like `widths`, which multiply its spread, for the cold and for the warm."""
    widths: Floats
    variant_strengths: list[float]
    """As `Variants` takes them."""

    @property
    def sources_help(self) -> bool:
        return bool(self.trust[0]) or any(self.variant_strengths[1:])


def learn_rating_blend(
    split: InnerSplit, joint: Joint, biases: Biases, preferences: Factors | None, context: Context
) -> RatingBlend:
    test, kinds = split.test, (split.cold_rows, ~split.cold_rows)
    users, items, owners = test.users, test.items, test.rows_of(joint.shared)
    preferred = 0 if preferences is None else preferences.predict(users, items, context)
    actual, baseline = test.rated - preferred, biases.predict(users, items)
    predicted = joint.predict(users, items, context)
    trust = np.zeros(2, np.float32)
    for warm, rows in enumerate(kinds):
        if warm or _sources_help(joint, users[rows], items[rows], predicted[rows], actual[rows], context):
            found, error = _slope((predicted - baseline)[rows], (actual - baseline)[rows], owners[rows])
            belief = _TRUST_DEVIATION**2 / (_TRUST_DEVIATION**2 + error**2)
            trust[warm] = np.clip(_USUAL_TRUST + belief * (found - _USUAL_TRUST), 0, 1)

    blended: Floats = preferred + baseline + np.where(split.cold_rows, *trust) * (predicted - baseline)
    spreads = joint.spread(users, items, context)
    strengths = [
        _variant_strength(split, blended, place, context) for place in range(len(item_domains(split.training)))
    ]
    if any(strengths):
        variants = Variants.learn(split.training, strengths, context, test.counts("items") > 0)
        blended, spreads = variants.adjusted(blended, users, items), variants.spreads(spreads, users, items)

    misses = np.abs(test.rated - np.clip(blended, *split.training.target.scale)) / spreads
    widths = np.ones(2, np.float32)
    for warm, rows in enumerate(kinds):
        telling = varying_raters(test.take(rows))[users] & rows
        if count := len(np.unique(owners[telling])):
            reach = np.quantile(misses[telling], COVERED)
            widths[warm] = 1 + (reach / NORMAL_REACH - 1) * count / (count + _OWNERS_AT_HALF)
    return RatingBlend(trust, widths, strengths)


def _variant_strength(split: InnerSplit, predicted: Floats, place: int, context: Context) -> float:
    """The best strength for the variants that one domain shows, or 0 unless they clearly lower the error."""
    data, rows = split.training, slice(None, None, len(split.test) // _ROWS_FOR_VARIANTS + 1)
    users, items, actual, predicted = (
        split.test.users[rows],
        split.test.items[rows],
        split.test.rated[rows],
        predicted[rows],
    )
    alone = [float(other == place) for other in range(len(item_domains(data)))]
    asked = np.bincount(items, minlength=data.target.item_count) > 0
    weights, totals = Variants.learn(data, alone, context, asked).sums(users, items)
    adjusted = {strength: (predicted + strength * totals) / (1 + strength * weights) for strength in _VARIANT_STRENGTHS}
    errors = {strength: np.square(actual - ratings).sum() for strength, ratings in adjusted.items()}
    best = min(errors, key=errors.__getitem__)
    # Only the users whose ratings moved are evidence, and a handful of them can agree by chance.
    moved = weights > 0
    found, error = _slope((adjusted[best] - predicted)[moved], (actual - predicted)[moved], users[moved])
    is_worthwhile = errors[best] < (1 - _LEAST_VARIANT_GAIN) * np.square(actual - predicted).sum()
    is_sure = len(np.unique(users[moved])) >= FEWEST_SHARED and found > SIGNIFICANT * error
    return best if is_worthwhile and is_sure else 0.0


def _sources_help(joint: Joint, users: Rows, items: Rows, predicted: Floats, actual: Floats, context: Context) -> bool:
    """Whether, beyond chance, cold ratings lie toward their own prediction from that for the average cold owner."""
    owners, vectors = users if joint.shared == "users" else items, joint.factors.vectors(joint.shared)
    if not len(owners):
        return False
    average = joint.factors.with_vectors(joint.shared, vectors[owners].mean(axis=0, keepdims=True))
    impersonal = average.predict(*((owners * 0, items) if joint.shared == "users" else (users, owners * 0)), context)
    found, error = _slope(predicted - impersonal, actual - impersonal, owners)
    return found > SIGNIFICANT * error


def _slope(inputs: Floats, outputs: Floats, owners: Rows) -> tuple[float, float]:
    """Of a line through zero, with a standard error that allows for one owner's rows being alike."""
    count, squares = len(np.unique(owners)), float(np.square(inputs, dtype=np.float64).sum())
    if count < 3 or squares < 1e-9:
        return 0.0, np.inf
    found = float((inputs * outputs).sum(dtype=np.float64)) / squares
    scatter = float(np.linalg.norm(np.bincount(owners, inputs * (outputs - found * inputs))))
    return found, scatter / squares * count / (count - 2) + 1e-6
