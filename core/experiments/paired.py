"""Whether two models differ by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tastebridge.core.arrays import Floats, Rows
from tastebridge.core.experiments.measures import Metric

LEVEL = 0.05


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


def paired_by_user(splits: Sequence[tuple[Rows, Metric, Metric]]) -> Difference:
    """From each split's users and the two models' metrics; a figure is the mean over the splits.

    A user who is tested in several splits is one observation, not several: their effects on the difference are added
    up before the variance is taken. With one split and equal weights this is the paired t-test.
    """
    users = np.concatenate([users[(ours.weights + theirs.weights) > 0] for users, ours, theirs in splits])
    effects = np.concatenate(
        [(_effects(ours) - _effects(theirs))[(ours.weights + theirs.weights) > 0] for _, ours, theirs in splits]
    )
    by_user = np.bincount(np.unique(users, return_inverse=True)[1], effects) / len(splits)
    value, baseline = np.mean([(ours.overall(), theirs.overall()) for _, ours, theirs in splits], axis=0)
    return _tested(float(value), float(baseline), by_user)


def paired_by_repeat(ours: Sequence[float], theirs: Sequence[float], test_ratio: float = 0) -> Difference:
    """The paired t-test on each split's figure, as papers report it.

    With `test_ratio`, the test rows per training row, it has Nadeau and Bengio's allowance for repeats that overlap.
    """
    gaps = np.subtract(ours, theirs)
    effects = (gaps - gaps.mean()) / len(gaps) * math.sqrt(1 + len(gaps) * test_ratio)
    return _tested(float(np.mean(ours)), float(np.mean(theirs)), effects)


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


def _tested(value: float, baseline: float, effects: Floats) -> Difference:
    from scipy.special import stdtr, stdtrit

    if (count := len(effects)) < 2:
        return Difference(value, baseline, count)
    gap, error = value - baseline, math.sqrt(float(np.square(effects).sum()) * count / (count - 1))
    margin = float(stdtrit(count - 1, 1 - LEVEL / 2)) * error
    # A gap within rounding is none, however steady it is.
    p = 1.0 if abs(gap) < 1e-9 else float(2 * stdtr(count - 1, -abs(gap) / error)) if error else 0.0
    return Difference(value, baseline, count, gap - margin, gap + margin, p)
