"""Finds candidates among very many items that have attributes and no events, without scoring them all."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core import Context, Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.auto.proposals import Offer
from tastebridge.plugins.methods.auto.searched import SearchedItems
from tastebridge.plugins.methods.auto.signals.item_attributes import ItemAttributes
from tastebridge.plugins.methods.shared.compact import Neighbours
from tastebridge.plugins.methods.shared.pairs import Pairs
from tastebridge.plugins.methods.shared.pruned_product import pruned_product

# Tuned on validation parts of the public datasets, for lists within 1% of those from scoring every item.
_FROM_VECTORS, _FROM_FEATURES = 400, 400
_USER_FEATURES, _ITEMS_PER_FEATURE, _RARITY_POWER = 128, 500, 0.5
_ALONE = Context(threads=1)


@dataclass(frozen=True)
class NewItemIndex:
    """Predicted vectors stand for the common features, and an inverted index finds the rare ones, such as an author."""

    searched: SearchedItems
    offsets: Floats
    """For the searched items, the part of the score that is the same for every user."""
    known: SparseMatrix
    """The items of histories x features, with more weight for a rare one."""
    by_feature: Neighbours
    """Features x items: some of the new items that have each."""

    @classmethod
    def of(cls, attributes: ItemAttributes, items: Rows, vectors: Floats, offsets: Floats) -> "NewItemIndex":
        """`vectors` and `offsets` have a row for each of the new `items`."""
        is_sparse, item_count = ~attributes.encoder.is_dense, attributes.listed.height
        known = attributes.known.take(is_sparse[attributes.known.columns])
        known = known.with_values(known.values * attributes.rarities[known.columns] ** np.float32(_RARITY_POWER))
        best_first = items[np.argsort(-offsets, kind="stable")]
        listed = attributes.listed.take_rows(best_first)
        owners = listed.take(is_sparse[listed.columns]).transposed()
        owners = owners.take(np.arange(len(owners)) - owners.starts[owners.rows] < _ITEMS_PER_FEATURE)
        by_feature = replace(owners, columns=best_first[owners.columns], width=item_count)
        return cls(SearchedItems.of(items, vectors, item_count), offsets, known, Neighbours.of(by_feature))

    def candidates(self, histories: SparseMatrix, walks: Floats, n: int, allowed: Mask) -> Pairs:
        """For users numbered from 0, who have these `histories` and vectors. Only new items are `allowed`."""
        users, more = np.arange(histories.height, dtype=np.int32), max(n / 50, 1) ** 0.5
        nothing = histories.take(np.zeros(len(histories), bool))
        offer, scores = Offer.of(users, nothing, allowed), self.searched.products(walks)
        scores[:, : len(self.offsets)] += self.offsets
        near = offer.best_of_scores(
            scores, self.searched.items, self.searched.places, max(int(_FROM_VECTORS * more), n)
        )
        liked = histories.take((histories.values > 0) & (histories.columns < self.known.height))
        profiles = pruned_product(liked, self.known, _USER_FEATURES, _ALONE)
        alike = offer.best_of_product(profiles, self.by_feature, int(_FROM_FEATURES * more))
        return offer.union(np.hstack([near, alike]), Events(nothing.starts, nothing.columns, len(allowed)), False)
