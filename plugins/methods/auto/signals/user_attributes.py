"""What users with a user's attributes have liked."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.core.scoring import AttributeEncoder
from tastebridge.plugins.methods.auto.signals.base import Signal, encoded
from tastebridge.plugins.methods.graph.method import BROAD, Graph
from tastebridge.plugins.methods.shared.attribute_ridge import Ridge, sampled_rows
from tastebridge.plugins.methods.shared.embedding import unit_rows
from tastebridge.plugins.methods.shared.pairs import Pairs, dot_products, mean_directions, neighbour_sums
from tastebridge.plugins.methods.shared.pruned_product import pruned_product

# Tuned on validation parts of the public datasets.
_PENALTY, _KEPT = 1.0, 200
_EVENTS_AT_HALF = 5
FOR_NEW_USERS = {
    "step from attributes": 0.0,
    "step from attributes, against popularity": 0.5,
    "walk from attributes": 1.5,
    "broad taste from attributes": 1.5,
    "taste from attributes, with popularity": 0.3,
}
_ALONE = Context(threads=1)


@storable
@dataclass(frozen=True, eq=False)
class UserAttributes(Signal):
    """The features of `graph`, with attributes in the place of a history. They fade as 5 / (5 + the history's length).

    A step goes from a feature through a user who has it to one of their items. The user's vectors in the two spaces of
    `graph` come from a ridge regression on the features.
    """

    label = "user attributes"
    needs_proof = True

    encoder: AttributeEncoder
    users: SparseMatrix
    """Users x features."""
    steps: SparseMatrix
    """Features x items. The features of vectors have no entries."""
    vectors: Ridge
    """To the walk's vector, and then the taste's."""

    @classmethod
    def learn(cls, graph: Graph, encoder: AttributeEncoder, features: SparseMatrix, context: Context) -> Self:
        history, item_count = graph.history, len(graph.spaces.target)
        rows = sampled_rows(np.flatnonzero((history.lengths > 0) & (features.lengths > 0))).astype(np.int32)
        sample, liked = features.take_rows(rows), history.take_rows(rows)
        liked = replace(liked.take((liked.values > 0) & (liked.columns < item_count)), width=item_count)
        owners = sample.take(~encoder.is_dense[sample.columns]).transposed()
        steps = pruned_product(owners.over_row_sums(1), liked.over_row_sums(1), _KEPT, context)
        targets = np.hstack([mean_directions(history, rows, graph.spaces.walk)[0], graph.spaces.tastes(history, rows)])
        return cls(encoder, features, steps, Ridge.fit(sample, targets, _PENALTY, context))

    def priors(self) -> dict[str, float]:
        return dict.fromkeys(FOR_NEW_USERS, 0.0)

    def directions(self, users: Rows, graph: Graph) -> tuple[Floats, Floats]:
        """In the space of the walk and in that of tastes."""
        walks, tastes = np.hsplit(
            self.vectors.predict(self.users.take_rows(users), _ALONE), [graph.spaces.walk.shape[1]]
        )
        return unit_rows(walks), unit_rows(tastes)

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        known, items, (walks, tastes) = graph.items, pairs.items, self.directions(pairs.users, graph)
        step, taste = neighbour_sums(self.users, self.steps, pairs, 1), dot_products(tastes, known["taste"], pairs)
        features = [
            np.log(1 + step * 100),
            np.log(1 + step * known["rarity"][items]),
            dot_products(walks, known["walk"], pairs),
            dot_products(tastes[:, :BROAD], known["taste"], pairs) / known["broad length"][items],
            np.log(1 + np.maximum(taste * known["reach"][items] / np.float32(graph.units[1]), 0)),
        ]
        shares = _EVENTS_AT_HALF / (_EVENTS_AT_HALF + graph.history.lengths[pairs.users])
        by_pair = (shares * (self.users.lengths[pairs.users] > 0)).astype(np.float32).repeat(pairs.lengths)
        return [feature * by_pair for feature in features]

    def products(self, graph: Graph) -> list[tuple[SparseMatrix, SparseMatrix]]:
        return [(self.users, self.steps)]

    def with_users(self, history: Dataset) -> Self:
        return replace(self, users=encoded(self.encoder, history, "users"))

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        return replace(self, steps=self.steps @ stand_ins)
