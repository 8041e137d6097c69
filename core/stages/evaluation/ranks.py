"""Where each relevant test item lands among the candidates that a model could have offered instead."""

from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, runs_of, starts_of
from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Ratings
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.random import random_below
from tastebridge.core.scoring.top_n import TopLists
from tastebridge.core.stages.evaluation.split import Fold
from tastebridge.core.stages.predictor import Predictor


@dataclass(frozen=True)
class Ranks:
    """An entry per relevant item that the model can rank; each user's are together, best first."""

    owners: Rows
    """The entry's user, as a position among the test users."""
    ahead: Rows
    """How many irrelevant candidates outscore it."""
    negatives: Rows
    """Per user: how many irrelevant candidates there are."""
    relevant: Rows
    """Per user: how many relevant items there are, including those the model has never seen."""
    lists: Rows
    """Per user: the top of the list, in the model's numbering."""

    def positions(self) -> Rows:
        """Each entry's place in its user's full list, from 0."""
        first = starts_of(np.bincount(self.owners))[self.owners]
        return self.ahead + np.arange(len(self.owners)) - first


def rank_relevant(
    predictor: Predictor, fold: Fold, users: Rows, relevant: Mask, only_tested: bool, length: int, context: Context
) -> Ranks:
    """`relevant` is a mask over the test rows. With `only_tested`, a user's candidates are their test items."""
    model_users, model_items = fold.model_rows("users")[users], fold.model_rows("items")
    offered = np.ones(len(model_items), bool) if fold.split.candidates is None else fold.split.candidates
    offered = offered[model_items >= 0]
    wanted = fold.test.take(relevant)
    withheld = fold.data.target.with_values(None).take(~fold.split.test)
    lists = TopLists(model_users, min(length, len(offered)), predictor.data.target, offered)
    alone, tie_seeds = replace(context, threads=1), fold.tie_seeds()[users]

    def cells(ratings: Ratings, span: slice) -> tuple[Rows, Rows]:
        """The (position in the block, model item) of these users' rows."""
        counts = ratings.counts("users")[users[span]]
        rows = runs_of(ratings.starts[users[span]], counts)
        owners, items = np.repeat(np.arange(len(counts)), counts), model_items[ratings.items[rows]]
        return owners[items >= 0], items[items >= 0]

    def rank(span: slice) -> tuple[Rows, Rows, Rows]:
        scores = np.fmax(predictor.score_all(model_users[span], alone), np.float32(-1e30), dtype=np.float32, order="C")
        if only_tested:
            tested = cells(fold.test, span)
            kept = scores[tested]
            scores[:] = np.nan
            scores[tested] = kept
        scores[:, ~offered] = scores[cells(withheld, span)] = np.nan
        lists.fill_from_scores(span, scores)
        owners, items = cells(wanted, span)
        rankable = ~np.isnan(scores[owners, items])
        owners, items = owners[rankable], items[rankable]
        keys = _keys(scores, tie_seeds[span], owners, items)
        scores[owners, items] = np.nan
        starts = starts_of(np.bincount(owners, minlength=len(scores)))
        ahead, negatives = _count_ahead(scores, tie_seeds[span], starts, keys[np.lexsort((-keys, owners))])
        return owners + span.start, ahead, negatives

    owners, ahead, negatives = map(np.concatenate, zip(*context.map(rank, predictor.blocks(len(users))), strict=True))
    return Ranks(owners, ahead, negatives, wanted.counts("users")[users], lists.items)


@inline_kernel
def _key(score: float, user: int, item: int) -> float:
    """The score, with ties broken at random below float32's resolution: they must not favour the right answer."""
    noise: float = random_below(user, item, 1 << 24) / (1 << 50)
    return score + noise * (abs(score) + 1e-40)


@kernel
def _keys(scores: Floats, users: Rows, owners: Rows, items: Rows) -> Floats:
    keys = np.empty(len(owners))
    for entry in range(len(owners)):
        keys[entry] = _key(scores[owners[entry], items[entry]], users[owners[entry]], items[entry])
    return keys


@kernel
def _count_ahead(scores: Floats, users: Rows, starts: Rows, keys: Floats) -> tuple[Rows, Rows]:
    ahead, negatives = np.zeros(len(keys), np.int64), np.zeros(len(scores), np.int64)
    for owner in range(len(scores)):
        first, end = starts[owner], starts[owner + 1]
        for item in range(scores.shape[1] if end > first else 0):
            if not np.isnan(scores[owner, item]):
                negatives[owner] += 1
                key = _key(scores[owner, item], users[owner], item)
                place, size = first, end - first
                while size > 1:
                    half = size >> 1
                    place += half * (keys[place + half - 1] >= key)
                    size -= half
                ahead[place] += keys[place] < key
        for entry in range(first + 1, end):
            ahead[entry] += ahead[entry - 1]
    return ahead, negatives
