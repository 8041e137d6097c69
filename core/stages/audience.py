"""How much each user wants one item, on a scale that compares across users."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.scoring.item_space import directions_of
from tastebridge.core.stages.predictor import Predictor

SHORTLIST = 10_000
"""So many users are always scored."""
_SHORTLIST_SHARE, _SHORTLIST_PER_PLACE = 0.1, 20
_USERS_FOR_MEDIAN = 2000
_USERS_PER_BLOCK = 4096


def standard_scores(
    groups: Sequence[tuple[Predictor, Rows]], item: int, n: int, repeats: bool, context: Context
) -> list[Floats]:
    """For each predictor's users: how far the item's score stands above their scores for typical items.

    standard[u] = (score[u, item] - mean[u]) / max(deviation[u], the median user's deviation)

    The mean and the deviation are over the same reference items for everyone. They take out what a long history or
    generous ratings add to all of a user's scores. The floor keeps one whose scores hardly differ from looking sure.

    It is NaN for those who are not on the shortlist for the best `n`, or unless `repeats` have had the item.
    Among many users the median is that of an evenly spaced sample.
    """
    count = sum(len(users) for _, users in groups)
    step = 1 if count <= SHORTLIST else max(count // _USERS_FOR_MEDIAN, 1)
    found, sampled = [], []
    for predictor, users in groups:
        goals = predictor.data.target.events.goals
        eligible = np.flatnonzero(repeats | ~np.isin(users, goals.users[goals.items == item]))
        listed = eligible[_shortlist(predictor, users[eligible], item, n)]
        scored = np.union1d(listed, np.arange(0, len(users), step))
        leads, deviations = np.full((2, len(users)), np.nan, np.float32)
        leads[scored], deviations[scored] = _leads_and_deviations(predictor, users[scored], item, context)
        leads[np.setdiff1d(scored, listed)] = np.nan
        found.append((leads, deviations))
        sampled.append(deviations[::step])
    floor = np.float32((np.median(np.concatenate(sampled)) if count else 0) or 1)
    return [leads / np.maximum(deviations, floor) for leads, deviations in found]


def _shortlist(predictor: Predictor, users: Rows, item: int, n: int) -> Rows:
    """The places of the users who are worth scoring: those with the greatest

    cosine(user, item) - the mean of cosine(user, reference item)

    That is everyone if the vectors say nothing, or if the method scores by factors, which is cheap.
    """
    everyone, method = np.arange(len(users)), predictor.method
    size = max(SHORTLIST, int(_SHORTLIST_SHARE * len(users)), _SHORTLIST_PER_PLACE * n)
    if len(users) <= size or method.ranking_factors() is not None:
        return everyone
    try:
        directions = directions_of(method.vectors_of("items")[np.append(item, predictor.reference_items)])
        vectors = method.vectors_of("users")
    except UnsupportedError:
        return everyone
    if not directions[0].any():
        return everyone
    # Not by BLAS, whose last digits depend on its threads.
    products = np.einsum("uk,k->u", vectors, directions[0] - directions[1:].mean(axis=0))
    lengths = np.sqrt(np.einsum("uk,uk->u", vectors, vectors))
    return np.argsort(-(products / np.maximum(lengths, 1e-30))[users], kind="stable")[:size]


def _leads_and_deviations(predictor: Predictor, users: Rows, item: int, context: Context) -> tuple[Floats, Floats]:
    scored = np.append(item, predictor.reference_items).astype(np.int32)
    leads, deviations = np.empty((2, len(users)), np.float32)
    for block in spans(len(users), _USERS_PER_BLOCK):
        scores = predictor.scores(users[block].repeat(len(scored)), np.tile(scored, len(users[block])), context)
        table = scores.reshape(-1, len(scored))
        if not np.isfinite(table).all():  # A masked array is several times slower.
            table = np.ma.masked_invalid(table)
        leads[block] = np.ma.filled(table[:, 0] - table[:, 1:].mean(axis=1), np.nan)
        deviations[block] = np.ma.filled(table[:, 1:].std(axis=1), 0)
    return leads, deviations
