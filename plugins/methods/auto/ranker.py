"""The features behind `auto`'s lists: those of `graph`, its own, and those of the signals that the data allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tastebridge.core import Context, Factors, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, starts_of
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.graph.method import WEIGHTS, Graph
from tastebridge.plugins.methods.shared.pairs import Pairs
from tastebridge.plugins.methods.shared.products import times_dense

S = TypeVar("S", bound=Signal)

LIKING = "no dislike"
# The last two are the same for all of a user's items, so only the hidden units can use them.
_OWN_PRIORS = {LIKING: 1.0, "history length": 0.0, "coldness": 0.0}
_POPULARITY_BESIDE_TRENDS = (0, 0.3)  # Tuned on validation parts of the public event logs.


@dataclass(frozen=True)
class Ranker:
    graph: Graph
    signals: tuple[Signal, ...]
    liking: Callable[[Pairs], Floats]
    met: Events
    """The target's events."""
    rating_factors: Factors | None
    """What the ratings behind `liking` mostly come from, if there are dislikes."""
    liking_slope: float
    """About how much `liking` rises with the rating, among the items that a list might hold."""

    def signal(self, kind: type[S]) -> S | None:
        return next((signal for signal in self.signals if isinstance(signal, kind)), None)

    def priors(self) -> dict[str, tuple[float, float]]:
        """By feature, its weight for the cold and for the warm before any is learnt."""
        priors: dict[str, tuple[float, float]] = {**WEIGHTS}
        for own in (_OWN_PRIORS, *(signal.priors() for signal in self.signals)):
            priors |= {name: (weight, weight) for name, weight in own.items()}
        return priors | {"popularity": _POPULARITY_BESIDE_TRENDS} if self.signal(Trends) else priors

    def item_features(self) -> dict[str, Floats]:
        """Those of the features that are the same for every user, for every item."""
        features = self.graph.item_features()
        for signal in self.signals:
            features |= signal.item_features()
        return features

    def features_of_new(self, users: Rows, items: Rows, stand_ins: SparseMatrix) -> tuple[Floats, Floats]:
        """As `features`. Those that are counted of a new item are its own, and the rest are its stand-ins' mean."""
        keys = (users[stand_ins.rows].astype(np.int64) << 32) + stand_ins.columns
        distinct, places = np.unique(keys, return_inverse=True)
        asking, counts = np.unique((distinct >> 32).astype(np.int32), return_counts=True)
        theirs = np.vstack(self.features(Pairs(asking, starts_of(counts), distinct.astype(np.int32))))
        shares = SparseMatrix(stand_ins.starts, places.astype(np.int32), len(distinct), stand_ins.values)
        *features, coldness = times_dense(shares, np.ascontiguousarray(theirs.T), Context(threads=1)).T
        own = self.item_features()
        for name, feature in zip(self.priors(), features, strict=True):
            if name in own and (is_counted := items < len(own[name])).any():
                feature[is_counted] = own[name][items[is_counted]]
        return np.array(features, np.float32), np.ascontiguousarray(coldness)

    def features(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Features x pairs, in the order of `priors`; and each pair's coldness."""
        graph, coldness = self.graph, self.graph.coldness_at(pairs)
        lengths = np.log1p(graph.history.lengths[pairs.users], dtype=np.float32).repeat(pairs.lengths)
        features = [*graph.features(pairs), self.liking(pairs), lengths, coldness]
        for signal in self.signals:
            features += signal.features(pairs, graph)
        return np.array(features, np.float32), coldness
