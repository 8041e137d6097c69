"""One inner split for several targets. It holds out some of each, so that parts fitted to the rest serve them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask, Ratings
from tastebridge.core.scoring import latest_time
from tastebridge.plugins.methods.auto.inner_split import InnerSplit, cutoffs_of, hidden_of
from tastebridge.plugins.methods.shared.sequences import ordered_domains, times_of

_MOST_HIDDEN = 0.6
"""The share of the shared users or items that all the targets together may hide."""
_LATER_SHARE, _WIDEST_RATIO = 0.1, 2.5
"""A common lag may hold out of a target this many times more, or less, than its own date would."""
_LAGS_TRIED = 17


def shared_splits(datasets: Sequence[Dataset], context: Context) -> list[InnerSplit] | None:
    """For each target, a split whose training part has the same events. None if their tasks cannot share one."""
    generator, count = context.rng(), len(datasets)
    hidden = _hidden_apart(datasets, generator)
    own = [cutoffs_of(data, context.child("cutoffs")) for data in datasets]
    timed = [each for each in own if each is not None]
    by_date = [bool(np.isfinite(each[0]) and (each == each[0]).all()) for each in timed]
    if timed and (len(timed) < count or any(by_date) != all(by_date) or not _share_a_timeline(datasets)):
        return None
    cutoffs, asked = own, [np.ones(data.target.user_count, bool) for data in datasets]
    if any(by_date):
        if (dates := _dates_at_one_lag(datasets, [each[0] for each in timed])) is None:
            return None
        cutoffs = [np.full_like(each, date) for each, date in zip(timed, dates, strict=True)]
    elif timed and datasets[0].shared == "users":
        common, asked = _one_target_a_user(timed, hidden, generator)
        cutoffs = [common for _ in datasets]

    splits = [InnerSplit.at(*task, generator) for task in zip(datasets, cutoffs, hidden, strict=True)]
    first, *others = [split.training.target for split in splits]
    training = Dataset(first, (*others, *splits[0].training.sources[count - 1 :]), datasets[0].shared)
    return [
        replace(
            split,
            training=data,
            test=_answerable(split.test, data),
            wanted=_answerable(split.wanted, data, users),
        )
        for split, data, users in zip(splits, training.each_target(count), asked, strict=True)
    ]


def _share_a_timeline(datasets: Sequence[Dataset]) -> bool:
    """Whether one user's times compare across the targets."""
    return datasets[0].shared == "items" or set(range(len(datasets))) <= set(ordered_domains(datasets[0]))


def _hidden_apart(datasets: Sequence[Dataset], generator: np.random.Generator) -> list[Mask]:
    """Nobody is hidden in two targets, since they might then have no source. The smallest overlap chooses first."""
    overlaps = [data.in_source & data.in_target for data in datasets]
    hidden, taken = overlaps.copy(), np.zeros_like(overlaps[0])
    for place in np.argsort([overlap.sum() for overlap in overlaps], kind="stable"):
        data = datasets[place]
        hidden[place] = hidden_of(data, bool(ordered_domains(data)), generator, ~taken, _MOST_HIDDEN / len(datasets))
        taken |= hidden[place]
    return hidden


def _dates_at_one_lag(datasets: Sequence[Dataset], own_dates: list[float]) -> Floats | None:
    """For each target a date, all equally long before its last event, so that none sees more of another's future.

    The lag is the one whose held-out shares stray least from the usual. None if some target's still strays too far.
    """
    times = [np.sort(times_of(data.target.events)) for data in datasets]
    ends = np.array([latest_time([own]) for own in times])
    lags = np.linspace((ends - own_dates).min(), (ends - own_dates).max(), _LAGS_TRIED)
    shares = [1 - np.searchsorted(own, end - lags, "right") / len(own) for own, end in zip(times, ends, strict=True)]
    strays = np.abs(np.log(np.maximum(shares, 1e-9) / _LATER_SHARE)).max(axis=0)
    return ends - lags[strays.argmin()] if strays.min() <= np.log(_WIDEST_RATIO) else None


def _one_target_a_user(
    cutoffs: list[Floats], hidden: list[Mask], generator: np.random.Generator
) -> tuple[Floats, list[Mask]]:
    """A user's history can be cut in one place only: before their last event in one target, which alone asks them.

    The target is drawn with odds that favour those with few users. Gives the cutoffs, and each target's users.
    """
    testable = np.isfinite(cutoffs)
    draws = generator.exponential(size=testable.shape) * testable.sum(axis=1, keepdims=True)
    chosen = np.where(testable, np.where(hidden, 0, draws), np.inf).argmin(axis=0)
    return np.array(cutoffs)[chosen, np.arange(len(chosen))], [chosen == place for place in range(len(cutoffs))]


def _answerable(pairs: Ratings, training: Dataset, asked: Mask | bool = True) -> Ratings:
    return pairs.take((training.known("users") & asked)[pairs.users] & training.known("items")[pairs.items])
