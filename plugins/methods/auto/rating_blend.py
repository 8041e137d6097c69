"""How far `auto` trusts `joint` over the plain biases, and how wide its intervals must be, from the inner split."""

import numpy as np

from tastebridge.core import Context, Factors, Floats, Rows
from tastebridge.core.scoring import Biases
from tastebridge.plugins.methods.auto.inner_split import SIGNIFICANT, InnerSplit
from tastebridge.plugins.methods.joint.method import Joint
from tastebridge.plugins.methods.joint.sampler import COVERED, NORMAL_REACH, varying_raters

_USUAL_TRUST, _TRUST_DEVIATION = 0.9, 0.2
_OWNERS_AT_HALF = 100  # One owner's errors move together, so a few owners say little about an interval.


def learn_rating_blend(
    split: InnerSplit, joint: Joint, biases: Biases, preferences: Factors | None, context: Context
) -> tuple[Floats, Floats]:
    """`joint`'s share of a rating, and what its spread is multiplied by; each for the cold and for the warm."""
    trust, widths = np.zeros(2, np.float32), np.ones(2, np.float32)
    for warm, rows in enumerate((split.cold_rows, ~split.cold_rows)):
        test = split.test.take(rows)
        users, items, owners = test.users, test.items, test.rows_of(joint.shared)
        preferred = 0 if preferences is None else preferences.predict(users, items, context)
        actual = test.rated - preferred
        baseline, predicted = biases.predict(users, items), joint.predict(users, items, context)
        if warm or _sources_help(joint, users, items, predicted, actual, context):
            found, error = _slope(predicted - baseline, actual - baseline, owners)
            belief = _TRUST_DEVIATION**2 / (_TRUST_DEVIATION**2 + error**2)
            trust[warm] = np.clip(_USUAL_TRUST + belief * (found - _USUAL_TRUST), 0, 1)
        telling = varying_raters(test)[users]
        if count := len(np.unique(owners[telling])):
            blended = np.clip(preferred + baseline + trust[warm] * (predicted - baseline), *split.training.target.scale)
            reach = np.quantile((np.abs(test.rated - blended) / joint.spread(users, items, context))[telling], COVERED)
            widths[warm] = 1 + (reach / NORMAL_REACH - 1) * count / (count + _OWNERS_AT_HALF)
    return trust, widths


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
