"""Each user's best items: never one already rated or filtered out, ties to the lower row, no full score matrix."""

import numpy as np

from tastebridge.core.arrays import Floats, Mask, Rows, for_kernel
from tastebridge.core.context import Context, spans
from tastebridge.core.data.ratings import Ratings
from tastebridge.core.factors import Factors
from tastebridge.core.kernels import lanes
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.layout import LANES
from tastebridge.core.shelves import GROUP, SHELF, score_panel, shelves_of

EMPTY = -1


class TopLists:
    """A list of up to `n` items for each of a block of users; unused places hold EMPTY."""

    def __init__(self, users: Rows, n: int, rated: Ratings, allowed: Mask) -> None:
        self.users = users
        self.items = np.full((len(users), n), EMPTY, np.int32)
        self.scores = np.full((len(users), n), -np.inf, np.float32)
        known = users >= 0
        self._rules = (rated.starts[users] * known, rated.starts[users + 1] * known, rated.items, allowed)

    def _block(self, span: slice) -> tuple[Floats, Rows, Rows, Rows, Rows, Mask]:
        first, last, rated, allowed = self._rules
        return self.scores[span], self.items[span], first[span], last[span], rated, allowed

    def fill_from_scores(self, span: slice, scores: Floats) -> None:
        """Fill the lists of `users[span]` from their scores for every item."""
        _select_from_scores(for_kernel(scores, np.float32), *self._block(span))

    def fill_from_factors(self, factors: Factors, context: Context) -> None:
        shelves = shelves_of(factors.items, factors.users)

        def fill(span: slice) -> None:
            users = self.users[span]
            _select_from_factors(
                factors.users[users], shelves.panels, shelves.items, shelves.limits, *self._block(span)
            )
            self.scores[span] += factors.user_offsets(users)[:, None]

        context.map(fill, spans(len(self.users), 20 * GROUP))


@inline_kernel
def _worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return score < other_score or (score == other_score and item > other_item)


@inline_kernel
def _replace_worst(scores: Floats, items: Rows, user: int, size: int, score: float, item: int) -> None:
    """While it fills, a list is a heap with its worst entry first."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _worse(
            scores[user, child + 1], items[user, child + 1], scores[user, child], items[user, child]
        ):
            child += 1
        if not _worse(scores[user, child], items[user, child], score, item):
            break
        scores[user, place], items[user, place] = scores[user, child], items[user, child]
        place = child
    scores[user, place], items[user, place] = score, item


@inline_kernel
def _offer(
    scores: Floats, items: Rows, first: Rows, last: Rows, rated: Rows, allowed: Mask, user: int, score: float, item: int
) -> None:
    if _worse(scores[user, 0], items[user, 0], score, item) and allowed[item]:
        low, high = first[user], last[user]
        while low < high:
            middle = (low + high) >> 1
            if rated[middle] < item:
                low = middle + 1
            else:
                high = middle
        if low == last[user] or rated[low] != item:
            _replace_worst(scores, items, user, scores.shape[1], score, item)


@kernel
def _sort_best_first(scores: Floats, items: Rows) -> None:
    for user in range(len(scores)):
        for size in range(scores.shape[1] - 1, 0, -1):
            score, item = scores[user, size], items[user, size]
            scores[user, size], items[user, size] = scores[user, 0], items[user, 0]
            _replace_worst(scores, items, user, size, score, item)


@kernel
def _select_from_scores(
    block: Floats, scores: Floats, items: Rows, first: Rows, last: Rows, rated: Rows, allowed: Mask
) -> None:
    count = block.shape[1]
    for user in range(len(block)):
        for start in range(0, count, LANES):
            whole = start + LANES <= count
            if not whole or lanes.any_at_least(lanes.load(block, user * count + start), lanes.splat(scores[user, 0])):
                for item in range(start, min(start + LANES, count)):
                    _offer(scores, items, first, last, rated, allowed, user, block[user, item], item)
    _sort_best_first(scores, items)


@kernel
def _select_from_factors(
    users: Floats,
    panels: Floats,
    shelved: Rows,
    limits: Floats,
    scores: Floats,
    items: Rows,
    first: Rows,
    last: Rows,
    rated: Rows,
    allowed: Mask,
) -> None:
    lengths = np.zeros(len(users))
    for user in range(len(users)):
        for factor in range(users.shape[1] - 1):
            lengths[user] += np.float64(users[user, factor]) ** 2
        lengths[user] = np.sqrt(lengths[user])
    hopeful = np.zeros(len(users) + GROUP, np.int64)
    sums = np.zeros((GROUP, LANES), np.float32)
    for shelf in range(len(limits)):
        count = 0
        for user in range(len(users)):
            # Cauchy-Schwarz bounds the shelf's best score; the margin covers float32 rounding.
            reach, bias = lengths[user] * limits[shelf, 0], limits[shelf, 1]
            hopeful[count] = user
            count += reach + bias + 1e-3 * (reach + abs(bias)) >= scores[user, 0]
        for start in range(0, count, GROUP):
            for panel in range(shelf * SHELF, min((shelf + 1) * SHELF, len(panels))):
                score_panel(users, hopeful, start, panels, panel, sums)
                for member in range(min(GROUP, count - start)):
                    user = hopeful[start + member]
                    if lanes.any_at_least(lanes.load(sums, member * LANES), lanes.splat(scores[user, 0])):
                        for lane in range(LANES):
                            if sums[member, lane] >= scores[user, 0]:
                                item = shelved[panel * LANES + lane]
                                _offer(scores, items, first, last, rated, allowed, user, sums[member, lane], item)
    _sort_best_first(scores, items)
