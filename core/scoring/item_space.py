"""Items as directions, among which the similar ones have a high cosine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings

_USERS_AT_HALF = 5  # Tuned on validation parts of MovieLens and Douban.


def support(user_counts: Floats | Rows) -> Floats:
    """What a cosine with each item is multiplied by, since an item that few have met is near others by chance.

    support = (users + 1) / (users + 1 + 5)
    """
    counts = user_counts.astype(np.float32) + 1
    return counts / (counts + _USERS_AT_HALF)


def directions_of(vectors: Floats) -> Floats:
    """At unit length. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-30), np.float32)


def directions_of_fans(source: Ratings, users: Floats, placed: Mask) -> Floats:
    """A source's items have no vectors in the target's space. Each gets the way in which its fans differ from everyone.

    direction[i] is that of the sum, over the `placed` users who liked i, of their vector less the mean of all of them.
    """
    liked = np.ones(len(source), bool) if source.values is None else source.values >= source.dislike_threshold
    differences = (users - users.mean(axis=0, where=placed[:, None])) * placed[:, None]
    return directions_of(source.matrix(liked.astype(np.float32)).T @ differences)


@dataclass(frozen=True, eq=False)
class ItemSpace:
    """A method's item vectors, ready for comparing."""

    directions: Floats
    lengths: Floats
    user_counts: Rows

    @classmethod
    def of(cls, vectors: Floats, data: Dataset) -> "ItemSpace":
        domains = data.domains if data.shared == "items" else (data.target,)
        user_counts = np.sum([domain.counts("items") for domain in domains], axis=0)
        return cls(directions_of(vectors), np.linalg.norm(vectors, axis=-1), user_counts)

    def blended(self, rows: Rows, shares: Floats) -> "ItemSpace":
        """The space of items without users, whose vector j is the sum over s of shares[j, s] * vector[rows[j, s]]."""
        vectors = np.einsum("js,jsk->jk", shares * self.lengths[rows], self.directions[rows])
        return ItemSpace(directions_of(vectors), np.linalg.norm(vectors, axis=-1), np.zeros(len(rows), np.int32))

    @cached_property
    def supported(self) -> Floats:
        """Each direction times its `support`, and a bias of zero, as `Factors` holds items."""
        return np.pad(self.directions * support(self.user_counts)[:, None], ((0, 0), (0, 1)))
