"""What a user did last, and what tends to follow it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastebridge.core import Context, Dataset, Floats
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.core.scoring import Erasure
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.sequence.method import Sequence
from tastebridge.plugins.methods.shared.compact import Neighbours, Vectors
from tastebridge.plugins.methods.shared.embedding import unit_rows
from tastebridge.plugins.methods.shared.pairs import Pairs, dot_products, mean_directions, neighbour_sums
from tastebridge.plugins.methods.shared.products import times_dense
from tastebridge.plugins.methods.shared.sequences import latest_events, sequences_of
from tastebridge.plugins.methods.shared.transitions import transitions

# Tuned on validation parts of the public event logs.
RECENT = 0.7 ** np.arange(10, dtype=np.float32)
_PRIORS = {
    "step from recent": 0.3,
    "step from last": 0,
    "follows recent": 0.5,
    "follows last": 0.1,
    "precedes recent": 0,
    "precedes last": 0,
    "walk from recent": 0.5,
    "walk from last": 0,
    "sequence model": 4,
    "sequence model from last": 0,
    "last was in the target": 0,
    "recent share in the target": 0,
}


@storable
@dataclass(frozen=True, eq=False)
class Order(Signal):
    """The user's last item, and their last ten at 0.7 a step back, through each item x item matrix and vector space."""

    label = "order"
    per_user = ("recent", "last")

    model: Sequence
    following: Neighbours
    preceding: Neighbours
    """As `transitions` gives them."""
    recent: SparseMatrix
    last: SparseMatrix
    in_target: Floats
    """2 x users: whether the last event was in the target, and the share of the recent ones that were."""

    @classmethod
    def learn(cls, sequences: SparseMatrix, model: Sequence, share: float, context: Context) -> Self:
        """`sequences` are those that the `model` has learnt from. Transitions are those of a `share` of the users."""
        item_count, sample = len(model.directions), sequences.some_rows(share, context.rng())
        following, preceding = map(Neighbours.of, transitions(sample, item_count, context))
        return cls(model, following, preceding, *_of_users(sequences, item_count))

    def priors(self) -> dict[str, float]:
        return _PRIORS

    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        histories = self.recent, self.last
        sums = [
            neighbour_sums(history, matrix, pairs) * np.float32(scale)
            for matrix, scale in ((graph.steps, 100), (self.following, 20), (self.preceding, 20))
            for history in histories
        ]
        walks = [mean_directions(history, pairs.users, graph.spaces.walk)[0] for history in histories]
        return [
            *(np.log(1 + each) for each in sums),
            *(dot_products(walk, graph.walk, pairs) for walk in walks),
            self.model.cosines(pairs),
            dot_products(mean_directions(self.last, pairs.users, self.model.vectors)[0], self.model.directions, pairs),
            *map(pairs.of_users, self.in_target),
        ]

    def products(self, graph: Graph) -> list[tuple[SparseMatrix, Neighbours]]:
        return [(self.recent, self.following), (self.recent, graph.steps)]

    def without_users(self, erasure: Erasure) -> Self:
        return erasure.inside(self, in_target=erasure.rows(self.in_target, axis=1))

    def with_users(self, history: Dataset) -> Self:
        sequences = sequences_of(history, self.model.domains, self.model.thresholds)
        recent, last, in_target = _of_users(sequences, history.target.item_count)
        model = self.model.copy_with(latest=latest_events(sequences, self.model.positions))
        return replace(self, model=model, recent=recent, last=last, in_target=in_target)

    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        directions = Vectors.exact(unit_rows(times_dense(stand_ins.transposed(), self.model.directions[:], context)))
        following, preceding = self.following @ stand_ins, self.preceding @ stand_ins
        return replace(
            self, model=self.model.copy_with(directions=directions), following=following, preceding=preceding
        )


def _of_users(sequences: SparseMatrix, item_count: int) -> tuple[SparseMatrix, SparseMatrix, Floats]:
    recent = latest_events(sequences, RECENT)
    last = latest_events(recent, RECENT[:1])
    shares = [part.over_row_sums(1).take(part.columns < item_count).row_sums() for part in (last, recent)]
    return recent, last, np.array(shares)
