"""Finds a few hundred candidates for each user, at a cost that hardly grows with the catalogue."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core import Floats, Mask, Rows
from tastebridge.core.kernels import stable_order
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.proposals import Offer, TwoProducts
from tastebridge.plugins.methods.auto.ranker import LIKING, Ranker
from tastebridge.plugins.methods.auto.searched import SearchedItems
from tastebridge.plugins.methods.auto.signals.order import Order
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.graph.method import BROAD
from tastebridge.plugins.methods.shared.coldness import between
from tastebridge.plugins.methods.shared.pairs import Pairs, mean_directions

# Candidates from each source for a list of ten, and the items whose vectors are searched. Tuned on validation parts
# of the public datasets, for lists within 1% of those from scoring every item.
_FROM_EACH_PRODUCT, _FROM_VECTORS, _FROM_POPULARITY, _SEARCHED = 100, 80, 150, 4096
SCORED_WHOLE = 600
"""Up to this many allowed items, all are candidates."""
_COLD_FROM = 0.5


@dataclass(frozen=True)
class CandidateIndex:
    """What the blend's linear part says of the items. It holds nothing of users, so new users can share it."""

    weights: dict[str, Floats]
    """By feature, for the cold and for the warm."""
    ranker: Ranker

    @classmethod
    def of(cls, ranker: Ranker, blend: Blend) -> "CandidateIndex":
        # `liking` is bound to the method that holds this index, and a circle would keep old ones in a server's memory.
        return cls(dict(zip(ranker.priors(), blend.linear.T, strict=True)), replace(ranker, liking=np.asarray))

    @cached_property
    def _popularity(self) -> Floats:
        """Items x 2: the score from the features of the item alone, as (cold less warm, warm)."""
        graph, features = self.ranker.graph, self.ranker.item_features()
        # After fresh events some features go on past the fitted items.
        features = {name: column[: self.ranker.met.item_count] for name, column in features.items()}
        ends = np.array([1, 0], np.float32) if graph.shared == "users" else (graph.coldness, graph.coldness)
        cold, warm = (sum(between(self.weights[name], end) * features[name] for name in features) for end in ends)
        drift = trends.drift(np.arange(self.ranker.met.item_count)) if (trends := self.ranker.signal(Trends)) else 0
        return np.column_stack([cold - warm, warm + drift]).astype(np.float32)

    @cached_property
    def _orders(self) -> Rows:
        """2 x items: by their score alone, for the warm and for the cold."""
        gap, warm = self._popularity.T
        if self.ranker.graph.shared == "items" or not self.ranker.graph.spaces.source:
            return np.tile(_best_first(warm), (2, 1))
        return np.array([_best_first(warm), _best_first(warm + gap)])

    @cached_property
    def _searched(self) -> SearchedItems:
        """The items that score best alone, in the order of their rows, with the vectors that cosines are taken with."""
        (gap, warm), best = self._popularity.T, np.unique(self._orders[:, :_SEARCHED])
        cold_standing, warm_standing = (scores[best] - scores.max() for scores in (warm + gap, warm))
        items = np.sort(best[np.argsort(-np.maximum(cold_standing, warm_standing), kind="stable")[:_SEARCHED]])
        graph, order = self.ranker.graph, self.ranker.signal(Order)
        known, taste = graph.items, graph.taste[items]
        parts = [
            graph.walk[items],
            taste / known["length"][items, None],
            taste[:, :BROAD] / known["broad length"][items, None],
        ]
        parts += [order.model.directions[items]] if order else []
        parts += [self.ranker.rating_factors.items[items]] if self.ranker.rating_factors else []
        return SearchedItems.of(items, np.hstack(parts), len(warm))

    @cached_property
    def _searched_popularity(self) -> Floats:
        return np.ascontiguousarray(self._popularity[self._searched.items].T)

    def _vector_scores(self, ranker: Ranker, users: Rows, coldness: Floats) -> Floats:
        """Users x the searched items: about the linear score without its sparse features. `coldness` is users x 1."""
        graph, order = ranker.graph, ranker.signal(Order)

        def weight(*names: str) -> Floats:
            return between(np.sum([self.weights[name] for name in names], axis=0), coldness)

        walk = mean_directions(graph.history, users, graph.spaces.walk)[0] * weight("walk")
        taste = graph.spaces.tastes(graph.history, users)
        parts = [walk, taste * weight("taste", "taste, with popularity"), taste[:, :BROAD] * weight("broad taste")]
        if order:
            walk += mean_directions(order.recent, users, graph.spaces.walk)[0] * weight(
                "walk from recent", "walk from last"
            )
            parts.append(order.model.user_vectors(users) * weight("sequence model"))
        if ranker.rating_factors:
            factors = ranker.rating_factors.users[users]
            factors[:, -1] = 1  # To take in the item's bias.
            parts.append(factors * weight(LIKING) * np.float32(ranker.liking_slope))
        scores, (gap, warm) = self._searched.products(np.hstack(parts)), self._searched_popularity
        scores[:, : len(warm)] += warm + coldness * gap if coldness.any() else warm
        return scores

    def candidates(self, ranker: Ranker, users: Rows, n: int, allowed: Mask, repeats: bool) -> Pairs:
        """The allowed items that are near a user's own, near their vectors or popular, and those that they have met.

        `ranker` has the users, and this index's items.
        """
        if np.count_nonzero(allowed) <= max(SCORED_WHOLE, 4 * n):
            return Pairs.of_matrix(users, np.tile(np.flatnonzero(allowed), (len(users), 1)))
        graph, more = ranker.graph, max(n / 10, 1) ** 0.5
        offer, from_each = Offer.of(users, ranker.met.goals.of_users(users), allowed), int(_FROM_EACH_PRODUCT * more)
        products = [product for signal in ranker.signals for product in signal.products(graph)]
        proposed = [offer.best_of_product(*each, from_each) for each in products]

        coldness = graph.coldness[users] if graph.shared == "users" else np.zeros(len(users), np.float32)
        is_cold = (coldness > _COLD_FROM).astype(np.int32)
        proposed.append(offer.first_of_orders(self._orders, is_cold, max(int(_FROM_POPULARITY * more), n)))
        scores, searched = self._vector_scores(ranker, users, coldness[:, None]), self._searched
        proposed.append(offer.best_of_scores(scores, searched.items, searched.places, int(_FROM_VECTORS * more)))
        of_graph = TwoProducts(graph.history, graph.steps, graph.regression, from_each)
        return offer.union(np.hstack(proposed), ranker.met, repeats, of_graph)


def _best_first(scores: Floats) -> Rows:
    """Ties go to the lower row. A float's bits order it, and sorting integers is several times quicker."""
    bits = (scores.max() - scores).astype(np.float32).view(np.int32)
    return stable_order(bits)
