"""A predictor whose items are up to date with the events since its fit."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.base.packing import storable
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Side
from tastebridge.core.scoring.item_space import ItemSpace
from tastebridge.core.stages.criteria import Criteria
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.predictor import FALLBACK, WARM, FoldedIn, Predictor
from tastebridge.core.stages.with_new_items import WithNewItems


@storable
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Refreshed(Predictor):
    """`data` has the fit's events, with room for the new items. `trend` is always set.

    A server makes several of these a second, so each takes what is costly to compute from the `original`.
    """

    original: Predictor
    has_fresh_events: Mask
    """For each item."""

    def with_history(self, history: Dataset, side: Side, context: Context) -> Predictor:
        if side == "items":
            return self.original.with_history(history, side, context)
        return super().with_history(history, side, context)

    def with_users(self, history: Dataset, rows: Rows, context: Context) -> Predictor:
        """`with_history` for users who had these `rows` in the fit, or none.

        If the method cannot work from a history, they keep their scores, and only what they have had changes.
        """
        try:
            return self.with_history(history, "users", context)
        except UnsupportedError:
            method = _AsFitted(self.method, rows, self.popularity.items[:, 0])
            biases = self.biases and self.biases.fold_in(history.target, "users")
            return FoldedIn(method, history, biases, trained=self, side="users")

    def _bases_of(self, side: Side) -> Rows:
        if side == "users":
            return self.original.bases[side]
        fitted = self.original.bases[side][:-1]
        bases = np.pad(fitted, (0, len(self.has_fresh_events) - len(fitted)))
        return np.append(np.where(self.has_fresh_events, WARM, bases), FALLBACK)

    @cached_property
    def scores_are_ratings(self) -> bool:
        return self.original.scores_are_ratings

    @cached_property
    def reference_items(self) -> Rows:
        return self.original.reference_items

    @cached_property
    def item_space(self) -> ItemSpace:
        """Of the fitted items alone."""
        return self.original.item_space

    @cached_property
    def new_item_space(self) -> tuple[Rows, ItemSpace] | None:
        """The items that have no vector in `item_space` but have stand-ins, and their space."""
        if not isinstance(self.method, WithNewItems):
            return None
        stand_ins, fitted = self.method.stand_ins, self.item_space
        has_vector = np.append(fitted.lengths > 0, False)[np.minimum(stand_ins.items, len(fitted.lengths))]
        return stand_ins.items[~has_vector], fitted.blended(*stand_ins.own_shares(~has_vector))

    @cached_property
    def source_directions(self) -> list[Floats]:
        return self.original.source_directions

    def item_cosines(self, items: Rows) -> Floats:
        return self.original.item_cosines(_nearest(self.method, items))

    @cached_property
    def criteria(self) -> Criteria:
        # A bound method here would be a reference cycle, and outdated predictors would pile up until a full collection.
        earlier_items = partial(_nearest, self.method)
        return replace(super().criteria, before_new_users=self.original.criteria, earlier_items=earlier_items)


def _nearest(method: Method, items: Rows) -> Rows:
    return method.nearest(items) if isinstance(method, WithNewItems) else items


@storable
@dataclass(frozen=True, eq=False)
class _AsFitted(Method):
    """User `u` is the inner method's user `rows[u]`. One whom that does not know gets the items' popularity."""

    name = "fitted"

    inner: Method
    rows: Rows
    popularity: Floats

    @property
    def predicts_ratings(self) -> bool:
        return self.inner.predicts_ratings

    def fit(self, data: Dataset, context: Context) -> None:
        raise NotImplementedError("it is made from a method that is fitted already")

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        rows = self.rows[users]
        return np.where(rows < 0, np.float32("nan"), self.inner.predict(np.maximum(rows, 0), items, context))

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        rows = self.rows[users]
        return np.where(rows < 0, self.popularity[items], self.inner.score(np.maximum(rows, 0), items, context))
