"""Methods that hold a fitted one, `inner`, and pass questions on to it."""

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.biases import Biases
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.fresh_counts import FreshCounts
from tastebridge.core.stages.method import Method


class PartialWrapper(Method):
    """Passes on the questions that involve no items, so a subclass may have other items than `inner` has."""

    inner: Method

    def criterion_weights(self) -> dict[str, Floats]:
        return self.inner.criterion_weights()

    def criterion_intervals(self) -> Floats | None:
        return self.inner.criterion_intervals()

    def population_weights(self) -> dict[str, Floats]:
        return self.inner.population_weights()

    def criterion_rescalings(self) -> Floats | None:
        return self.inner.criterion_rescalings()

    def summary(self) -> str:
        return self.inner.summary()


class Wrapper(PartialWrapper):
    """The base of methods that only decide how another is trained. `fit` sets `self.inner`, which gives all answers."""

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.inner.predict(users, items, context)

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.inner.score(users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return self.inner.score_all(users, item_count, context)

    def ranking_factors(self) -> Factors | None:
        return self.inner.ranking_factors()

    def shortlist(self, users: Rows, n: int, allowed: Mask, repeats: bool, context: Context) -> SparseMatrix | None:
        return self.inner.shortlist(users, n, allowed, repeats, context)

    def vectors_of(self, side: Side) -> Floats:
        return self.inner.vectors_of(side)

    def similar_to(self, item: int, n: int, allowed: Mask, context: Context) -> SparseMatrix | None:
        return self.inner.similar_to(item, n, allowed, context)

    def attribute_reasons(self, side: Side, user: int, items: Rows) -> list[list[str]]:
        return self.inner.attribute_reasons(side, user, items)

    def known_by_attributes(self, side: Side) -> Mask | None:
        return self.inner.known_by_attributes(side)

    def item_notes(self, items: Rows) -> list[str]:
        return self.inner.item_notes(items)

    def fallback(self, target: Ratings) -> Biases:
        return self.inner.fallback(target)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.inner.fold_in(history, side, context)

    def with_fresh_events(self, fresh: FreshCounts) -> Method:
        return self.copy_with(inner=self.inner.with_fresh_events(fresh))

    def score_new_items(self, users: Rows, items: Rows, stand_ins: SparseMatrix, context: Context) -> Floats | None:
        return self.inner.score_new_items(users, items, stand_ins, context)

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.inner.spread(users, items, context)

    def criterion_ratings(self, users: Rows, items: Rows, context: Context) -> tuple[Floats, Floats]:
        return self.inner.criterion_ratings(users, items, context)
