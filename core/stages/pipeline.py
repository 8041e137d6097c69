"""From a query to lists, by row number: candidates, scores, re-rankers. Serving and evaluation both go through it."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import storable
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.candidates import Candidates
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.reranker import Reranker

USERS_PER_SHORTLIST = 256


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

    def part(self, positions: Rows) -> "RowQuery":
        """The query of some of the users."""
        return replace(
            self,
            users=self.users[positions],
            candidates=None if self.candidates is None else self.candidates.take_rows(positions),
            withheld=None if self.withheld is None else self.withheld.take_rows(positions),
        )


def make_lists(predictor: Predictor, query: RowQuery, context: Context) -> TopLists:
    """A list per user. Until a re-ranker has it, it is best first, with ties going to the lower item row."""
    if not query.rerankers:
        return _best(predictor, query, query.n, context)
    lengths = list_lengths(query)
    lists = _best(predictor, query, lengths[0], context)
    for reranker, n in zip(query.rerankers, lengths[1:], strict=True):
        _rerank(lists, reranker, n, predictor, context)
    return lists


def list_lengths(query: RowQuery) -> list[int]:
    """How many candidates each re-ranker wants, for the list that the next one wants; and last, `n`."""
    lengths = [query.n]
    for reranker in reversed(query.rerankers):
        lengths.insert(0, max(int(reranker.candidate_count(lengths[0])), lengths[0]))
    return lengths


def _rerank(lists: TopLists, reranker: Reranker, n: int, predictor: Predictor, context: Context) -> None:
    shape = len(lists.users), min(n, lists.length)
    items, scores = np.full(shape, EMPTY, np.int32), np.full(shape, -np.inf, np.float32)
    for row, user in enumerate(lists.users.tolist()):
        if offered := [item for item in lists.items[row].tolist() if item != EMPTY]:
            own_scores = lists.scores[row, : len(offered)]
            given = Candidates(
                n, np.array(offered, np.int32), own_scores.copy(), predictor.item_data, user, predictor.data
            )
            places = _places(offered, np.asarray(reranker.rerank(given, context))[:n].tolist(), reranker)
            items[row, : len(places)], scores[row, : len(places)] = lists.items[row, places], own_scores[places]
    lists.items, lists.scores = items, scores


def _places(offered: list[int], chosen: list[int], reranker: Reranker) -> list[int]:
    """Where the chosen items are among the offered. No other may get in, since it could be one that a filter denies."""
    place_of = {item: place for place, item in enumerate(offered)}
    try:
        return [place_of.pop(item) for item in chosen]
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
        scores = predictor.scores(users[given.rows], given.columns, context)
        lists.fill_from_candidates(slice(None), given.with_values(scores))
    elif not known_count:
        lists.fill_from_factors(predictor.popularity, context)
    elif known_count == len(users):
        _fill_for_known_users(lists, predictor, query, context)
    else:
        for part in (users >= 0, users < 0):
            filled = _best(predictor, replace(query, users=users[part], withheld=None), lists.length, context)
            lists.items[part], lists.scores[part] = filled.items, filled.scores
    if query.withheld is not None:
        lists.leave_out(query.withheld, n)
    return lists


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
        lists.fill_from_factors(factors, context)
    else:
        alone = replace(context, threads=1)
        context.map(
            lambda span: lists.fill_from_scores(span, predictor.score_all(users[span], alone)),
            predictor.blocks(len(users)),
        )


def _shortlist(predictor: Predictor, query: RowQuery, users: Rows, n: int, context: Context) -> SparseMatrix | None:
    shortlist = predictor.method.shortlist(users, n, query.allowed, query.repeats, context)
    if shortlist is not None and shortlist.shape != (len(users), len(query.allowed)):
        raise ValueError(f"a shortlist of shape {shortlist.shape}, not {(len(users), len(query.allowed))}")
    return shortlist
