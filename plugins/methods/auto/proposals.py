"""Proposes candidates for a block of users, and joins the proposals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tastebridge.core import Floats, Mask, Rows
from tastebridge.core.kernels import LANES, SparseMatrix
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.auto import proposal_kernels as kernels
from tastebridge.plugins.methods.shared.compact import Neighbours
from tastebridge.plugins.methods.shared.pairs import Pairs, scratch_row

NONE = -1


class TwoProducts(NamedTuple):
    """`history @ first` and `history @ second`, of each of which a user is offered the best `keep`."""

    history: SparseMatrix
    first: Neighbours
    second: Neighbours
    keep: int


@dataclass(frozen=True)
class Offer:
    """The items that a block of users may be offered. It belongs to one thread."""

    users: Rows
    had: SparseMatrix
    """A row for each of `users`, of items that are never proposed to them."""
    allowed: Rows
    """As int8, in whole blocks. Kernels close a user's items in it, and open them again."""

    @classmethod
    def of(cls, users: Rows, had: SparseMatrix, allowed: Mask) -> "Offer":
        return cls(users, had, _in_whole_blocks(allowed))

    def best_of_product(self, history: SparseMatrix, neighbours: Neighbours, keep: int) -> Rows:
        """Users x `keep`: the columns of the largest positive entries of `history @ neighbours`, and then NONE."""
        best = self._empty(keep)
        kernels.best_of_product(*history.arrays, neighbours.arrays, self.users, *self._rules, self._space(0), best)
        return best

    def best_of_scores(self, scores: Floats, items: Rows, places: Rows, keep: int) -> Rows:
        """Users x `keep`, from users x `items` of scores. `places` has each item's place among those, or NONE."""
        best = self._empty(keep)
        rules = self.had.starts, places[self.had.columns], _in_whole_blocks(self.allowed[items])
        kernels.best_of_scores(scores, items, *rules, self._space(0), best)
        return best

    def first_of_orders(self, orders: Rows, choices: Rows, keep: int) -> Rows:
        """Users x `keep`: for each user, the first open items in their choice of these orders of the items."""
        best = self._empty(keep)
        kernels.first_of_orders(orders, choices, *self._rules, best)
        return best

    def union(self, proposed: Rows, met: Events, repeats: bool, products: TwoProducts | None = None) -> Pairs:
        """Each user's proposed items and the allowed ones that they have met, once each; those had only with `repeats`.

        The best of `products` are proposed too. The pairs then bring those products' entries along, which the features
        need and would otherwise sum again.
        """
        history, first, second, keep = products or _NO_PRODUCTS
        summed = *history.arrays, first.arrays, second.arrays, keep, self._space(0), self._space(1)
        asked = self.users, proposed, met.starts, met.items, *self._rules, repeats
        starts, items, sums, totals = kernels.union(*asked, scratch_row(len(self.allowed), "zeros"), *summed)
        known_sums = {(history, first): (sums[0], totals[0]), (history, second): (sums[1], totals[1])}
        return Pairs(self.users, starts, items, known_sums)

    def _empty(self, keep: int) -> Rows:
        return np.full((len(self.users), keep), NONE, np.int32)

    @property
    def _rules(self) -> tuple[Rows, Rows, Rows]:
        return self.had.starts, self.had.columns, self.allowed

    def _space(self, number: int) -> kernels.Space:
        size = max(len(self.allowed), 1 << 12)
        blocks = scratch_row(size // LANES + LANES, f"blocks {number}").view(np.int32)
        touched = scratch_row((size // LANES // 8 + 1) * 2, f"touched {number}").view(np.uint8)
        values, columns = scratch_row(size + LANES, "values"), scratch_row(size, "columns").view(np.int32)
        return scratch_row(size, f"row {number}"), touched, blocks, values, columns


def _in_whole_blocks(allowed: Mask | Rows) -> Rows:
    padded = np.zeros(-(-len(allowed) // LANES) * LANES, np.int8)
    padded[: len(allowed)] = allowed
    return padded


_NO_ROWS = np.zeros(1, np.int64), np.zeros(0, np.int32)
_NO_NEIGHBOURS = Neighbours(*_NO_ROWS, np.zeros(0, np.float32), 0)
_NO_PRODUCTS = TwoProducts(SparseMatrix(*_NO_ROWS, 0, np.zeros(0, np.float32)), _NO_NEIGHBOURS, _NO_NEIGHBOURS, 0)
