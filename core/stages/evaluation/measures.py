"""Metrics per user, and how they add up."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.packing import storable

GROUP_MARK = ":"
GROUP_SIZE = "users"


@storable
@dataclass(frozen=True)
class Meaning:
    """How to read a metric. It is stored with the figures, which can then be compared without the metric's plugin."""

    higher_is_better: bool | None = True
    """None for a figure that only describes."""
    judges: str | None = None
    """`ratings` or `lists`; unknown for a metric that an evaluator adds itself."""
    description: str = ""

    def gain(self, difference: float) -> float:
        """A difference, signed so that more is better."""
        return -difference if self.higher_is_better is False else difference


@storable
@dataclass(frozen=True, eq=False)
class Metric:
    """A value for each user. Weight 0 means that the metric does not apply to that user."""

    values: Floats
    weights: Floats
    root: bool = False
    """The values are squares, and the figure is the root of their mean."""
    higher_is_better: bool | None = True
    """None for a figure that only describes."""

    def overall(self) -> float:
        total = float(self.weights.sum())
        mean = float((self.values * self.weights).sum()) / total if total else float("nan")
        return float(mean**0.5) if self.root else mean


@storable
@dataclass(frozen=True, eq=False)
class Measures:
    """What one model scored on one split."""

    users: Rows
    history_lengths: Rows
    per_user: dict[str, Metric]
    totals: dict[str, float] = field(default_factory=dict)
    """Figures that belong to no user, such as catalogue coverage."""

    def overall(self) -> dict[str, float]:
        return {name: metric.overall() for name, metric in self.per_user.items()} | self.totals

    def among(self, members: Mask) -> "Measures":
        """Of some of the test users, without the figures that apply to none of them or belong to no user."""
        per_user = {
            name: replace(metric, values=metric.values[members], weights=metric.weights[members])
            for name, metric in self.per_user.items()
            if metric.weights[members].any()
        }
        return Measures(self.users[members], self.history_lengths[members], per_user)

    def with_groups(self, groups: Mapping[str, Mask]) -> "Measures":
        """Also each group's size, and each metric for it, as `rmse:warm`. Groups are masks over the dataset's users."""
        per_user, totals = dict(self.per_user), dict(self.totals)
        for group, members in groups.items():
            if size := np.count_nonzero(members[self.users]):
                totals[f"{GROUP_SIZE}{GROUP_MARK}{group}"] = float(size)
            for name, metric in self.per_user.items():
                if metric.higher_is_better is not None and (weights := metric.weights * members[self.users]).any():
                    per_user[f"{name}{GROUP_MARK}{group}"] = replace(metric, weights=weights)
        return replace(self, per_user=per_user, totals=totals)


def user_means(owners: Rows, values: Floats, user_count: int, *, root: bool = False) -> Metric:
    """Average values of rows by user, such that each row counts equally in the overall figure."""
    rows = np.bincount(owners, minlength=user_count).astype(np.float64)
    return Metric(np.bincount(owners, values, user_count) / np.maximum(rows, 1), rows, root)
