"""Each user's best items: never one already rated or filtered out, ties to the lower row, no full score matrix."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, for_kernel
from tastebridge.core.base.context import Context, spans
from tastebridge.core.data.events import Events
from tastebridge.core.kernels import lanes
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.dense import GROUP, vectors_at_once
from tastebridge.core.kernels.layout import LANES
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.item_panels import (
    RUN,
    TILE,
    may_reach,
    panels_of,
    score_panels,
    score_run,
)

EMPTY = -1
_USERS_PER_JOB = 20 * GROUP
_NOTHING_RATED = np.zeros(1, np.int64), np.zeros(0, np.int32)
_Block = tuple[Floats, Rows, Rows, Rows, Rows, Mask]
"""The scores and items of some lists; their users; every user's rated items, with their starts; the allowed items."""


class TopLists:
    """A list of up to `n` items for each of a block of users. Once it is filled, unused places hold EMPTY."""

    def __init__(self, users: Rows, n: int, rated: Events | None, allowed: Mask) -> None:
        self.users = for_kernel(users, np.int32)
        starts, items = _NOTHING_RATED if rated is None else (rated.starts, rated.items)
        self._rules: tuple[Rows, Rows, Mask] = starts, items, allowed
        self.items, self.scores = np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32)

    @property
    def length(self) -> int:
        return int(self.items.shape[1])

    def _block(self, span: slice) -> _Block:
        return self.scores[span], self.items[span], self.users[span], *self._rules

    def fill_from_scores(self, span: slice, scores: Floats) -> None:
        """Fill the lists of `users[span]` from their scores for every item."""
        _select_from_scores(for_kernel(scores, np.float32), self._block(span))

    def fill_from_candidates(self, span: slice, candidates: SparseMatrix) -> None:
        """Fill the lists of `users[span]` from a row each of distinct items, with scores as its values."""
        starts, items = for_kernel(candidates.starts, np.int64), for_kernel(candidates.columns, np.int32)
        _select_from_candidates(starts, items, for_kernel(candidates.values, np.float32), self._block(span))

    def leave_out(self, withheld: SparseMatrix, n: int) -> None:
        """Take each user's row of items out of their filled list, and keep the first `n` of the rest."""
        dropped = withheld.holds(self.items)
        self.items[dropped], self.scores[dropped] = EMPTY, -np.inf
        order = np.argsort(self.items == EMPTY, axis=1, kind="stable")[:, :n]
        self.items, self.scores = np.take_along_axis(self.items, order, 1), np.take_along_axis(self.scores, order, 1)

    def fill_from_factors(self, factors: Factors, context: Context) -> None:
        """An unknown user is scored as user 0."""
        layout = panels_of(factors.items, factors.users)

        def fill(span: slice) -> None:
            _select_from_factors(
                factors.users, factors.mean, layout.panels, layout.items, layout.bounds, layout.tile_bounds,
                self._block(span),
            )  # fmt: skip

        if len(self.users) <= _USERS_PER_JOB:
            fill(slice(None))
        else:
            context.map(fill, spans(len(self.users), _USERS_PER_JOB))


@inline_kernel
def _clear(scores: Floats, items: Rows) -> None:
    for user in range(len(scores)):
        for place in range(scores.shape[1]):
            scores[user, place], items[user, place] = -np.inf, EMPTY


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
    scores: Floats, items: Rows, user: int, row: int, starts: Rows, rated: Rows, allowed: Mask, score: float, item: int
) -> None:
    """`user` is a position in the block, and `row` that user's row in the ratings."""
    if _worse(scores[user, 0], items[user, 0], score, item) and allowed[item]:
        low, last = (starts[row], starts[row + 1]) if row >= 0 and len(rated) else (0, 0)
        high = last
        while low < high:
            middle = (low + high) >> 1
            if rated[middle] < item:
                low = middle + 1
            else:
                high = middle
        if low == last or rated[low] != item:
            _replace_worst(scores, items, user, scores.shape[1], score, item)


@kernel
def _sort_best_first(scores: Floats, items: Rows) -> None:
    for user in range(len(scores)):
        for size in range(scores.shape[1] - 1, 0, -1):
            score, item = scores[user, size], items[user, size]
            scores[user, size], items[user, size] = scores[user, 0], items[user, 0]
            _replace_worst(scores, items, user, size, score, item)


@kernel
def _select_from_scores(given: Floats, block: _Block) -> None:
    scores, items, users, starts, rated, allowed = block
    count = given.shape[1]
    _clear(scores, items)
    for user in range(len(given)):
        for start in range(0, count, LANES):
            whole = start + LANES <= count
            if not whole or lanes.any_at_least(lanes.load(given, user * count + start), lanes.splat(scores[user, 0])):
                for item in range(start, min(start + LANES, count)):
                    _offer(scores, items, user, users[user], starts, rated, allowed, given[user, item], item)
    _sort_best_first(scores, items)


@kernel
def _select_from_candidates(firsts: Rows, candidates: Rows, candidate_scores: Floats, block: _Block) -> None:
    scores, items, users, starts, rated, allowed = block
    _clear(scores, items)
    for user in range(len(users)):
        for entry in range(firsts[user], firsts[user + 1]):
            score = candidate_scores[entry]
            if score >= scores[user, 0]:
                _offer(scores, items, user, users[user], starts, rated, allowed, score, candidates[entry])
    _sort_best_first(scores, items)


@kernel
def _select_from_factors(
    vectors: Floats, mean: float, panels: Floats, item_order: Rows, bounds: Floats, tile_bounds: Floats, block: _Block
) -> None:
    scores, items, users, starts, rated, allowed = block
    _clear(scores, items)
    own, lengths = np.empty((len(users), vectors.shape[1]), np.float32), np.zeros(len(users))
    for user in range(len(users)):
        for factor in range(own.shape[1]):
            own[user, factor] = vectors[max(users[user], 0), factor]
        for factor in range(own.shape[1] - 1):
            lengths[user] += np.float64(own[user, factor]) ** 2
        lengths[user] = np.sqrt(lengths[user])
    active_users = np.zeros(len(users) + GROUP, np.int64)
    sums = np.zeros((2 * GROUP, LANES), np.float32)

    def offer_line(user: int, line: int, panel: int) -> None:
        if lanes.any_at_least(lanes.load(sums, line * LANES), lanes.splat_from(scores, user * scores.shape[1])):
            for lane in range(LANES):
                if sums[line, lane] >= scores[user, 0]:
                    item = item_order[panel * LANES + lane]
                    _offer(scores, items, user, users[user], starts, rated, allowed, sums[line, lane], item)

    for tile in range(len(tile_bounds)):
        count, first, end = 0, tile * TILE, min((tile + 1) * TILE, len(panels))
        for user in range(len(users)):
            length, worst = lengths[user], scores[user, 0]
            if length * tile_bounds[tile, 0] + tile_bounds[tile, 1] >= worst:
                active_users[count] = user
                count += may_reach(bounds, first, end, length, worst)
        alone = count % GROUP == 1
        for start in range(0, count - alone, GROUP):
            for panel in range(first, end, vectors_at_once()):
                score_panels(own, active_users, start, panels, panel, sums)
                for member in range(min(GROUP, count - start)):
                    user = active_users[np.uint64(start + member)]
                    offer_line(user, member, panel)
                    if vectors_at_once() == 2 and panel + 1 < end:
                        offer_line(user, GROUP + member, panel + 1)
        for panel in range(first, end * alone, RUN):
            score_run(own, active_users[count - 1], panels, panel, sums)
            for step in range(min(RUN, end - panel)):
                offer_line(active_users[count - 1], step, panel + step)
    _sort_best_first(scores, items)
    for user in range(len(users)):
        for place in range(scores.shape[1]):
            scores[user, place] += own[user, -1] + np.float32(mean)
