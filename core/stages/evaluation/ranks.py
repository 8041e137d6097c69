"""Where each relevant test item lands among the candidates that a model could have offered instead."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of, starts_of
from tastebridge.core.base.context import Context, spans
from tastebridge.core.data.events import Ratings
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.rank_counts import count_ahead, count_listed, tie_broken_scores
from tastebridge.core.stages.pipeline import USERS_PER_SHORTLIST, RowQuery, has_shortlist, make_lists
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.reranker import Reranker

_EXTREME = np.float32(1e30)


@dataclass(frozen=True)
class _FullRanking:
    owners: Rows
    ahead: Rows
    negatives: Rows
    own_negatives: Rows
    """2 x entries: how many of the negatives that each is ranked among outscore it, and how many there are."""
    lists: Rows


@dataclass(frozen=True, eq=False, repr=False)
class Ranks:
    """The test users' lists, and an entry per relevant item that the model can rank; each user's together, best first.

    Where a list is more than the top of all the scores, it is the one that would be served, and the other candidates
    follow it by score. Those are scored only if a metric asks for the entries.
    """

    relevant: Rows
    """Per user: how many relevant items there are, including those the model has never seen."""
    _predictor: Predictor
    _query: RowQuery
    _wanted: SparseMatrix
    """A row per user of the relevant items that the model knows."""
    _tie_seeds: Rows
    _context: Context
    _own_negatives: SparseMatrix | None = None
    """A row per entry of `_wanted`, where each has a published list of its own."""

    @property
    def owners(self) -> Rows:
        """The entry's user, as a position among the test users."""
        return self._full.owners

    @property
    def ahead(self) -> Rows:
        """How many irrelevant candidates outscore the entry."""
        return self._full.ahead

    @property
    def negatives(self) -> Rows:
        """Per user: how many irrelevant candidates there are."""
        return self._full.negatives

    @property
    def lists(self) -> Rows:
        """Per user: the top of the list, in the model's numbering."""
        return self._full.lists if self._served is None else self._served

    def among_own_negatives(self) -> tuple[Rows, Rows]:
        """Per entry: `ahead` and `negatives`, but within its own list if one was published for each test item."""
        ahead, negatives = self._full.own_negatives
        return ahead, negatives

    def positions(self) -> Rows:
        """Each entry's place in its user's full list, from 0."""
        first = starts_of(np.bincount(self.owners))[self.owners]
        return self.ahead + np.arange(len(self.owners)) - first

    def hits(self, k: int) -> Mask:
        """Users x k: which places hold a relevant item."""
        hits = np.zeros((len(self.relevant), k), bool)
        if self._served is None:
            places = self.positions()
            hits[self.owners[places < k], places[places < k]] = True
        else:
            lists = self._served[:, :k]
            hits[:, : lists.shape[1]] = self._wanted.holds(lists)
        return hits

    def judged_lists(self) -> Rows:
        """`lists` with tied items in the random order that `hits` gives them, and not in that of their rows."""
        if self._served is not None:
            return self._served
        lists, alone = np.full_like(self.lists, EMPTY), replace(self._context, threads=1)

        def fill(span: slice) -> None:
            scores = _candidate_scores(self._predictor, self._query.part(np.arange(span.start, span.stop)), alone)
            last = self.lists[span, -1]
            least = np.where(last == EMPTY, -np.inf, scores[np.arange(len(last)), last])
            owners, items = np.nonzero(scores >= least[:, None])
            order = np.lexsort((-tie_broken_scores(scores, self._tie_seeds[span], owners, items), owners))
            places = np.arange(len(order)) - starts_of(np.bincount(owners))[owners]
            listed = places < lists.shape[1]
            lists[span][owners[listed], places[listed]] = items[order][listed]

        self._context.map(fill, self._predictor.blocks(len(lists)))
        return lists

    @cached_property
    def _served(self) -> Rows | None:
        """The pipeline's lists, unless they are just the top of all the scores."""
        query = self._query
        # Given candidates take the place of a shortlist.
        if not query.rerankers and (
            query.candidates is not None or not has_shortlist(self._predictor, query, self._context)
        ):
            return None
        alone = replace(self._context, threads=1)

        def lists_of(span: slice) -> Rows:
            return make_lists(self._predictor, self._query.part(np.arange(span.start, span.stop)), alone).items

        return np.concatenate(self._context.map(lists_of, spans(len(self.relevant), USERS_PER_SHORTLIST)))

    @cached_property
    def _full(self) -> _FullRanking:
        query, served, alone = self._query, self._served, replace(self._context, threads=1)
        lists = TopLists(query.users, min(query.n, len(query.allowed)), None, query.allowed)

        def rank(span: slice) -> tuple[Rows, Rows, Rows, Rows]:
            block, tie_seeds = np.arange(span.start, span.stop), self._tie_seeds[span]
            scores = _candidate_scores(self._predictor, query.part(block), alone)
            if served is not None:
                _put_first(scores, served[span])
            lists.fill_from_scores(span, scores)
            owners, items = _cells(self._wanted.take_rows(block))
            rankable = ~np.isnan(scores[owners, items])
            owners, items = owners[rankable], items[rankable]
            keys = tie_broken_scores(scores, tie_seeds, owners, items)
            scores[owners, items] = np.nan
            starts = starts_of(np.bincount(owners, minlength=len(scores)))
            order = np.lexsort((-keys, owners))
            ahead, negatives = count_ahead(scores, tie_seeds, starts, keys[order])
            if self._own_negatives is None:
                own = np.column_stack([ahead, negatives[owners]])
            else:
                entries = self._wanted.starts[span.start] + np.flatnonzero(rankable)[order]
                own = count_listed(scores, tie_seeds, owners, keys[order], self._own_negatives.take_rows(entries))
            return owners + span.start, ahead, negatives, own

        ranked = self._context.map(rank, self._predictor.blocks(len(query.users)))
        owners, ahead, negatives, own = map(np.concatenate, zip(*ranked, strict=True))
        return _FullRanking(owners, ahead, negatives, own.T, lists.items)


def rank_relevant(
    predictor: Predictor,
    fold: Fold,
    users: Rows,
    relevant: Mask,
    only_tested: bool,
    length: int,
    context: Context,
    *,
    repeats: bool = False,
    rerankers: tuple[Reranker, ...] = (),
) -> Ranks:
    """`relevant` is a mask over the test rows. With `only_tested`, a user's candidates are their test items.

    Those are all items that the user chose, and the question is which of them they liked. So they are ordered by
    predicted rating if the model has one: a list's score also says how likely an item is to be chosen at all.
    """
    model_users, model_items = fold.model_rows("users")[users], fold.model_rows("items")
    offered = np.ones(len(model_items), bool) if fold.split.candidates is None else fold.split.candidates

    def by_user(rows: SparseMatrix) -> SparseMatrix:
        """A row per test user, with the items numbered as in the model."""
        return rows.take_rows(users).take_columns(model_items >= 0)

    wanted = fold.test.take(relevant)
    # A cut withholds nothing but what was had before it.
    withheld = (
        None
        if repeats and fold.split.cut is not None
        else _less_had(by_user(fold.withheld.sparse()), predictor, model_users)
    )
    query = RowQuery(
        model_users,
        length,
        offered[model_items >= 0],
        repeats,
        rerankers=rerankers,
        withheld=withheld,
    )
    if only_tested:
        rates = fold.test.values is not None and predictor.method.predicts_ratings
        query = replace(query, candidates=by_user(fold.test.sparse()), rates_candidates=rates)
    elif (negatives := fold.split.negatives) is not None:
        # As published, even where a list holds an item that its user has had.
        listed = by_user(_union(negatives, wanted.sparse()))
        query = replace(query, candidates=listed, repeats=True, withheld=None)
    counts, tie_seeds = wanted.counts("users")[users], fold.tie_seeds()[users]
    own = _own_negatives(fold, wanted)
    return Ranks(counts, predictor, query.narrowed(predictor), by_user(wanted.sparse()), tie_seeds, context, own)


def _own_negatives(fold: Fold, wanted: Ratings) -> SparseMatrix | None:
    """A row for each of the `wanted` test rows whose item the model knows, with the items numbered as in the model."""
    if fold.split.row_negatives is None:
        return None
    is_known = fold.model_rows("items") >= 0
    rows = np.searchsorted(fold.data.target.pair_keys(), wanted.pair_keys()[is_known[wanted.items]])
    return fold.split.row_negatives.take_rows(rows).take_columns(is_known)


def _union(first: SparseMatrix, second: SparseMatrix) -> SparseMatrix:
    width = np.int64(first.width)
    keys = np.union1d(first.rows * width + first.columns, second.rows * width + second.columns)
    return SparseMatrix.of_entries(keys // width, keys % width, np.ones(len(keys)), first.shape)


def _had(predictor: Predictor, users: Rows) -> tuple[Rows, Rows]:
    """The (position in `users`, item) of each event that keeps an item out of the user's list."""
    known, had = np.flatnonzero(users >= 0), predictor.data.target.events.goals
    counts = had.counts("users")[users[known]]
    return known.repeat(counts), had.items[runs_of(had.starts[users[known]], counts)]


def _less_had(withheld: SparseMatrix, predictor: Predictor, users: Rows) -> SparseMatrix:
    """The pipeline deals with these itself, and so asks a method for as many candidates as it does when serving."""
    (owners, items), width = _had(predictor, users), np.int64(withheld.width)
    return withheld.take(~np.isin(withheld.rows * width + withheld.columns, owners * width + items))


def _cells(matrix: SparseMatrix) -> tuple[Rows, Rows]:
    return matrix.rows, matrix.columns


def _candidate_scores(predictor: Predictor, query: RowQuery, context: Context) -> Floats:
    """Users x items, with NaN for an item that could not be in the user's list."""
    scores: Floats
    if query.candidates is None:
        scores = np.fmax(predictor.score_all(query.users, context), -_EXTREME, dtype=np.float32, order="C")
    else:
        owners, items = _cells(query.candidates)
        if query.by_rating:
            found = predictor.unclipped_ratings(query.users[owners], items, context)
        else:
            found = predictor.score_all(query.users, context)[owners, items]
        scores = np.full(query.candidates.shape, np.nan, np.float32)
        scores[owners, items] = np.fmax(found, -_EXTREME)
    scores[:, ~query.allowed] = np.nan
    if query.withheld is not None:
        scores[_cells(query.withheld)] = np.nan
    if not query.repeats:
        scores[_had(predictor, query.users)] = np.nan
    return scores


def _put_first(scores: Floats, lists: Rows) -> None:
    """Raise the listed items' scores above all others, in the lists' order."""
    np.minimum(scores, _EXTREME, out=scores)
    owners, places = np.nonzero(lists != EMPTY)
    scores[owners, lists[owners, places]] = _EXTREME * (1 + lists.shape[1] - places)
