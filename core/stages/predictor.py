"""A fitted method with the rules that hold for every method: fallbacks, clipping, and the basis of each answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, sample_by_count
from tastebridge.core.base.blas import one_blas_thread
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context, spans, using_threads
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError, naming_domain
from tastebridge.core.base.packing import added_field, storable
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.scoring.biases import Biases
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.item_criteria import ItemCriteria
from tastebridge.core.scoring.item_space import ItemSpace, directions_of, directions_of_fans
from tastebridge.core.scoring.trends import trend_of
from tastebridge.core.stages.criteria import Criteria, criterion_counts
from tastebridge.core.stages.method import Method

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BASES = ("warm", "cold", "attributes", "fallback")
WARM, COLD, ATTRIBUTES, FALLBACK = range(4)
SCORES_PER_BLOCK = 1 << 20
_REFERENCE_ITEMS = 128


@storable
@dataclass(frozen=True, eq=False)
class Predictor:
    """Answers by row number; a negative row is a user or item that the model has never seen."""

    per_user = ("criterion_counts",)

    method: Method
    data: Dataset
    """The training pairs and values: what users have rated already."""
    biases: Biases | None
    trend: Floats | None = added_field(None)
    """Each item's decayed count, where the target has dates."""
    half_life: float | None = added_field(None)
    """Of `trend`, in days."""
    item_criteria: ItemCriteria | None = added_field(None)
    criterion_counts: Rows | None = added_field(None)
    """Users x criteria: how often each user has rated each."""

    @classmethod
    def fit(cls, choice: Choice[Method], data: Dataset, context: Context) -> "Predictor":
        choice.build().check(data)
        with one_blas_thread(), using_threads(context):
            return cls._of(context.fit(choice, data), data)

    @classmethod
    def fit_targets(cls, choice: Choice[Method], datasets: Sequence[Dataset], context: Context) -> list["Predictor"]:
        """A predictor for each dataset of `Dataset.each_target`."""
        if len(datasets) == 1:
            return [cls.fit(choice, datasets[0], context)]
        check_targets(choice, datasets)
        with one_blas_thread(), using_threads(context):
            methods = choice.build().fit_targets(datasets, context)
            return [cls._of(method, data) for method, data in zip(methods, datasets, strict=True)]

    @classmethod
    def _of(cls, method: Method, data: Dataset) -> "Predictor":
        factors = method.ranking_factors()
        if factors is not None and not (np.isfinite(factors.users).all() and np.isfinite(factors.items).all()):
            raise TastebridgeError(f"training '{method.name}' diverged: its factors are not finite")
        # A user who is folded in again, with further events, needs their earlier ratings of the criteria.
        target = data.target.without("parts") if method.uses_criteria else _bare(data.target)
        kept = Dataset(target, tuple(map(_bare, data.sources)), data.shared)
        biases = None if data.target.values is None else method.fallback(data.target)
        counts, half_life = trend_of(data.target)
        item_criteria = ItemCriteria.of(data.target, method.criterion_weights())
        trend = None if half_life is None else counts
        return cls(method, kept, biases, trend, half_life, item_criteria, criterion_counts(method, data.target))

    def __repr__(self) -> str:
        users, items = self.data.target.shape
        return f"<Predictor: {self.method.name}, {users:,} users, {items:,} items>"

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Predictor)}

    @property
    def trained_on(self) -> Dataset:
        return self.data

    @property
    def fitted(self) -> "Predictor":
        """The predictor as it was fitted, without any newcomers."""
        return self

    @property
    def has_new_items(self) -> bool:
        return False

    @property
    def item_data(self) -> Dataset:
        """The dataset that tells of the items in lists."""
        return self.data if self.has_new_items else self.trained_on

    @property
    def scale(self) -> tuple[float, float]:
        return self.trained_on.target.scale

    def with_history(self, history: Dataset, side: Side, context: Context) -> "Predictor":
        """A predictor whose `side` is the newcomers in `history`."""
        biases = self.biases and self.biases.fold_in(history.target, side)
        method = self.method.fold_in(history, side, context)
        counts = criterion_counts(method, history.target) if side == "users" else self.criterion_counts
        return FoldedIn(method, history, biases, criterion_counts=counts, trained=self, side=side)

    def ratings(self, users: Rows, items: Rows, context: Context, scores: Floats | None = None) -> Floats:
        """Within the target's scale, or NaN without one. A method that only ranks leaves ratings to the biases.

        The pairs' `scores` spare the work, if the method orders lists by its ratings.
        """
        if self.biases is None:
            return np.full(len(users), np.nan, np.float32)
        if scores is None or not self.scores_are_ratings:
            scores = self.unclipped_ratings(users, items, context)
        elif np.count_nonzero(unanswered := (users < 0) | np.isnan(scores)):
            scores = np.where(unanswered, self.biases.predict(users, items), scores)
        low, high = self.scale
        return np.minimum(np.maximum(scores, low), high)

    def unclipped_ratings(self, users: Rows, items: Rows, context: Context) -> Floats:
        """They may pass the scale's ends, and so still order the items that all get its top rating."""
        assert self.biases is not None, "the target has no ratings"
        answer = self.method.predict if self.method.predicts_ratings else None
        return _or_else(answer, self.biases.predict, users, items, context)

    @cached_property
    def scores_are_ratings(self) -> bool:
        kind = type(self.method)
        return self.method.predicts_ratings and kind.score is Method.score and kind.score_all is Method.score_all

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        """The standard deviation of each rating. With nothing known, it is that of all ratings."""
        if self.biases is None:
            raise TastebridgeError("intervals need ratings, but the target has none")
        deviation = self.trained_on.target.moments[1]
        return _or_else(self.method.spread, lambda users, _: np.full(len(users), deviation), users, items, context)

    def scores(self, users: Rows, items: Rows, context: Context) -> Floats:
        """What a list is ordered by. An unknown user's is popularity, and an unknown item has none."""

        def fallback(users: Rows, items: Rows) -> Floats:
            return np.where((users < 0) & (items >= 0), self.popularity.items[items, 0], np.float32("nan"))

        return _or_else(self.method.score, fallback, users, items, context)

    @cached_property
    def criteria(self) -> Criteria:
        before = None if self.fitted is self or self.has_new_items else self.fitted.criteria
        item_count = self.data.target.item_count
        return Criteria(self.method, self.trained_on.target, item_count, self.fitted.item_criteria, before)

    def criterion_ratings(self, users: Rows, items: Rows, context: Context) -> Floats:
        """Pairs x criteria, on the overall's scale. The overall rating stands in where the method gives none."""
        ratings = self.criteria.on_overall_scale(self.criteria.ratings(users, items, context))
        if len(blank := np.flatnonzero(np.isnan(ratings).any(axis=1))):
            overall = self.ratings(users[blank], items[blank], context)
            ratings[blank] = np.where(np.isnan(ratings[blank]), overall[:, None], ratings[blank])
        return ratings

    @cached_property
    def typical_criterion_ratings(self) -> Floats:
        """Criteria x items: a stranger's `criterion_ratings`."""
        items = np.arange(self.data.target.item_count, dtype=np.int32)
        ratings = self.criterion_ratings(np.full_like(items, -1), items, Context(threads=1))
        return np.ascontiguousarray(ratings.T, np.float32)

    @cached_property
    def reference_items(self) -> Rows:
        """Typical items, among which a user's scores are compared: each is as likely as it is popular."""
        return sample_by_count(self.item_data.target.counts("items") + 1, _REFERENCE_ITEMS)

    def basis(self, users: Rows, items: Rows) -> Rows:
        """For each pair, a position in BASES."""
        return np.maximum(self.bases["users"][users], self.bases["items"][items])

    def item_basis(self, items: Rows) -> Rows:
        """For each item, a position in BASES, whoever the user."""
        return self.bases["items"][items]

    def user_basis(self, users: Rows) -> Rows:
        """For each user, a position in BASES, whatever the item."""
        return self.bases["users"][users]

    @cached_property
    def bases(self) -> dict[Side, Rows]:
        """A position in BASES for each user and each item, and a last one for the unknown."""
        return {"users": self._bases_of("users"), "items": self._bases_of("items")}

    def _bases_of(self, side: Side) -> Rows:
        rows = np.where(self.data.target.events.counts(side) > 0, WARM, FALLBACK)
        if (described := self.method.known_by_attributes(side)) is not None:
            rows[described & (rows == FALLBACK)] = ATTRIBUTES
        if side == self.data.shared and self.method.uses_sources:
            rows[self.data.in_source & ~self.data.in_target] = COLD
        return np.append(rows, FALLBACK)  # Row -1.

    @cached_property
    def popularity(self) -> Factors:
        """One user who scores each item by its trend, or without dates by its number of target ratings."""
        counts = self.data.target.counts("items").astype(np.float32) if self.trend is None else self.trend
        return Factors.of_biases(np.zeros(1), counts)

    def has_had(self, users: Rows, items: Rows) -> Mask:
        """For a table with a row of items for each user: those that lists leave out unless they have repeats."""
        had = self.data.target.events.goals.of_users(np.maximum(users, 0))
        return had.holds(items) & (users >= 0)[:, None]

    @cached_property
    def item_space(self) -> ItemSpace:
        """Raises UnsupportedError if the method has no vectors."""
        return ItemSpace.of(self.method.vectors_of("items"), self.data)

    @cached_property
    def source_directions(self) -> list[Floats]:
        """With shared users, each source's items in the `item_space`."""
        placed = self.data.in_target | (self.data.in_source & self.method.uses_sources)
        return [directions_of_fans(source, self.method.vectors_of("users"), placed) for source in self.data.sources]

    def item_cosines(self, items: Rows) -> Floats:
        """Items x items: of the method's vectors, or if it has none, of the sets of users who met them."""
        try:
            directions = directions_of(self._item_vectors[items])
        except UnsupportedError:
            users = self.item_users[items]
            return np.asarray((users @ users.T).toarray())
        # Not by BLAS, whose last digits depend on its threads.
        return np.asarray(np.einsum("ik,jk->ij", directions, directions))

    @cached_property
    def _item_vectors(self) -> Floats:
        """Comparing a few items should not wait for the `item_space` of them all."""
        return self.method.vectors_of("items")

    @cached_property
    def item_users(self) -> "csr_array[Any, Any]":
        """Items x the users who met them in the target, each row at unit length."""
        return self.data.target.sparse().transposed().over_row_sums(0.5).to_scipy()

    def blocks(self, count: int) -> list[slice]:
        """Spans of users whose scores for every item fit in a few megabytes."""
        return spans(count, min(max(SCORES_PER_BLOCK // self.data.target.item_count, 1), 256))

    def score_all(self, users: Rows, context: Context) -> Floats:
        """Scores of a block of users for every item."""
        known, factors = users >= 0, self.method.ranking_factors()
        if not known.all():
            scores = np.tile(self.popularity.items[:, 0], (len(users), 1))
            if known.any():
                scores[known] = self.score_all(users[known], context)
            return scores
        if factors is not None:
            return factors.score_all(users)
        return self.method.score_all(users, self.data.target.item_count, context)


@storable
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FoldedIn(Predictor):
    """`data` holds the newcomers' ratings. What is known of the other side still comes from the trained model."""

    trained: Predictor
    side: Side

    @property
    def trained_on(self) -> Dataset:
        return self.trained.trained_on

    @property
    def fitted(self) -> Predictor:
        return self.trained

    @property
    def has_new_items(self) -> bool:
        return self.side == "items"

    def with_history(self, history: Dataset, side: Side, context: Context) -> Predictor:
        if side != self.side:
            raise TastebridgeError("new users and new items cannot be placed together")
        return self.trained.with_history(history, side, context)

    def _bases_of(self, side: Side) -> Rows:
        return super()._bases_of(side) if side == self.side else self.trained.bases[side]

    @cached_property
    def scores_are_ratings(self) -> bool:
        return self.trained.scores_are_ratings

    def item_cosines(self, items: Rows) -> Floats:
        return self.trained.item_cosines(items) if self.side == "users" else super().item_cosines(items)

    @cached_property
    def popularity(self) -> Factors:
        return self.trained.popularity if self.side == "users" else super().popularity

    @cached_property
    def reference_items(self) -> Rows:
        return self.trained.reference_items if self.side == "users" else super().reference_items

    @cached_property
    def item_space(self) -> ItemSpace:
        return self.trained.item_space if self.side == "users" else super().item_space


def check_targets(choice: Choice[Method], datasets: Sequence[Dataset]) -> None:
    for data in datasets:
        with naming_domain(data.names[0] if len(datasets) > 1 else None):
            choice.build().check(data)


def _bare(ratings: Ratings) -> Ratings:
    return ratings.without("criteria", "parts")


def _or_else(
    answer: Callable[[Rows, Rows, Context], Floats] | None,
    fallback: Callable[[Rows, Rows], Floats],
    users: Rows,
    items: Rows,
    context: Context,
) -> Floats:
    """The method's answer for the pairs that it knows and does not leave as NaN."""
    known = (users | items) >= 0
    if answer is None or not (count := np.count_nonzero(known)):
        return fallback(users, items)
    if count == len(known):
        answers = answer(users, items, context)
    else:
        answers = np.full(len(known), np.nan, np.float32)
        answers[known] = answer(users[known], items[known], context)
    blank = np.isnan(answers)
    return np.where(blank, fallback(users, items), answers) if np.count_nonzero(blank) else answers
