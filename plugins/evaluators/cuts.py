"""Where to cut a dataset by time."""

import numpy as np

from tastebridge.core import Dataset, Floats, Split, TastebridgeError


def require_times(data: Dataset, evaluator: str, *, in_sources: bool = True) -> list[Floats]:
    """Each domain's times, without the blanks."""
    columns: list[Floats] = []
    for name, domain in zip(data.names, data.domains if in_sources else data.domains[:1], strict=False):
        times = domain.events.times
        if times is None or np.isnan(times).all():
            reason = " too, or models would learn from its future" if columns else ""
            raise TastebridgeError(
                f"{evaluator} needs a time column in the {name}{reason}: "
                "name the column in `columns`, or split at random"
            )
        columns.append(times[~np.isnan(times)])
    if min(times.min() for times in columns) == max(times.max() for times in columns):
        raise TastebridgeError(f"{evaluator} needs times that differ, but all of them are {columns[0][0]:.15g}")
    return columns


def split_at_moment(
    data: Dataset, evaluator: str, moment: float, until: float | None = None, *, repeats: bool
) -> Split:
    """Refuses a moment that leaves some domain nothing to learn, or the target nothing to test."""
    for name, domain in zip(data.names, data.domains, strict=True):
        if domain.events.times is None or not (domain.events.times <= moment).any():
            raise TastebridgeError(
                f"{evaluator} leaves nothing of the {name}: it has no row as early as the cut, {moment:.15g}. "
                "Are the domains' times in the same unit?"
            )
    split = Split.at(data, moment, until=until, repeats=repeats)
    if not split.test.any():
        raise TastebridgeError(
            f"{evaluator} has nothing to test: no user meets a new target item after the cut, {moment:.15g}. "
            "Give a larger `fraction`"
        )
    return split


def moment_before(times: Floats, fraction: float) -> float:
    """The time that leaves at most this share of the events after it."""
    return float(np.quantile(times, 1 - fraction, method="lower"))
