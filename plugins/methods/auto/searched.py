"""The items whose vectors are searched for candidates. The rest of a large catalogue is reached as neighbours."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Floats, Rows
from tastebridge.core.kernels import Array, for_kernel, multiply
from tastebridge.plugins.methods.auto.proposals import NONE
from tastebridge.plugins.methods.shared.compact import Vectors

_CACHE_LINE = 64


@dataclass(frozen=True)
class SearchedItems:
    items: Rows
    places: Rows
    """For every item of the catalogue, its place in `items`, or NONE."""
    codes: Array
    """Width x somewhat more than `items`: the vectors, rounded to bytes."""
    scales: Floats

    @classmethod
    def of(cls, items: Rows, vectors: Floats, item_count: int) -> "SearchedItems":
        places, rounded = np.full(item_count, NONE, np.int32), Vectors.rounded(vectors)
        places[items] = np.arange(len(items))
        # An odd number of cache lines to a row, or a column's cells would all compete for one place in the cache.
        codes = np.zeros((rounded.width, (-(-len(items) // _CACHE_LINE) | 1) * _CACHE_LINE), np.int8)
        codes[:, : len(items)] = rounded.codes.T
        return cls(items, places, codes, rounded.scales)

    def products(self, user_vectors: Floats) -> Floats:
        """Users x `items`, and a few further columns."""
        products = np.empty((len(user_vectors), self.codes.shape[1]), np.float32)
        multiply(for_kernel(user_vectors, np.float32), self.codes, products, False)
        products[:, : len(self.items)] *= self.scales
        return products
