"""Scores and candidates for the users and items that have attributes and no events."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask, Rows, Side
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.plugins.methods.auto.new_item_index import NewItemIndex
from tastebridge.plugins.methods.auto.proposals import Offer
from tastebridge.plugins.methods.auto.signals.item_attributes import ItemAttributes
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.auto.signals.user_attributes import FOR_NEW_USERS, UserAttributes
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.shared.attribute_ridge import Ridge, sampled_rows
from tastebridge.plugins.methods.shared.compact import Vectors
from tastebridge.plugins.methods.shared.embedding import unit_rows
from tastebridge.plugins.methods.shared.pairs import Pairs, dot_products, mean_directions

# Tuned on validation parts of the public datasets.
_PENALTY = 2.0
_FOR_NEW_ITEMS = {"cosine": 1.0, "shared": 0.5, "regression": 0.5, "walk": 3.0, "popularity": 0.3}
_POPULAR, _FROM_STEPS = 1000, 200
_ALONE = Context(threads=1)


def has_events(data: Dataset, side: Side) -> Mask:
    """In any domain."""
    return data.in_target | data.in_source if side == data.shared else data.target.events.counts(side) > 0


def weighted(features: list[Floats], weights: Floats) -> Floats:
    """Not by BLAS, whose last digits depend on how many pairs are scored together."""
    return sum(
        (feature * weight for feature, weight in zip(features, weights, strict=True)), np.zeros_like(features[0])
    )


@storable
@dataclass(frozen=True, eq=False)
class NewItems:
    """A weighted sum of the features of `ItemAttributes`, and of what attributes predict of an item.

    That is, by ridge regression, its log popularity, and its vector in the walk's space as a cosine with the user's.
    """

    attributes: ItemAttributes
    regression: Ridge
    is_new: Mask
    weights: Floats

    @classmethod
    def learn(cls, data: Dataset, graph: Graph, attributes: ItemAttributes, context: Context) -> "NewItems":
        """With the weights that hold before any are learnt."""
        described = attributes.known.lengths > 0
        rows = sampled_rows(np.flatnonzero(described & (data.target.events.counts("items") > 0)))
        targets = np.column_stack([graph.walk[rows], graph.items["popularity"][rows]])
        regression = Ridge.fit(attributes.known.take_rows(rows), targets, _PENALTY, context)
        weights = np.array([*_FOR_NEW_ITEMS.values()], np.float32)
        return cls(attributes, regression, described & ~has_events(data, "items"), weights)

    @cached_property
    def _predicted(self) -> tuple[Vectors, Floats]:
        predicted = self.regression.predict(self.attributes.listed, _ALONE)
        return Vectors.exact(unit_rows(predicted[:, :-1])), predicted[:, -1] - self.regression.mean[-1]

    @property
    def directions(self) -> Floats:
        """Each item's predicted vector in the walk's space."""
        return self._predicted[0].codes

    @cached_property
    def index(self) -> NewItemIndex:
        items = np.flatnonzero(self.is_new).astype(np.int32)
        weights = dict(zip(_FOR_NEW_ITEMS, self.weights, strict=True))
        vectors, offsets = self.directions[items] * weights["walk"], self._predicted[1][items] * weights["popularity"]
        return NewItemIndex.of(self.attributes, items, vectors, offsets)

    def features(self, pairs: Pairs, graph: Graph, walks: Floats | None = None) -> list[Floats]:
        """`walks` has a vector for each of the pairs' users, in place of that of their history."""
        walks = mean_directions(graph.history, pairs.users, graph.spaces.walk)[0] if walks is None else walks
        directions, popularity = self._predicted
        likeness = self.attributes.likeness(graph.history, pairs)
        return [*likeness, dot_products(walks, directions, pairs), popularity[pairs.items]]

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> "NewItems":
        attributes = self.attributes.with_items(history, stand_ins, context)
        is_new = (attributes.listed.lengths > 0) & ~has_events(history, "items")
        return replace(self, attributes=attributes, is_new=is_new)


@storable
@dataclass(frozen=True, eq=False)
class NewUsers:
    """A weighted sum of the features of `UserAttributes`, the item's log popularity and, with dates, its trends."""

    per_user = ("is_new",)

    attributes: UserAttributes
    is_new: Mask
    weights: Floats

    @classmethod
    def learn(cls, data: Dataset, attributes: UserAttributes, trends: Trends | None) -> "NewUsers":
        """With the weights that hold before any are learnt."""
        of_items = [0.3] if trends is None else [0, *(trends.priors()[name] for name in trends.item_features())]
        weights = np.array([*FOR_NEW_USERS.values(), *of_items], np.float32)
        return cls(attributes, (attributes.users.lengths > 0) & ~has_events(data, "users"), weights)

    def features(self, pairs: Pairs, graph: Graph, trends: Trends | None) -> list[Floats]:
        return [*self.attributes.features(pairs, graph), *(each[pairs.items] for each in _of_items(graph, trends))]

    def popular_first(self, graph: Graph, trends: Trends | None) -> Rows:
        """The items, by the part of the score that is the same for everyone."""
        scores = weighted(_of_items(graph, trends), np.maximum(self.weights[len(FOR_NEW_USERS) :], 0.01))
        return np.argsort(-scores, kind="stable").astype(np.int32)

    def proposals(self, users: Rows, popular_first: Rows, n: int, allowed: Mask) -> Rows:
        """A row of items for each user, with repeats, and filled up with NONE."""
        popular = popular_first[allowed[popular_first]][: max(_POPULAR, n)]
        nothing = SparseMatrix(np.zeros(len(users) + 1, np.int64), popular[:0], len(allowed), self.weights[:0])
        near = Offer.of(users, nothing, allowed).best_of_product(
            self.attributes.users, self.attributes.steps, _FROM_STEPS
        )
        return np.hstack([np.tile(popular, (len(users), 1)), near])

    def with_users(self, history: Dataset) -> "NewUsers":
        attributes = self.attributes.with_users(history)
        return replace(
            self, attributes=attributes, is_new=(attributes.users.lengths > 0) & ~has_events(history, "users")
        )


def _of_items(graph: Graph, trends: Trends | None) -> list[Floats]:
    return [graph.items["popularity"], *(trends.item_features().values() if trends else ())]
