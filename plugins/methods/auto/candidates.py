"""Finds a few hundred candidates for each user, at a cost that hardly grows with the catalogue."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core import Context, Factors, Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import Events, TopLists
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.proposals import NONE, best_of_product, union
from tastebridge.plugins.methods.auto.ranker import LIKING, Ranker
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
_ALONE = Context(threads=1)


@dataclass(frozen=True)
class CandidateIndex:
    """What the blend's linear part says of the items. It holds nothing of users, so new users can share it."""

    weights: dict[str, Floats]
    """By feature, for the cold and for the warm."""
    ranker: Ranker

    @classmethod
    def of(cls, ranker: Ranker, blend: Blend) -> "CandidateIndex":
        return cls(dict(zip(ranker.priors(), blend.linear.T, strict=True)), ranker)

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
    def _searched(self) -> Rows:
        """The items that score best alone, in the order of their rows. The others are reached as neighbours."""
        gap, warm = self._popularity.T
        cold_standing, warm_standing = (scores - scores.max() for scores in (warm + gap, warm))
        return np.sort(np.argsort(-np.maximum(cold_standing, warm_standing), kind="stable")[:_SEARCHED]).astype(
            np.int32
        )

    @cached_property
    def _places(self) -> Rows:
        """Each item's place in `_searched`."""
        places = np.full(len(self._popularity), NONE, np.int32)
        places[self._searched] = np.arange(len(self._searched))
        return places

    @cached_property
    def _vectors(self) -> Floats:
        """For the searched items, the vectors that cosines are taken with, then `_popularity`."""
        items, known, order = self._searched, self.ranker.graph.items, self.ranker.signal(Order)
        taste = known["taste"][items]
        parts = [
            known["walk"][items],
            taste / known["length"][items, None],
            taste[:, :BROAD] / known["broad length"][items, None],
        ]
        parts += [order.model.directions[items]] if order else []
        parts += [self.ranker.rating_factors.items[items]] if self.ranker.rating_factors else []
        return np.hstack([*parts, self._popularity[items]])

    def _user_vectors(self, ranker: Ranker, users: Rows) -> Floats:
        """Their products with `_vectors` are about the linear score without its sparse features."""
        graph, order = ranker.graph, ranker.signal(Order)
        coldness = graph.coldness[users, None] if graph.shared == "users" else np.zeros((len(users), 1), np.float32)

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
        return np.hstack([*parts, coldness, np.zeros_like(coldness)])

    def candidates(self, ranker: Ranker, users: Rows, n: int, allowed: Mask, repeats: bool) -> Pairs:
        """The allowed items that are near a user's own, near their vectors or popular, and those that they have met.

        `ranker` has the users, and this index's items.
        """
        if np.count_nonzero(allowed) <= max(SCORED_WHOLE, 4 * n):
            return Pairs.of_matrix(users, np.tile(np.flatnonzero(allowed), (len(users), 1)))
        graph, more = ranker.graph, max(n / 10, 1) ** 0.5
        had = ranker.met.goals.of_users(users)
        products = [(graph.history, graph.steps), (graph.history, graph.regression)]
        products += [product for signal in ranker.signals for product in signal.products(graph)]
        proposed = [best_of_product(*each, users, had, allowed, int(_FROM_EACH_PRODUCT * more)) for each in products]

        vectors, places = self._user_vectors(ranker, users), self._places[had.columns]
        popular = Factors(vectors[:, -2:], self._popularity)
        proposed.append(_best(popular, had, allowed, max(int(_FROM_POPULARITY * more), n)))
        had_searched = SparseMatrix(had.starts, places, len(self._searched), had.values).take(places != NONE)
        near = _best(Factors(vectors, self._vectors), had_searched, allowed[self._searched], int(_FROM_VECTORS * more))
        proposed.append(np.where(near == NONE, near, self._searched[near]))
        return union(users, np.hstack(proposed), ranker.met, had, allowed, repeats)


def _best(factors: Factors, had: SparseMatrix, allowed: Mask, count: int) -> Rows:
    """Users x `count`: the allowed items, not had, that the factors score highest."""
    lists = TopLists(np.arange(had.height), min(count, had.width), Events(had.starts, had.columns, had.width), allowed)
    lists.fill_from_factors(factors, _ALONE)
    return lists.items
