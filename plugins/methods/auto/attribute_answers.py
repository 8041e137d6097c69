"""What attributes add to `auto`'s vectors, similar items and reasons."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from tastebridge.core import Floats, Rows, Side
from tastebridge.core.kernels import SparseMatrix
from tastebridge.plugins.methods.auto.newcomer_lists import Newcomers
from tastebridge.plugins.methods.auto.ranker import Ranker
from tastebridge.plugins.methods.auto.signals.item_attributes import ItemAttributes
from tastebridge.plugins.methods.auto.signals.user_attributes import UserAttributes
from tastebridge.plugins.methods.graph.method import RARITY_SCALE
from tastebridge.plugins.methods.graph.similarity import ItemSimilarity
from tastebridge.plugins.methods.shared.compact import Vectors
from tastebridge.plugins.methods.shared.pairs import Pairs, entries_at

_SHARES: WeakKeyDictionary[SparseMatrix, Floats] = WeakKeyDictionary()
_NAMED = 2
_LEAST_LIFT = 1.5
_SHORT_HISTORY = 5
"""Past this length a history outweighs its user's attributes."""


@dataclass(frozen=True)
class AttributeAnswers:
    """Attributes count here only where they count in lists."""

    ranker: Ranker
    newcomers: Newcomers | None

    def vectors(self, side: Side) -> Floats:
        """Those of `graph`, and for a user or item without events the one that its attributes predict."""
        vectors, new = self.ranker.graph.vectors_of(side), self.newcomers
        if side == "items" and new and new.items and new.items.is_new.any():
            return np.where(new.items.is_new[:, None], new.items.directions, vectors)
        if side == "users" and new and new.users:
            users = np.flatnonzero(new.users.is_new)
            vectors[users] = new.users.attributes.directions(users, self.ranker.graph)[0]
        return vectors

    def similarity(self) -> ItemSimilarity:
        similarity, new = self.ranker.graph.item_similarity(), self.newcomers and self.newcomers.items
        if new and new.is_new.any():
            walk = Vectors.rounded(np.vstack([self.vectors("items"), similarity.walk[len(new.is_new) :]]))
            similarity = replace(similarity, walk=walk)
        attributes = self.ranker.signal(ItemAttributes) or (new.attributes if new else None)
        if attributes is None:
            return similarity
        described = attributes.known.lengths > 0
        if new and self.ranker.signal(ItemAttributes) is None:
            described &= new.is_new
        return replace(similarity, described=described, attribute_cosines=attributes.cosines_with)

    def reasons(self, side: Side, user: int, items: Rows) -> list[list[str]]:
        return self._of_items(user, items) if side == "items" else self._of_user(user, items)

    def _of_items(self, user: int, items: Rows) -> list[list[str]]:
        """Each item's features that are commoner among the user's likes than among all items, by share * log(lift)."""
        signal, new = self.ranker.signal(ItemAttributes), self.newcomers and self.newcomers.items
        if (attributes := signal or (new.attributes if new else None)) is None:
            return [[] for _ in items]
        history, known = self.ranker.graph.history.take_rows(np.array([user])), attributes.known
        liked = history.columns[(history.values > 0) & (history.columns < known.height)]
        counts = np.bincount(known.take_rows(liked).columns, minlength=known.width)
        # In a long history, what a single item has is no taste.
        shares = counts * (counts > (len(liked) > _SHORT_HISTORY)) / max(len(liked), 1)
        found = []
        for item in items:
            row = attributes.listed.take_rows(np.array([item]))
            features = row.columns
            lifts = shares[features] / _shares_of_items(known)[features] * bool(signal or (new and new.is_new[item]))
            found.append(_strongest(attributes, row, lifts, shares[features]))
        return found

    def _of_user(self, user: int, items: Rows) -> list[list[str]]:
        """The user's features whose owners like each item more often than users do at large."""
        graph, new = self.ranker.graph, self.newcomers and self.newcomers.users
        attributes = new.attributes if new and new.is_new[user] else self.ranker.signal(UserAttributes)
        if attributes is None or graph.history.lengths[user] > _SHORT_HISTORY:
            return [[] for _ in items]
        row = attributes.users.take_rows(np.array([user]))
        features = row.columns
        pairs = Pairs.of_matrix(np.arange(len(features)), np.tile(items, (len(features), 1)))
        steps = entries_at(attributes.steps.unpacked(features), pairs)
        lifts = steps.reshape(len(features), len(items)) * graph.items["rarity"][items] / RARITY_SCALE
        return [_strongest(attributes, row, column, np.ones(len(features))) for column in lifts.T]


def _shares_of_items(features: SparseMatrix) -> Floats:
    """How common each feature is. It takes a pass over the catalogue, so it is kept."""
    if features not in _SHARES:
        _SHARES[features] = np.bincount(features.columns, minlength=features.width).clip(1) / features.height
    return _SHARES[features]


def _strongest(signal: ItemAttributes | UserAttributes, row: SparseMatrix, lifts: Floats, weights: Floats) -> list[str]:
    telling = (lifts > _LEAST_LIFT) & signal.encoder.describes(row)
    order = np.argsort(-weights[telling] * np.log(lifts[telling]), kind="stable")[:_NAMED]
    return [signal.encoder.names[feature] for feature in row.columns[telling][order]]
