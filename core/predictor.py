"""A fitted method with the rules that hold for every method: fallbacks, clipping, and the basis of each answer."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tastebridge.core.arrays import Floats, Mask, Rows
from tastebridge.core.biases import Biases, fit_biases
from tastebridge.core.choice import Choice
from tastebridge.core.context import Context, spans
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ratings import Ratings, Side
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.factors import Factors
from tastebridge.core.packing import storable
from tastebridge.core.stages.method import Method
from tastebridge.core.topn import TopLists

BASES = ("warm", "cold", "fallback")
WARM, COLD, FALLBACK = range(3)
SCORES_PER_BLOCK = 1 << 20


@storable
@dataclass(frozen=True, eq=False)
class Predictor:
    """Answers by row number; a negative row is a user or item that the model has never seen."""

    method: Method
    data: Dataset
    """The training pairs and values: what users have rated already."""
    biases: Biases | None

    @classmethod
    def fit(cls, choice: Choice[Method], data: Dataset, context: Context) -> "Predictor":
        choice.build().check(data)
        with one_blas_thread():
            method = context.fit(choice, data)
        factors = method.ranking_factors()
        if factors is not None and not (np.isfinite(factors.users).all() and np.isfinite(factors.items).all()):
            raise TastebridgeError(f"training '{method.name}' diverged: its factors are not finite")
        kept = Dataset(_bare(data.target), tuple(map(_bare, data.sources)), data.shared)
        return cls(method, kept, None if data.target.values is None else fit_biases(data.target))

    def ratings(self, users: Rows, items: Rows, context: Context) -> Floats:
        """Within the target's scale, or NaN without one. A method that only ranks leaves ratings to the biases."""
        if self.biases is None:
            return np.full(len(users), np.nan, np.float32)
        ratings = self.biases.predict(users, items)
        if self.method.predicts_ratings:
            ratings = _where_known(self.method.predict, users, items, ratings, context)
        return np.clip(ratings, *self.data.target.scale)

    def scores(self, users: Rows, items: Rows, context: Context) -> Floats:
        """What a list is ordered by. An unknown user's is popularity, and an unknown item has none."""
        fallback = np.where((users < 0) & (items >= 0), self.popularity.items[items, 0], np.float32("nan"))
        return _where_known(self.method.score, users, items, fallback, context)

    def basis(self, users: Rows, items: Rows) -> Rows:
        """For each pair, a position in BASES."""
        return np.maximum(self._standing["users"][users], self._standing["items"][items])

    @cached_property
    def _standing(self) -> dict[Side, Rows]:
        standing: dict[Side, Rows] = {}
        for side in ("users", "items"):
            rows = np.where(self.data.target.counts(side) > 0, WARM, FALLBACK)
            if side == self.data.shared and self.method.uses_sources:
                rows[self.data.in_source & ~self.data.in_target] = COLD
            standing[side] = np.append(rows, FALLBACK)  # Row -1.
        return standing

    @cached_property
    def popularity(self) -> Factors:
        """One user who scores each item by its number of target ratings."""
        return Factors.of_biases(np.zeros(1), self.data.target.counts("items").astype(np.float32))

    def blocks(self, count: int) -> list[slice]:
        """Spans of users whose scores for every item fit in a few megabytes."""
        return spans(count, int(np.clip(SCORES_PER_BLOCK // self.data.target.item_count, 1, 256)))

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

    def top(self, users: Rows, n: int, allowed: Mask, context: Context) -> TopLists:
        lists = TopLists(users, min(n, self.data.target.item_count), self.data.target, allowed)
        factors, known = self.method.ranking_factors(), users >= 0
        if known.any() and not known.all():
            for part in (known, ~known):
                filled = self.top(users[part], n, allowed, context)
                lists.items[part], lists.scores[part] = filled.items, filled.scores
        elif factors is not None or not known.any():
            lists.fill_from_factors(factors if factors is not None and known.any() else self.popularity, context)
        else:
            alone = replace(context, threads=1)
            context.map(
                lambda span: lists.fill_from_scores(span, self.score_all(users[span], alone)), self.blocks(len(users))
            )
        return lists


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  It brings a second BLAS, which must be loaded to be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS sums in an order that depends on its thread count, so parallel work goes through `Context.map` instead."""
    with _blas().limit(limits=1, user_api="blas"):
        yield


def _bare(ratings: Ratings) -> Ratings:
    return ratings.with_values(ratings.values, ratings.declared_scale)


def _where_known(
    answer: Callable[[Rows, Rows, Context], Floats], users: Rows, items: Rows, fallback: Floats, context: Context
) -> Floats:
    known = (users >= 0) & (items >= 0)
    if known.any():
        answers = answer(users[known], items[known], context)
        fallback[known] = np.where(np.isnan(answers), fallback[known], answers)
    return fallback
