"""The model that most methods end in: mean + user bias + item bias + user vector . item vector."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows, for_kernel
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.packing import storable
from tastebridge.core.data.events import Side
from tastebridge.core.kernels import lanes
from tastebridge.core.kernels.compiler import kernel
from tastebridge.core.scoring.item_panels import panels_of


@storable
@dataclass(frozen=True, eq=False)
class Factors:
    """Each row of `users` and `items` is a vector of factors with the row's bias as its last column."""

    per_user = ("users",)

    users: Floats
    items: Floats
    mean: float = 0.0

    def __post_init__(self) -> None:
        for side in ("users", "items"):
            object.__setattr__(self, side, for_kernel(getattr(self, side), np.float32))
        object.__setattr__(self, "mean", float(self.mean))
        if self.users.shape[1] != self.items.shape[1]:
            raise ValueError(f"user vectors {self.users.shape} and item vectors {self.items.shape} differ in width")

    def __repr__(self) -> str:
        return f"<Factors: {len(self.users):,} users, {len(self.items):,} items, {self.users.shape[1] - 1} wide>"

    @classmethod
    def of(
        cls, users: Floats, items: Floats, user_bias: Floats | float = 0, item_bias: Floats | float = 0, mean: float = 0
    ) -> "Factors":
        """From factor matrices and, separately, any biases."""
        vectors = [
            np.column_stack([matrix, np.broadcast_to(np.float32(bias), len(matrix))])
            for matrix, bias in ((users, user_bias), (items, item_bias))
        ]
        return cls(vectors[0], vectors[1], mean)

    @classmethod
    def of_biases(cls, user_bias: Floats, item_bias: Floats, mean: float = 0) -> "Factors":
        return cls(user_bias[:, None], item_bias[:, None], mean)

    def vectors(self, side: Side) -> Floats:
        return self.users if side == "users" else self.items

    def with_vectors(self, side: Side, vectors: Floats) -> "Factors":
        return replace(self, users=vectors) if side == "users" else replace(self, items=vectors)

    def user_offsets(self, users: Rows) -> Floats:
        """The part of a score that is the same for every item."""
        biases: Floats = self.users[users, -1]
        return biases + np.float32(self.mean)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        users, items = (for_kernel(rows, np.int32) for rows in (users, items))
        scores: Floats = self.items[items, -1]
        if self.users.shape[1] > 1:
            context.map(
                lambda span: _add_products(self.users, self.items, users[span], items[span], scores[span]),
                spans(len(users), 1 << 14),
            )
        return scores + self.user_offsets(users)

    def score_all(self, users: Rows) -> Floats:
        scores = panels_of(self.items, self.users).score(self.users[users])
        scores += self.user_offsets(users)[:, None]
        return scores


@kernel
def _add_products(user_vectors: Floats, item_vectors: Floats, users: Rows, items: Rows, scores: Floats) -> None:
    """Sums in the order that top-N does, so a pair has the same score in a list and alone."""
    for pair in range(len(users)):
        user, item, score = users[pair], items[pair], scores[pair]
        for factor in range(user_vectors.shape[1] - 1):
            score = lanes.multiply_add_one(user_vectors[user, factor], item_vectors[item, factor], score)
        scores[pair] = score
