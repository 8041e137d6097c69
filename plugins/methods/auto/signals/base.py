"""What `auto` asks of a group of features."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Side
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import AttributeEncoder, Attributes, FreshCounts
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.shared.compact import Neighbours
from tastebridge.plugins.methods.shared.pairs import Pairs


class Signal(ABC):
    """It holds what was learnt about items, and its own view of the users' histories."""

    label: ClassVar[str]
    """What `fit` calls it."""
    needs_proof: ClassVar[bool] = False
    """Whether it is left out unless the inner split shows a gain from it."""

    @abstractmethod
    def priors(self) -> dict[str, float]:
        """Each feature's name, with its weight where there is too little validation data to learn one."""

    @abstractmethod
    def features(self, pairs: Pairs, graph: Graph) -> list[Floats]:
        """A value for each pair, in the order of `priors`."""

    def products(self, graph: Graph) -> list[tuple[SparseMatrix, Neighbours]]:
        """(Users x items, items x target items), whose products have their largest entries at good candidates."""
        return []

    def item_features(self) -> dict[str, Floats]:
        """Those of the features that are the same for every user, for every item."""
        return {}

    def with_fresh_events(self, fresh: FreshCounts) -> Self:
        """As `Method.with_fresh_events`."""
        return self

    @abstractmethod
    def with_users(self, history: Dataset) -> Self:
        """For the new users of `history`."""

    @abstractmethod
    def with_items(self, history: Dataset, stand_ins: SparseMatrix, context: Context) -> Self:
        """For the new items of `history`. `stand_ins` is known items x new items, as `graph` has them."""


def encoded(encoder: AttributeEncoder, history: Dataset, side: Side) -> SparseMatrix:
    """The features of the newcomers in a history, which need not have attributes."""
    blank = Attributes(np.zeros(len(history.target.counts(side)), bool), {}, {})
    return encoder.encode(history.attributes(side) or blank)
