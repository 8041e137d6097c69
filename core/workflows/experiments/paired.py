"""Whether two models differ by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.stages.evaluation.measures import Metric

LEVEL = 0.05
ROUNDING = 1e-6
"""Figures this close are the same: ratings are float32, and their sums depend on the order."""
Paired = tuple[Rows, Metric, Metric]
"""A split's users, and what a model and a baseline scored for each."""


@dataclass(frozen=True)
class Difference:
    """A model's figure less a baseline's. With fewer than two pairs there is no interval and no p-value."""

    value: float
    baseline: float
    pairs: int
    low: float | None = None
    high: float | None = None
    p: float | None = None

    @property
    def size(self) -> float:
        return self.value - self.baseline


def paired_by_user(repeats: Sequence[Sequence[Paired]], overlap: float = 0) -> Difference:
    """From each repeat's splits; a figure is the mean over all of them. With one split it is the paired t-test.

    Some luck befalls all users at once, such as a training run's. So whatever the repeats vary by, beyond what their
    users explain, is added. `overlap` is the share of that which more repeats would not average out.
    """
    value, baseline, users, variance = _over_users([split for repeat in repeats for split in repeat])
    if users < 2 or len(repeats) < 2:
        return _tested(value, baseline, users, variance, users - 1)
    ours, theirs, _, explained = np.transpose([_over_users(repeat) for repeat in repeats])
    common = max(float(np.var(ours - theirs, ddof=1) - explained.mean()), 0) * (1 / len(repeats) + overlap)
    # Satterthwaite's degrees of freedom for a sum of two variances.
    doubt = variance**2 / (users - 1) + common**2 / (len(repeats) - 1)
    return _tested(value, baseline, users, variance + common, (variance + common) ** 2 / doubt if doubt else users - 1)


def paired_by_repeat(ours: Sequence[float], theirs: Sequence[float]) -> Difference:
    """The paired t-test on each split's figure, as papers report it."""
    count = len(ours)
    variance = float(np.var(np.subtract(ours, theirs))) / max(count - 1, 1)
    return _tested(float(np.mean(ours)), float(np.mean(theirs)), count, variance, count - 1)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """P-values corrected so that the chance of any false finding among them stays at the level they are held to."""
    tested = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    corrected, floor = list(p_values), 0.0
    for rank, (p, place) in enumerate(tested):
        corrected[place] = floor = min(max(floor, p * (len(tested) - rank)), 1.0)
    return corrected


def _effects(metric: Metric) -> Floats:
    """How far each user moves the overall figure, to first order."""
    figure = metric.overall()
    mean, slope = (figure**2, 0.5 / figure if figure else 0.0) if metric.root else (figure, 1.0)
    effects: Floats = metric.weights * (metric.values - mean) * (slope / metric.weights.sum())
    return effects


def _over_users(splits: Sequence[Paired]) -> tuple[float, float, int, float]:
    """The two figures, the number of users, and the variance that the choice of users gives their difference.

    A user who is tested in several splits is one observation: their effects are added up before they are squared.
    """
    users = np.concatenate([users[(ours.weights + theirs.weights) > 0] for users, ours, theirs in splits])
    effects = np.concatenate(
        [(_effects(ours) - _effects(theirs))[(ours.weights + theirs.weights) > 0] for _, ours, theirs in splits]
    )
    by_user = np.bincount(np.unique(users, return_inverse=True)[1], effects) / len(splits)
    value, baseline = np.mean([(ours.overall(), theirs.overall()) for _, ours, theirs in splits], axis=0)
    count = len(by_user)
    return float(value), float(baseline), count, float(np.square(by_user).sum()) * count / max(count - 1, 1)


def _tested(value: float, baseline: float, pairs: int, variance: float, freedom: float) -> Difference:
    from scipy.special import stdtr, stdtrit

    if pairs < 2:
        return Difference(value, baseline, pairs)
    gap, error = value - baseline, math.sqrt(variance)
    margin = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    # A gap within rounding is none, however steady it is.
    p = 1.0 if abs(gap) <= ROUNDING else float(2 * stdtr(freedom, -abs(gap) / error)) if error else 0.0
    return Difference(value, baseline, pairs, gap - margin, gap + margin, p)
