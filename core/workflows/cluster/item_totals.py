"""Every user's events, counted by item, in place of the counts that a model took from its sample of users."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from tastebridge.core.base.arrays import Array, Floats
from tastebridge.core.base.context import Context
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.clock import DAY, is_clock, latest_time
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings
from tastebridge.core.data.ids import Labels
from tastebridge.core.model.model import Model
from tastebridge.core.scoring.fresh_counts import FreshCounts
from tastebridge.core.scoring.trends import decayed_counts, without_bursts
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.workflows.cluster.histories import numbered_histories
from tastebridge.core.workflows.cluster.jobs import Jobs
from tastebridge.core.workflows.cluster.partitions import Partitions

Question = tuple[float | None, bool]
"""A half-life in days, or None to count users; and whether only the goal's events count."""


@dataclass(frozen=True)
class Tally:
    """Of some users' events. The tallies of different users add up."""

    counts: Mapping[Question, Floats]
    first: Floats
    """Each item's earliest date, or infinity."""
    last: Floats

    @classmethod
    def of(cls, target: Ratings, questions: Iterable[Question], now: float | None) -> "Tally":
        """`now` is None without dates. Events after it count as of now, but for the wildly late ones."""
        events, first = target.events, np.full(target.item_count, np.inf)
        last = -first
        if now is not None and events.times is not None and len(events):
            events = events.take(events.times <= max(now, latest_time([events.times])))
            assert events.times is not None
            np.minimum.at(first, events.items, events.times)
            np.maximum.at(last, events.items, events.times)

        def count(half_life: float | None, goals_only: bool) -> Array:
            if half_life is None:
                return (target if goals_only else target.events.latest_of_pairs()).counts("items")
            if now is None:
                return np.zeros(target.item_count)
            return decayed_counts(without_bursts(events.goals if goals_only else events), now, half_life)

        return cls({question: count(*question).astype(np.float64) for question in questions}, first, last)

    def __add__(self, other: "Tally") -> "Tally":
        counts = {question: own + other.counts[question] for question, own in self.counts.items()}
        return Tally(counts, np.minimum(self.first, other.first), np.maximum(self.last, other.last))


class _Questions(FreshCounts):
    """No events. It notes which counts a method asks for, so that one pass over the partitions finds them all."""

    def __init__(self) -> None:
        super().__init__(None)
        self.asked: set[Question] = {(None, True)}

    def decayed(self, half_life: float, item_count: int, *, goals_only: bool = False) -> Floats:
        return self.added_to(np.zeros(item_count, np.float32), half_life, goals_only=goals_only)

    def added_to(self, counts: Floats, half_life: float | None, *, goals_only: bool = False) -> Floats:
        self.asked.add((half_life, goals_only))
        return counts


class _Totals(FreshCounts):
    """count = share * everyone's count: what a sample of that share would count on average, without its noise.

    So the counts keep the scale on which the method learnt their weights.
    """

    def __init__(self, everyone: Tally, sample: Tally, share: float, now: float | None) -> None:
        super().__init__(None)
        self._everyone, self._sample, self._share, self._now = everyone, sample, share, now or 0.0
        self._start = self._now

    def added_to(self, counts: Floats, half_life: float | None, *, goals_only: bool = False) -> Floats:
        """As a ratio, since a method may weigh its events in a way of its own, such as dislikes by half."""
        everyone, sample = (
            tally.counts[half_life, goals_only][: len(counts)] for tally in (self._everyone, self._sample)
        )
        corrected: Floats = (counts + 1) * (self._share * everyone + 1) / (sample + 1) - 1
        return np.maximum(corrected, 0).astype(np.float32)

    def _gain(self, question: Question, item_count: int) -> Floats:
        gain = self._share * self._everyone.counts[question] - self._sample.counts[question]
        return np.maximum(gain[:item_count], 0).astype(np.float32)

    def users(self, item_count: int) -> Floats:
        return self._gain((None, True), item_count)

    def decayed(self, half_life: float, item_count: int, *, goals_only: bool = False) -> Floats:
        return self._gain((half_life, goals_only), item_count)

    def days_since(self, item_count: int) -> Floats:
        """Only of items that the sample lacks: among everyone, every pause is shorter than those that were learnt."""
        days = np.maximum(self._now - np.array([self._everyone.first, self._everyone.last]), 0) / DAY
        return np.where(np.isinf(self._sample.first) & np.isfinite(self._everyone.first), days, np.inf)[:, :item_count]


def with_item_totals(model: Model, partitions: Partitions, jobs: Jobs) -> Model:
    """The model of a sample, with the popularity and the trends that all the partitions show."""
    predictor, labels, questions = model.predictor, model.labels, _Questions()
    assert labels.sample is not None
    _refreshed(predictor, questions)
    target = predictor.data.target
    now = latest_time([times]) if (times := target.events.times) is not None and is_clock(times) else None
    job = partial(_tally, partitions, questions.asked, now)
    tallies = jobs.run(job, (predictor.data, labels), range(partitions.count), "Counting")
    everyone = reduce(Tally.__add__, tallies)
    _report_unseen(target, everyone)
    totals = _Totals(everyone, Tally.of(target, questions.asked, now), labels.sample.share, now)
    # A second time without news, so that the method takes the totals as its fit's counts, and not as a change since.
    return replace(model, predictor=_refreshed(_refreshed(predictor, totals), FreshCounts(None)))


def _report_unseen(sample: Ratings, everyone: Tally) -> None:
    users, is_unseen = everyone.counts[None, True], sample.events.counts("items") == 0
    if share := users[is_unseen].sum() / users.sum():
        logging.getLogger("tastebridge").info(
            f"The sample has no event of {counted(np.count_nonzero(users[is_unseen]), 'items')}, or {share:.2%} of "
            "what users have had. Such items are ranked by their counts and any attributes alone."
        )


def _refreshed(predictor: Predictor, counts: FreshCounts) -> Predictor:
    trend = counts.added_to(predictor.popularity.items[:, 0], predictor.half_life, goals_only=True)
    return replace(predictor, method=predictor.method.with_fresh_events(counts), trend=trend)


def _tally(
    partitions: Partitions,
    questions: set[Question],
    now: float | None,
    fitted: tuple[Dataset, Labels],
    number: int,
    context: Context,
) -> Tally:
    return Tally.of(numbered_histories(partitions.read(number), *fitted)[0].target, questions, now)
