"""A fitted method that also answers for the items whose first events came after its fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of
from tastebridge.core.base.context import Context
from tastebridge.core.base.packing import storable
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings, Side
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.item_space import directions_of
from tastebridge.core.scoring.stand_ins import OWN, StandIns
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.wrapper import PartialWrapper

_FEWEST_PROPOSED = 24
_Answer = Callable[[Rows, Rows, Context], Floats]


@storable
@dataclass(frozen=True, eq=False)
class WithNewItems(PartialWrapper):
    """`inner` knows the first `fitted_count` items. One of those that had no events gets the higher of two scores."""

    inner: Method
    stand_ins: StandIns
    fitted_count: int
    item_count: int
    scores_are_ratings: bool
    new_had: Rows | None = None
    """After a fold-in, how many of the new items each user has had."""

    def __getattr__(self, name: str) -> Any:
        """The `name` and `config` are those of the inner method."""
        if name not in ("name", "config"):
            raise AttributeError(name)
        return getattr(self.inner, name)

    @property
    def predicts_ratings(self) -> bool:
        return self.inner.predicts_ratings

    @property
    def uses_sources(self) -> bool:
        return self.inner.uses_sources

    def fit(self, data: Dataset, context: Context) -> None:
        raise NotImplementedError("it is made from a method that is fitted already")

    def nearest(self, items: Rows) -> Rows:
        """Each item if `inner` knows it, and otherwise its closest stand-in."""
        return np.where(items < self.fitted_count, items, self.stand_ins.rows[self.stand_ins.places(items), 0])

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        if self.scores_are_ratings:
            return self.score(users, items, context)
        ratings = self._of_fitted(self.inner.predict, users, items, context)
        if (new := items >= self.fitted_count).any():
            places = self.stand_ins.places(items[new])
            ratings[new] = self.stand_ins.ratings(users[new], places, lambda u, i: self.inner.predict(u, i, context))
        return ratings

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        spreads = self.inner.spread(users, self.nearest(items), context)
        return np.where(items < self.fitted_count, spreads, np.float32("nan"))

    def _of_fitted(self, answer: _Answer, users: Rows, items: Rows, context: Context) -> Floats:
        answers, known = np.full(len(users), np.nan, np.float32), items < self.fitted_count
        if known.any():
            answers[known] = answer(users[known], items[known], context)
        return answers

    def _with_new(self, scores: Floats, users: Rows, items: Rows, context: Context) -> Floats:
        """The inner method's `scores` of some pairs, completed."""
        places = self.stand_ins.places(items)
        if (new := places >= 0).any():
            own = self.inner.score_new_items(users[new], items[new], self.stand_ins.weights_at(places[new]), context)
            if own is None:
                own = self.stand_ins.scores(users[new], places[new], lambda u, i: self.inner.score(u, i, context))
            scores[new] = np.fmax(scores[new], own)
        return scores

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self._with_new(self._of_fitted(self.inner.score, users, items, context), users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        factors, new = self.inner.ranking_factors(), self.stand_ins.items
        scores = np.full((len(users), item_count), np.nan, np.float32)
        scores[:, : self.fitted_count] = (
            self.inner.score_all(users, self.fitted_count, context) if factors is None else factors.score_all(users)
        )
        completed = self._with_new(scores[:, new].ravel(), users.repeat(len(new)), np.tile(new, len(users)), context)
        scores[:, new] = completed.reshape(len(users), len(new))
        return scores

    def shortlist(self, users: Rows, n: int, allowed: Mask, repeats: bool, context: Context) -> SparseMatrix | None:
        """The inner method's, and the allowed new items with the highest trend."""
        if (usual := self.inner.shortlist(users, n, allowed[: self.fitted_count], repeats, context)) is None:
            return None
        offered = self.stand_ins.items[allowed[self.stand_ins.items]]
        had = np.zeros(len(users), int) if self.new_had is None else self.new_had[users]
        counts = np.minimum(max(n, _FEWEST_PROPOSED) + had, len(offered))
        rows, items = np.arange(len(users)).repeat(counts), offered[runs_of(np.zeros_like(counts), counts)]
        if (items < self.fitted_count).any():
            width = np.int64(self.item_count)
            lacking = ~np.isin(rows * width + items, usual.rows * width + usual.columns)
            rows, items = rows[lacking], items[lacking]
        own = self._of_fitted(self.inner.score, users[rows], items, context)
        rows, items, scores = np.append(usual.rows, rows), np.append(usual.columns, items), np.append(usual.values, own)
        scores = self._with_new(scores, users[rows], items, context)
        return SparseMatrix.of_entries(rows, items, scores, (len(users), self.item_count))

    def vectors_of(self, side: Side) -> Floats:
        vectors, stand_ins = self.inner.vectors_of(side), self.stand_ins
        if side == "users":
            return vectors
        vectors = np.pad(vectors, ((0, self.item_count - self.fitted_count), (0, 0)))
        lacking = np.flatnonzero(~vectors[stand_ins.items].any(axis=1))
        rows, shares = stand_ins.own_shares(lacking)
        vectors[stand_ins.items[lacking]] = np.einsum("js,jsk->jk", shares, vectors[rows])
        return vectors

    def similar_to(self, item: int, n: int, allowed: Mask, context: Context) -> SparseMatrix | None:
        """A new item is like its own stand-ins, and then like whatever the closest of them is like."""
        known, added = allowed[: self.fitted_count], self.item_count - self.fitted_count
        if not self.fitted_count <= item < self.item_count:
            found = self.inner.similar_to(item if item < self.fitted_count else item - added, n, known, context)
            return None if found is None else replace(found, width=self.item_count)
        place = self.stand_ins.places(np.array([item]))[0]
        shares = self.stand_ins.weights[place, :OWN]
        own = self.stand_ins.rows[place, :OWN][shares > 0]
        if (found := self.inner.similar_to(int(self.stand_ins.rows[place, 0]), n, known, context)) is None:
            return None
        found = found.take(~np.isin(found.columns, own) & bool(len(own)))
        closest = found.values.max(initial=0) + directions_of(shares)[: len(own)] * np.float32(0.01)
        items, scores = np.append(own, found.columns), np.append(closest, found.values)
        return SparseMatrix(np.array([0, len(items)]), items, self.item_count, scores)

    def attribute_reasons(self, side: Side, user: int, items: Rows) -> list[list[str]]:
        reasons = self.inner.attribute_reasons(side, user, self.nearest(items))
        return [own if item < self.fitted_count else [] for item, own in zip(items, reasons, strict=True)]

    def item_notes(self, items: Rows) -> list[str]:
        notes, places = self.inner.item_notes(self.nearest(items)), self.stand_ins.places(items)
        return [note if place < 0 else "new" for note, place in zip(notes, places, strict=True)]

    def known_by_attributes(self, side: Side) -> Mask | None:
        known = self.inner.known_by_attributes(side)
        return known if known is None or side == "users" else np.pad(known, (0, self.item_count - self.fitted_count))

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        assert side == "users", "further items are folded into the method as it was fitted"
        events, inner = history.target.events, history.with_target(self._narrowed(history.target))
        new_had = np.bincount(events.users, self.stand_ins.places(events.items) >= 0, events.user_count).astype(int)
        return replace(self, inner=self.inner.fold_in(inner, side, context), new_had=new_had)

    def _narrowed(self, ratings: Ratings) -> Ratings:
        def of_fitted(events: Any) -> Any:
            return replace(Events.take(events, events.items < self.fitted_count), item_count=self.fitted_count)

        narrowed: Ratings = replace(of_fitted(ratings), log=None if ratings.log is None else of_fitted(ratings.log))
        return narrowed

    def criterion_ratings(self, users: Rows, items: Rows, context: Context) -> tuple[Floats, Floats]:
        return self.inner.criterion_ratings(users, self.nearest(items), context)
