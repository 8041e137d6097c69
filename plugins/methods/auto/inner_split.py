"""A split inside the training data that imitates the real task, for choosing how the parts are blended."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask, Ratings
from tastebridge.core.scoring import Events, is_clock, latest_time, without_bursts
from tastebridge.plugins.methods.shared.sequences import ordered_domains, times_of

FEWEST_SHARED = 25
"""With a smaller overlap, whether the source helps cannot be told from chance."""
SIGNIFICANT = 2.3
"""The standard errors by which a source or a signal must help; noise gets that far about once in a hundred."""
_RATINGS_AT_FULL_EFFORT = 2_000_000
_NEGLIGIBLE_SHARE = 0.03
# Tuned on validation parts of the public datasets.
_COLD_SHARE, _COLD_SHARE_IN_ORDER, _MOST_COLD = 0.2, 0.1, 1500
_ENOUGH_COLD = 300
_WARM_SHARE, _MOST_WARM_ROWS = 0.12, 60_000
_LATER_SHARE, _FEWEST_LATER_USERS = 0.1, 30


@dataclass(frozen=True)
class InnerSplit:
    """Everything is numbered as the whole dataset is."""

    training: Dataset
    test: Ratings
    """The held-out pairs whose user and item the training part knows."""
    wanted: Ratings
    """Those that lists should hold. With an order, these are only the later ones, and may be had before."""
    is_by_time: bool
    hidden: Mask
    """The shared users or items that lost all their target events, and so are cold."""
    share: float = 1
    """Of the usual work on it, this target's part, where there are several."""

    @classmethod
    def of(cls, data: Dataset, context: Context) -> "InnerSplit":
        """Holds out the last tenth of the events if they have dates, else each user's last, else random pairs."""
        generator, cutoffs = context.rng(), cutoffs_of(data, context.child("cutoffs"))
        return cls.at(data, cutoffs, hidden_of(data, cutoffs is not None, generator), generator)

    @classmethod
    def at(cls, data: Dataset, cutoffs: Floats | None, hidden: Mask, generator: np.random.Generator) -> "InnerSplit":
        """Holds out the `hidden`, and the events after each user's cutoff or else random pairs."""
        events = data.target.events
        is_hidden, sources = hidden[events.rows_of(data.shared)], data.sources
        if cutoffs is None:
            later = _random_events(events, generator) | is_hidden
        else:
            later = _after(events, cutoffs)
            sources = tuple(_earlier(source, cutoffs, data, place) for place, source in enumerate(sources, start=1))
        held = later | is_hidden
        if not len(target := events.take(~held).ratings) or (target.values is None) != (data.target.values is None):
            held, later, target = held & False, later & False, data.target
        training = Dataset(target, sources, data.shared)
        answerable = training.known("users")[events.users] & training.known("items")[events.items]
        is_rated = np.ones(len(events), bool) if events.values is None else ~np.isnan(events.values)
        test = events.take(held & answerable & is_rated).ratings
        wanted = replace(events, values=None).take(later & answerable & ~_disliked(events, data.target)).ratings
        return cls(training, test.with_values(test.values), wanted.with_values(None), cutoffs is not None, hidden)

    @property
    def effort(self) -> float:
        """The share of the usual work to do. Plenty of data settles these few questions with less."""
        return min(_RATINGS_AT_FULL_EFFORT / sum(map(len, self.training.domains)), 1)

    def lacks_little_of(self, data: Dataset) -> bool:
        """Whether so little is held out of large data that a second fit would gain nothing.

        The latest events are never little, and nor are hidden items, which would be left without vectors. The target
        is also counted alone, since a large source would hide how much a small one lacks.
        """
        if self.is_by_time or (data.shared == "items" and self.hidden.any()):
            return False
        kept = [len(domain.events) for domain in self.training.domains]
        enough = [(1 - _NEGLIGIBLE_SHARE) * len(domain.events) for domain in data.domains]
        return kept[0] > enough[0] and sum(kept) > sum(enough) > _RATINGS_AT_FULL_EFFORT

    @cached_property
    def cold_rows(self) -> Mask:
        return self.hidden[self.test.rows_of(self.training.shared)]


def _disliked(events: Events, target: Ratings) -> Mask:
    return np.zeros(len(events), bool) if events.values is None else events.values < target.dislike_threshold


def hidden_of(
    data: Dataset, in_order: bool, generator: np.random.Generator, free: Mask | bool = True, most: float = 1
) -> Mask:
    """The shared users or items to make cold: some of the `free`, and at `most` this share of the overlap."""
    overlap, hidden = data.in_source & data.in_target, np.zeros_like(data.in_target)
    if (size := np.count_nonzero(overlap)) >= FEWEST_SHARED:
        count = round(min(_COLD_SHARE, most) * size)
        if in_order:  # Their events are then missed by the trends and transitions too.
            count = min(count, max(round(_COLD_SHARE_IN_ORDER * size), _ENOUGH_COLD))
        hidden[generator.permutation(np.flatnonzero(overlap & free))[: min(count, _MOST_COLD)]] = True
    return hidden


def cutoffs_of(data: Dataset, context: Context) -> Floats | None:
    """For each of the target's users, the time after which their events are held out. None without an order."""
    events = data.target.events
    if events.times is None or not ordered_domains(data):
        return None
    goals, cutoffs = events.goals, np.full(events.user_count, -np.inf)
    if is_clock(events.times):
        cutoffs[:] = np.quantile(times_of(without_bursts(events)), 1 - _LATER_SHARE, method="lower")
        known = Dataset(events.take(~_after(events, cutoffs)).ratings, data.sources, data.shared).known("users")
        # Where users come once and never again, there is nobody to forecast for.
        if np.count_nonzero(known & (goals.take(_after(goals, cutoffs)).counts("users") > 0)) >= _FEWEST_LATER_USERS:
            return cutoffs
        cutoffs[:] = -np.inf
    np.maximum.at(cutoffs, goals.users, times_of(goals))
    # Where all of a user's events have one time, or there is no goal among them, they stay in training.
    first = np.full(events.user_count, np.inf)
    for place in ordered_domains(data):
        np.minimum.at(first, data.domains[place].events.users, times_of(data.domains[place].events))
    tested = (first < cutoffs) & (context.rng().random(len(cutoffs)) * len(cutoffs) < _MOST_WARM_ROWS)
    return np.where(tested, np.nextafter(cutoffs, -np.inf), np.inf)


def _after(events: Events, cutoffs: Floats) -> Mask:
    later: Mask = times_of(events) > cutoffs[events.users]
    return later


def _earlier(source: Ratings, cutoffs: Floats, data: Dataset, place: int) -> Ratings:
    """A source without its events after the cut, as far as its times compare with the target's."""
    events, target = source.events, data.target.events
    if is_clock(events.times) and is_clock(target.times):
        # The final model will know the source for that much longer than the target, so this one may too.
        cutoffs = cutoffs + max(latest_time([times_of(events)]) - latest_time([times_of(target)]), 0)
    if data.shared == "users" and place in ordered_domains(data):
        earlier = events.take(~_after(events, cutoffs)).ratings
    elif is_clock(events.times) and (cutoffs == cutoffs[0]).all():
        earlier = events.take(times_of(events) <= cutoffs[0]).ratings
    else:
        return source
    return earlier if len(earlier) and (earlier.values is None) == (source.values is None) else source


def _random_events(events: Events, generator: np.random.Generator) -> Mask:
    """The goal's events of some pairs; and of as large a share of the pairs that repeat, the last event alone."""
    keys, goals = events.pair_keys()[events.is_goal], np.flatnonzero(events.is_goal)
    is_first = np.append(True, keys[1:] != keys[:-1])
    share = min(_WARM_SHARE, _MOST_WARM_ROWS / np.count_nonzero(is_first))
    draws = generator.random(np.count_nonzero(is_first), np.float32)[np.cumsum(is_first) - 1]
    held = np.zeros(len(events), bool)
    held[goals] = (draws < share) | ((draws > 1 - share) & ~is_first & np.roll(is_first, -1))
    return held
