"""Which of the target's items are like an item of any domain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core import Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import support
from tastebridge.plugins.methods.shared.compact import Neighbours, Vectors
from tastebridge.plugins.methods.shared.pairs import Pairs, dot_products

_SEARCHED = 4096
_REGRESSION_SHARE, _ATTRIBUTE_SHARE = 0.25, 0.5  # Tuned on validation parts of MovieLens and Douban.


@dataclass(frozen=True, eq=False)
class ItemSimilarity:
    """similarity[i, j] = support[j] * (0.75 * cosine(walk[i], walk[j]) + 0.25 * regression[i, j] / its row's greatest)

    The cosine finds the same audience, and the regression the close ties within it, such as a sequel. Candidates are
    the item's neighbours and the most met of the allowed items, so the cost hardly grows with the catalogue.
    """

    walk: Vectors
    """Unit vectors of the items of every domain, the target's first."""
    steps: Neighbours
    regression: Neighbours
    user_counts: Floats
    """Of the target's items."""
    described: Mask | None = None
    """The target's items for which half of the sum in brackets is replaced by their `attribute_cosines`."""
    attribute_cosines: Callable[[int, Pairs], Floats] | None = None

    @cached_property
    def _support(self) -> Floats:
        return support(self.user_counts)

    @cached_property
    def _by_popularity(self) -> Rows:
        return np.argsort(-self.user_counts, kind="stable").astype(np.int32)

    def to(self, item: int, n: int, allowed: Mask) -> SparseMatrix:
        """One row of candidates with their similarity to `item`, a row of `walk`. Empty if nothing is known of it."""
        items = self._candidates(item, n, allowed) if self.walk.codes[item].any() else np.zeros(0, np.int32)
        pairs = Pairs.of_matrix(np.zeros(1, np.int32), items[None])
        scores = (1 - _REGRESSION_SHARE) * dot_products(self.walk[item : item + 1], self.walk, pairs)
        if item < self.regression.height:
            tied, weights = _row(self.regression, item)
            if (greatest := weights.max(initial=0)) > 0:
                ties = np.zeros(len(allowed), np.float32)
                ties[tied] = np.maximum(weights, 0) * (_REGRESSION_SHARE / greatest)
                scores += ties[items]
        if self.attribute_cosines and self.described is not None and item < len(allowed) and self.described[item]:
            scores += _ATTRIBUTE_SHARE * (self.attribute_cosines(item, pairs) - scores)
        return SparseMatrix(pairs.starts, items, len(allowed), scores * self._support[items])

    def _candidates(self, item: int, n: int, allowed: Mask) -> Rows:
        count = max(_SEARCHED, 2 * n)
        chosen = np.zeros(len(allowed), bool)
        chosen[self._most_popular(count, allowed)] = chosen[_row(self.steps, item)[0]] = True
        return np.flatnonzero(chosen).astype(np.int32)

    def _most_popular(self, count: int, allowed: Mask) -> Rows:
        """Of the allowed items. It first looks only as far down the order as their share suggests."""
        if (allowed_count := np.count_nonzero(allowed)) <= count:
            return np.flatnonzero(allowed)
        leading = self._by_popularity[: int(1.25 * count * len(allowed) / allowed_count)]
        if len(found := leading.compress(allowed.take(leading))) < count:
            found = self._by_popularity.compress(allowed.take(self._by_popularity))
        return found[:count]


def _row(matrix: Neighbours, row: int) -> tuple[Rows, Floats]:
    own = matrix.unpacked(np.array([row]))
    return own.columns, own.values
