"""Whether two models differ by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.stages.evaluation.measures import Metric

LEVEL = 0.05
POWER = 0.8
MOST_REPEATS = 100
ROUNDING = 1e-6
"""Figures this close are the same: ratings are float32, and their sums depend on the order."""
Paired = tuple[Rows, Metric, Metric]
"""A split's users, and what a model and a baseline scored for each."""
Unit = Literal["seeds", "repeats", "folds", "cuts"]
"""What is repeated: the training on one split, a random split, or the testing on another part of the same rows."""


@dataclass(frozen=True)
class Noise:
    """Why a difference would come out otherwise another time, as the variances of one repeat's difference."""

    lasting: float
    """From the choice of users, and the same in every repeat: the covariance of two repeats."""
    passing: float
    """From the users too, but new in each repeat."""
    luck: float
    """What befalls all users of a repeat at once, such as a training run's luck."""
    users: int
    repeats: int
    unit: Unit = "repeats"
    overlap: float = 0
    """The share of the luck that more repeats would not average out."""

    def of_mean(self, repeats: int) -> tuple[float, float]:
        """The variance of the mean over so many repeats, and its degrees of freedom by Satterthwaite's rule."""
        # More folds or cuts would only divide the same test rows more finely.
        passing = self.passing / (self.repeats if self.unit in ("folds", "cuts") else repeats)
        luck = self.luck * (1 / repeats + self.overlap)
        variance = max(self.lasting + passing, 0) + luck
        # The part that only the few repeats tell of. For seeds, as Hillis has it, that is all of their spread.
        of_repeats = luck + passing if self.unit == "seeds" else luck
        doubt = (variance - of_repeats) ** 2 / (self.users - 1) + of_repeats**2 / (repeats - 1)
        return variance, variance**2 / doubt if doubt else self.users - 1


@dataclass(frozen=True)
class Difference:
    """A model's figure less a baseline's. With fewer than two pairs there is no interval and no p-value."""

    value: float
    baseline: float
    pairs: int
    low: float | None = None
    high: float | None = None
    p: float | None = None
    noise: Noise | None = None
    """Known only from two repeats or more."""

    @property
    def size(self) -> float:
        return self.value - self.baseline

    def repeats_needed(self, level: float = LEVEL) -> int | None:
        """The fewest repeats in all that would find this gap with a chance of POWER, if it and the noise are true.

        None if the noise is unknown, or if MOST_REPEATS are not enough.
        """
        from scipy.special import stdtrit

        if self.noise is None:
            return None
        # A covariance below 0 is an error of estimation, which must not grow with the repeats.
        noise = replace(self.noise, lasting=max(self.noise.lasting, 0))
        for repeats in range(noise.repeats + 1, MOST_REPEATS + 1):
            variance, freedom = noise.of_mean(repeats)
            if abs(self.size) > (stdtrit(freedom, 1 - level / 2) + stdtrit(freedom, POWER)) * math.sqrt(variance):
                return repeats
        return None


def paired_by_user(repeats: Sequence[Sequence[Paired]], overlap: float = 0, unit: Unit = "repeats") -> Difference:
    """From each repeat's trials; a figure is the mean over all of them. With one trial it is the paired t-test.

    Users and repeats are both random, as cases and readers are in the model of Obuchowski and Rockette. Of R repeats'
    differences, let S be the observed variance, and V and C the variance and covariance that the choice of users gives
    them. Their mean has the variance C + max(S, V - C) / R. `overlap` is as in `Noise`.
    """
    value, baseline, users, variance = _over_users([trial for repeat in repeats for trial in repeat])
    if users < 2 or (count := len(repeats)) < 2:
        return _tested(value, baseline, users, variance, users - 1)
    ours, theirs, _, each = np.transpose([_over_users(repeat) for repeat in repeats])
    # `variance` is C + (V - C) / R, which gives V - C. C is taken to be at least 0.
    passing = float(np.clip((each.mean() - variance) * count / (count - 1), 0, each.mean()))
    luck = max(float(np.var(ours - theirs, ddof=1)) - passing, 0)
    noise = Noise(variance - passing / count, passing, luck, users, count, unit, overlap)
    return replace(_tested(value, baseline, users, *noise.of_mean(count)), noise=noise)


def paired_by_repeat(ours: Sequence[float], theirs: Sequence[float], unit: Unit = "repeats") -> Difference:
    """The paired t-test on each repeat's figure, as papers report it."""
    count = len(ours)
    spread = float(np.var(np.subtract(ours, theirs))) * count / max(count - 1, 1)
    found = _tested(float(np.mean(ours)), float(np.mean(theirs)), count, spread / count, count - 1)
    return replace(found, noise=Noise(0, 0, spread, count, count, unit)) if count > 1 else found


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
