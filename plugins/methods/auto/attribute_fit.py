"""The steps of `auto`'s fit that concern attributes. Without any, each does nothing."""

from dataclasses import dataclass, field, replace

from tastebridge.core import Context, Dataset, Floats, Side
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import AttributeEncoder
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.auto.newcomer_fit import new_item_weights, new_user_weights
from tastebridge.plugins.methods.auto.newcomer_lists import Newcomers
from tastebridge.plugins.methods.auto.newcomers import NewItems, NewUsers
from tastebridge.plugins.methods.auto.ranker import Ranker
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.auto.signals.item_attributes import ItemAttributes
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.auto.signals.user_attributes import UserAttributes
from tastebridge.plugins.methods.graph.method import Graph, GraphConfig
from tastebridge.plugins.methods.shared.pairs import Scorer
from tastebridge.plugins.methods.shared.sequences import ordered_domains

_SIDES: tuple[Side, Side] = ("items", "users")


@dataclass
class AttributeFit:
    data: Dataset
    encoded: dict[Side, tuple[AttributeEncoder, SparseMatrix]]
    """For the sides whose attributes give any feature."""
    weights: dict[Side, Floats | None] = field(default_factory=dict)
    """For newcomers, if attributes were shown to help them."""

    @classmethod
    def of(cls, data: Dataset) -> "AttributeFit":
        encoded = {}
        for side in _SIDES:
            if (table := data.attributes(side)) and (encoder := AttributeEncoder.fit(table)).columns:
                encoded[side] = encoder, encoder.encode(table)
        return cls(data, encoded)

    def signals(self, part: Dataset, graph: Graph, context: Context) -> tuple[Signal, ...]:
        """Learnt from `part` of the data, to which `graph` was fitted."""
        signals: list[Signal] = []
        if "items" in self.encoded:
            signals.append(ItemAttributes.learn(part, *self.encoded["items"], ordered_domains(self.data), context))
        if "users" in self.encoded:
            signals.append(UserAttributes.learn(graph, *self.encoded["users"], context))
        return tuple(signals)

    def test_on_newcomers(self, split: InnerSplit, config: GraphConfig, context: Context) -> None:
        if "items" in self.encoded:
            self.weights["items"] = new_item_weights(self.data, *self.encoded["items"], config, context.child("items"))
        if "users" in self.encoded:
            users = self.encoded["users"]
            self.weights["users"] = new_user_weights(self.data, split, *users, config, context.child("users"))

    def verdicts(self) -> dict[str, bool]:
        """For each side that has a table, whether its attributes help newcomers."""
        return {f"new {side}": self.weights.get(side) is not None for side in _SIDES if self.data.attributes(side)}

    def newcomers(
        self, signals: tuple[Signal, ...], ranker: Ranker, blended: Scorer, context: Context
    ) -> Newcomers | None:
        """`signals` are all of this class's, while `ranker` has only those that help users and items with events."""
        users, items = None, None
        for signal in signals:
            if isinstance(signal, ItemAttributes) and (weights := self.weights["items"]) is not None:
                unordered = replace(signal, ordered_domains=[], latest=[])
                items = replace(NewItems.learn(self.data, ranker.graph, unordered, context), weights=weights)
            if isinstance(signal, UserAttributes) and (weights := self.weights["users"]) is not None:
                users = replace(NewUsers.learn(self.data, signal, ranker.signal(Trends)), weights=weights)
        return Newcomers.calibrated(users, items, self.data, ranker, blended) if users or items else None
