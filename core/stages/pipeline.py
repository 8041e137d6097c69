"""From a query to lists, by row number: candidates, scores, re-rankers. Serving and evaluation both go through it."""

from dataclasses import dataclass, replace

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.top_n import TopLists
from tastebridge.core.stages.predictor import Predictor

USERS_PER_SHORTLIST = 256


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

    def part(self, positions: Rows) -> "RowQuery":
        """The query of some of the users."""
        return replace(
            self,
            users=self.users[positions],
            candidates=None if self.candidates is None else self.candidates.take_rows(positions),
            withheld=None if self.withheld is None else self.withheld.take_rows(positions),
        )


def make_lists(predictor: Predictor, query: RowQuery, context: Context) -> TopLists:
    """A list per user, best first, with ties going to the lower item row."""
    return _best(predictor, query, query.n, context)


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
