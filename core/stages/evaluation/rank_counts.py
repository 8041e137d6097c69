"""Counts the candidates that outscore each relevant item. Ties are broken at random, by a seed for each user."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.random import random_below
from tastebridge.core.kernels.sparse import SparseMatrix


def count_listed(scores: Floats, users: Rows, owners: Rows, keys: Floats, listed: SparseMatrix) -> Rows:
    """Entries x 2: of the candidates in each one's row of `listed`, how many outscore it, and how many there are."""
    entries = listed.rows
    rivals = tie_broken_scores(scores, users, owners[entries], listed.columns)
    counted = (rivals > keys[entries], ~np.isnan(rivals))
    return np.column_stack([np.bincount(entries[each], minlength=len(keys)) for each in counted])


@inline_kernel
def _tie_broken(score: float, user: int, item: int) -> float:
    """The score, with ties broken at random below float32's resolution: they must not favour the right answer."""
    noise: float = random_below(user, item, 1 << 24) / (1 << 50)
    return score + noise * (abs(score) + 1e-40)


@kernel
def tie_broken_scores(scores: Floats, users: Rows, owners: Rows, items: Rows) -> Floats:
    keys = np.empty(len(owners))
    for entry in range(len(owners)):
        keys[entry] = _tie_broken(scores[owners[entry], items[entry]], users[owners[entry]], items[entry])
    return keys


@kernel
def count_ahead(scores: Floats, users: Rows, starts: Rows, keys: Floats) -> tuple[Rows, Rows]:
    """For each of the `keys`, the scores above it; for each row of `scores`, those that are not NaN.

    Row `r` has the keys `starts[r]:starts[r + 1]`, which are tie-broken scores, highest first.
    """
    ahead, negatives = np.zeros(len(keys), np.int64), np.zeros(len(scores), np.int64)
    for owner in range(len(scores)):
        first, end = starts[owner], starts[owner + 1]
        for item in range(scores.shape[1] if end > first else 0):
            if not np.isnan(scores[owner, item]):
                negatives[owner] += 1
                key = _tie_broken(scores[owner, item], users[owner], item)
                place, size = first, end - first
                while size > 1:
                    half = size >> 1
                    place += half * (keys[place + half - 1] >= key)
                    size -= half
                ahead[place] += keys[place] < key
        for entry in range(first + 1, end):
            ahead[entry] += ahead[entry - 1]
    return ahead, negatives
