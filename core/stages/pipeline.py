"""From a query to lists, by row number: candidates, scores, re-rankers. Serving and evaluation both go through it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import storable
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.candidates import Candidates
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.predictor import SCORES_PER_BLOCK, Predictor
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.stages.stated_preferences import StatedPreferences

USERS_PER_SHORTLIST = 256
_GROWTH = 8  # Of the number of candidates, when a re-ranker wants more.
_PREFERRED, _PREFERRED_PER_PLACE = 1000, 10
"""Candidates by stated preferences alone. Tuned on BeerAdvocate and TripAdvisor, to match scoring every item."""
_NARROW_SHARE = 1 / 64
"""Of the catalogue. A pair scored alone costs about 64 times what it does in a batch's pass over every item."""


@storable
@dataclass(eq=False, slots=True)
class RowQuery:
    """A request for each user's best `n` items. A negative user is one that the model has never seen."""

    users: Rows
    n: int
    allowed: Mask
    repeats: bool = False
    """Whether a list may hold items that its user has had."""
    candidates: SparseMatrix | None = None
    """A row per user: the only items to score. By default the method finds them."""
    withheld: SparseMatrix | None = None
    """A row per user: further items to leave out."""
    rerankers: tuple[Reranker, ...] = ()
    stated: StatedPreferences | None = None
    rates_candidates: bool = False
    """Whether `candidates` are scored by predicted rating, even without a re-ranker that asks for it."""

    @property
    def by_rating(self) -> bool:
        return self.rates_candidates or any(reranker.by_rating for reranker in self.rerankers)

    def narrowed(self, predictor: Predictor) -> "RowQuery":
        """With only the items that all its re-rankers allow."""
        masks = [mask for each in self.rerankers if (mask := each.allowed(predictor.item_data)) is not None]
        return replace(self, allowed=reduce(np.logical_and, masks, self.allowed)) if masks else self

    def part(self, positions: Rows) -> "RowQuery":
        """The query of some of the users."""
        return replace(
            self,
            users=self.users[positions],
            candidates=None if self.candidates is None else self.candidates.take_rows(positions),
            withheld=None if self.withheld is None else self.withheld.take_rows(positions),
        )


Finder = Callable[[Predictor, RowQuery, int, Context], TopLists]
"""Gives each user's best candidates, so many of them."""


def make_lists(predictor: Predictor, query: RowQuery, context: Context, find: Finder | None = None) -> TopLists:
    """A list per user. Until a re-ranker has it, it is best first, with ties going to the lower item row."""
    if not query.rerankers:
        return (find or _best)(predictor, query, query.n, context)
    return _reranked(predictor, query.narrowed(predictor), list_lengths(query), find or _best, context)


def list_lengths(query: RowQuery) -> list[int]:
    """How many candidates each re-ranker wants, for the list that the next one wants; and last, `n`."""
    lengths = [query.n]
    for reranker in reversed(query.rerankers):
        lengths.insert(0, max(int(reranker.candidate_count(lengths[0])), lengths[0]))
    return lengths


def _reranked(predictor: Predictor, query: RowQuery, lengths: list[int], find: Finder, context: Context) -> TopLists:
    lists = find(predictor, query, lengths[0], context)
    was_full, wants_more = lists.items[:, -1] != EMPTY, np.zeros(len(query.users), bool)
    for reranker, n in zip(query.rerankers, lengths[1:], strict=True):
        wants_more |= _rerank(lists, query, reranker, n, predictor, context)
    if not wants_more.any() or lengths[0] >= np.count_nonzero(query.allowed):
        return lists
    again = np.flatnonzero(was_full & wants_more & (lists.items[:, -1] == EMPTY))
    longer = [*(length * _GROWTH for length in lengths[:-1]), query.n]
    for span in spans(len(again), max(SCORES_PER_BLOCK // longer[0], 1)):
        refilled = _reranked(predictor, query.part(again[span]), longer, find, context)
        lists.items[again[span]], lists.scores[again[span]] = refilled.items, refilled.scores
    return lists


def _rerank(
    lists: TopLists, query: RowQuery, reranker: Reranker, n: int, predictor: Predictor, context: Context
) -> Mask:
    """Changes the lists, and gives the users for whom the re-ranker wants more candidates."""
    users = query.users
    shape, wants_more = (len(users), min(n, lists.length)), np.zeros(len(users), bool)
    items, scores = np.full(shape, EMPTY, np.int32), np.full(shape, -np.inf, np.float32)
    for row, user in enumerate(users.tolist()):
        if len(offered := lists.items[row][lists.items[row] != EMPTY]):
            own_scores, data = lists.scores[row, : len(offered)], predictor.item_data
            given = Candidates(
                n, offered.copy(), own_scores.copy(), data, user, predictor.data, predictor.item_cosines, query.allowed
            )
            places = _places(offered.tolist(), np.asarray(reranker.rerank(given, context))[:n].tolist(), reranker)
            items[row, : len(places)], scores[row, : len(places)] = offered[places], own_scores[places]
            wants_more[row] = len(places) < n and reranker.wants_more(given, offered[places])
    lists.items, lists.scores = items, scores
    return wants_more


def _places(offered: list[int], chosen: list[int], reranker: Reranker) -> Rows:
    """Where the chosen items are among the offered. No other may get in, since it could be one that a filter denies."""
    place_of = dict(zip(offered, range(len(offered)), strict=True))
    try:
        return np.array([place_of.pop(item) for item in chosen], np.intp)
    except KeyError:
        raise TastebridgeError(
            f"the reranker '{reranker.name}' gave an item twice, or one that was no candidate"
        ) from None


def has_shortlist(predictor: Predictor, query: RowQuery, context: Context) -> bool:
    """Whether the method would answer this query from a shortlist."""
    known = query.users[query.users >= 0][:1]
    return len(known) > 0 and _shortlist(predictor, query, known, query.n, context) is not None


def _best(predictor: Predictor, query: RowQuery, n: int, context: Context) -> TopLists:
    """Each user's `n` candidates with the highest scores."""
    users, target = query.users, predictor.data.target
    spare = 0 if query.withheld is None else int(query.withheld.lengths.max(initial=0))
    had = None if query.repeats else target.events.goals
    lists = TopLists(users, min(n + spare, target.item_count), had, query.allowed)
    known_count = sum(user >= 0 for user in users.tolist())
    if (given := query.candidates) is not None:
        scores = _scorer(predictor, query)(users[given.rows], given.columns, context)
        lists.fill_from_candidates(slice(None), given.with_values(scores))
    elif query.rerankers and query.by_rating:
        _fill_from_all_allowed(lists, predictor, query, context)
    elif 0 < known_count < len(users):
        for part in (users >= 0, users < 0):
            filled = _best(predictor, replace(query, users=users[part], withheld=None), lists.length, context)
            lists.items[part], lists.scores[part] = filled.items, filled.scores
    elif query.stated:
        _fill_by_preferences(lists, predictor, query, query.stated, context)
    elif known_count:
        _fill_for_known_users(lists, predictor, query, context)
    else:
        lists.fill_from_factors(predictor.popularity, context)
    if query.withheld is not None:
        lists.leave_out(query.withheld, n)
    return lists


def every_allowed(predictor: Predictor, query: RowQuery, n: int, context: Context) -> TopLists:
    """A `Finder` that scores each allowed item and leaves none out. Those that a user has had come last, or with
    `repeats` where their scores put them.
    """
    users, offered = query.users, np.flatnonzero(query.allowed).astype(np.int32)
    scores = _scores_of_allowed(predictor, query, users, context)
    last = predictor.has_had(users, np.broadcast_to(offered, scores.shape)) & (not query.repeats)
    order = np.lexsort((-scores, last))[:, :n]
    lists = TopLists(users, min(n, len(query.allowed)), None, query.allowed)
    lists.items[:], lists.scores[:] = EMPTY, -np.inf
    filled = slice(order.shape[1])
    lists.items[:, filled], lists.scores[:, filled] = offered[order], np.take_along_axis(scores, order, 1)
    return lists


def _scorer(predictor: Predictor, query: RowQuery) -> Callable[[Rows, Rows, Context], Floats]:
    if stated := query.stated:
        return partial(stated.unclipped_ratings if query.by_rating else stated.scores, predictor)
    return predictor.unclipped_ratings if query.by_rating else predictor.scores


def _scores_of_allowed(predictor: Predictor, query: RowQuery, users: Rows, context: Context) -> Floats:
    """Users x the allowed items."""
    offered = np.flatnonzero(query.allowed).astype(np.int32)
    scores = _scorer(predictor, query)(users.repeat(len(offered)), np.tile(offered, len(users)), context)
    return scores.reshape(len(users), len(offered))


def _fill_from_all_allowed(lists: TopLists, predictor: Predictor, query: RowQuery, context: Context) -> None:
    for span in predictor.blocks(len(lists.users)):
        scores = np.full((len(lists.users[span]), len(query.allowed)), np.nan, np.float32)
        scores[:, query.allowed] = _scores_of_allowed(predictor, query, lists.users[span], context)
        lists.fill_from_scores(span, scores)


def _fill_by_preferences(
    lists: TopLists, predictor: Predictor, query: RowQuery, stated: StatedPreferences, context: Context
) -> None:
    """The candidates are the best items for a stranger with these preferences, and a known user's own shortlist.

    The users are all known, or all strangers. If the method has no shortlist for known users, every item is scored.
    """
    count = max(_PREFERRED, _PREFERRED_PER_PLACE * lists.length)
    if np.count_nonzero(query.allowed) <= 2 * count or predictor.has_new_items:
        return _fill_from_all_allowed(lists, predictor, query, context)
    preferred = None
    for span in spans(len(lists.users), min(max(SCORES_PER_BLOCK // count, 1), USERS_PER_SHORTLIST)):
        users, own = lists.users[span], None
        if users[0] >= 0 and (own := _shortlist(predictor, query, users, lists.length, context)) is None:
            return _fill_from_all_allowed(lists, predictor, query, context)
        if preferred is None:
            preferred = stated.best_for_strangers(predictor, count, query.allowed)
        candidates = _offered_to_each(preferred, len(users), len(query.allowed))
        if own is not None:
            candidates = _united(candidates, own.take(~np.isin(own.columns, preferred)))
        scores = stated.scores(predictor, users[candidates.rows], candidates.columns, context)
        lists.fill_from_candidates(span, candidates.with_values(scores))
    return None


def _offered_to_each(items: Rows, user_count: int, item_count: int) -> SparseMatrix:
    """Users x items, with the same candidates in each row, not yet scored."""
    starts, columns = np.arange(user_count + 1) * len(items), np.tile(items, user_count)
    return SparseMatrix(starts, columns, item_count, np.zeros(len(columns), np.float32))


def _united(first: SparseMatrix, second: SparseMatrix) -> SparseMatrix:
    rows, columns = np.append(first.rows, second.rows), np.append(first.columns, second.columns)
    return SparseMatrix.of_entries(rows, columns, np.append(first.values, second.values), first.shape)


def _fill_for_known_users(lists: TopLists, predictor: Predictor, query: RowQuery, context: Context) -> None:
    """By the quickest way that the method offers: a shortlist, factors, or every item's score."""
    users, n = lists.users, lists.length
    if len(users) <= USERS_PER_SHORTLIST:
        if (shortlist := _shortlist(predictor, query, users, n, context)) is not None:
            lists.fill_from_candidates(slice(None), shortlist)
            return
    elif has_shortlist(predictor, replace(query, n=n), context):
        alone = replace(context, threads=1)

        def fill(span: slice) -> None:
            filled = _best(predictor, replace(query, users=users[span], withheld=None), n, alone)
            lists.items[span], lists.scores[span] = filled.items, filled.scores

        context.map(fill, spans(len(users), USERS_PER_SHORTLIST))
        return
    if (factors := predictor.method.ranking_factors()) is not None:
        fill_by_factors(lists, factors, query.allowed, context)
    else:
        alone = replace(context, threads=1)
        context.map(
            lambda span: lists.fill_from_scores(span, predictor.score_all(users[span], alone)),
            predictor.blocks(len(users)),
        )


def fill_by_factors(lists: TopLists, factors: Factors, allowed: Mask, context: Context) -> None:
    """Under a narrow filter only the allowed items are scored: a pass over all could skip few, as lists fill late."""
    if np.count_nonzero(allowed) > _NARROW_SHARE * len(allowed):
        lists.fill_from_factors(factors, context)
        return
    offered = np.flatnonzero(allowed).astype(np.int32)
    for span in spans(len(lists.users), max(SCORES_PER_BLOCK // max(len(offered), 1), 1)):
        users = lists.users[span]
        candidates = _offered_to_each(offered, len(users), len(allowed))
        scores = factors.predict(users.repeat(len(offered)), candidates.columns, context)
        lists.fill_from_candidates(span, candidates.with_values(scores))


def _shortlist(predictor: Predictor, query: RowQuery, users: Rows, n: int, context: Context) -> SparseMatrix | None:
    shortlist = predictor.method.shortlist(users, n, query.allowed, query.repeats, context)
    if shortlist is not None and shortlist.shape != (len(users), len(query.allowed)):
        raise ValueError(f"a shortlist of shape {shortlist.shape}, not {(len(users), len(query.allowed))}")
    return shortlist
