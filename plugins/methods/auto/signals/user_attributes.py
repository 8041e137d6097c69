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
from tastebridge.plugins.methods.shared.compact import Neighbours
from tastebridge.plugins.methods.shared.embedding import embed, unit_rows
from tastebridge.plugins.methods.shared.pairs import Pairs, dot_products, mean_directions, neighbour_sums
from tastebridge.plugins.methods.shared.products import times_dense
from tastebridge.plugins.methods.shared.pruned_product import pruned_product

# Tuned on validation parts of the public datasets.
_PENALTY, _KEPT, _TOPICS, _FEATURE_POWER = 3.0, 200, 64, 0.3
_EVENTS_AT_HALF = 5
FOR_NEW_USERS = {
    "step from attributes": 0.5,
    "step from attributes, against popularity": 0.5,
    "walk from attributes": 1.0,
    "broad taste from attributes": 1.2,
    "taste from attributes, with popularity": 1.5,
}
_ALONE = Context(threads=1)


@storable
@dataclass(frozen=True, eq=False)
class UserAttributes(Signal):
    """The features of `graph`, with attributes in the place of a history. They fade as 5 / (5 + the history's length).

    A step goes from a feature through a user who has it to one of their items. The user's vectors in the two spaces of
    `graph` come from a ridge regression on the features and on their leading singular vectors, through which
    features that go together share what is learnt.
    """

    label = "user attributes"
    needs_proof = True

    per_user = ("users",)

    encoder: AttributeEncoder
    users: SparseMatrix
    """Users x features."""
    steps: Neighbours
    """Features x items. The features of vectors have no entries."""
    topics: Floats
    """Features x singular vectors."""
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
        everyone = features.take_rows(sampled_rows(np.flatnonzero(features.lengths)))
        everyone = everyone.take(~encoder.is_dense[everyone.columns])
        found = embed(everyone, everyone.transposed(), _TOPICS, _FEATURE_POWER, context)
        topics = found.vectors * found.scales[:, None] * np.sqrt(found.strengths)
        regression = Ridge.fit(_with_topics(sample, topics, context), targets, _PENALTY, context)
        return cls(encoder, features, Neighbours.of(steps), topics, regression)

    def priors(self) -> dict[str, float]:
        return dict.fromkeys(FOR_NEW_USERS, 0.0)

    def directions(self, users: Rows, graph: Graph) -> tuple[Floats, Floats]:
        """In the space of the walk and in that of tastes."""
        inputs = _with_topics(self.users.take_rows(users), self.topics, _ALONE)
        walks, tastes = np.hsplit(self.vectors.predict(inputs, _ALONE), [graph.spaces.walk.width])
        return unit_rows(walks), unit_rows(tastes)

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        known, items, (walks, tastes) = graph.items, pairs.items, self.directions(pairs.users, graph)
        step, taste = neighbour_sums(self.users, self.steps, pairs, 1), dot_products(tastes, graph.taste, pairs)
        features = [
            np.log(1 + step * 100),
            np.log(1 + step * known["rarity"][items]),
            dot_products(walks, graph.walk, pairs),
            dot_products(tastes[:, :BROAD], graph.taste, pairs) / known["broad length"][items],
            np.log(1 + np.maximum(taste * known["reach"][items] / np.float32(graph.units[1]), 0)),
        ]
        shares = _EVENTS_AT_HALF / (_EVENTS_AT_HALF + graph.history.lengths[pairs.users])
        by_pair = (shares * (self.users.lengths[pairs.users] > 0)).astype(np.float32).repeat(pairs.lengths)
        return [feature * by_pair for feature in features]

    def products(self, graph: Graph) -> list[tuple[SparseMatrix, Neighbours]]:
        return [(self.users, self.steps)]

    def with_users(self, history: Dataset) -> Self:
        return replace(self, users=encoded(self.encoder, history, "users"))

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        return replace(self, steps=self.steps @ stand_ins)


def _with_topics(features: SparseMatrix, topics: Floats, context: Context) -> SparseMatrix:
    """Each row's features, and then its direction among the topics."""
    directions, (height, width) = unit_rows(times_dense(features, topics, context)), (features.height, topics.shape[1])
    columns = np.tile(np.arange(width, dtype=np.int32), height)
    dense = SparseMatrix(np.arange(height + 1) * width, columns, width, directions.ravel())
    return SparseMatrix.side_by_side([features, dense])
