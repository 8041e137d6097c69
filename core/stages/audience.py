"""How much each user wants one item, on a scale that compares across users."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.stages.predictor import Predictor

_USERS_PER_BLOCK = 4096


def standard_scores(groups: Sequence[tuple[Predictor, Rows]], item: int, context: Context) -> list[Floats]:
    """For each predictor's users: how far the item's score stands above their scores for typical items.

    standard[u] = (score[u, item] - mean[u]) / max(deviation[u], the median user's deviation)

    The mean and the deviation are over the same reference items for everyone. They take out what a long history or
    generous ratings add to all of a user's scores. The floor keeps one whose scores hardly differ from looking sure.
    """
    found = [_leads_and_deviations(predictor, users, item, context) for predictor, users in groups]
    every = np.concatenate([deviations for _, deviations in found])
    floor = np.float32((np.median(every) if len(every) else 0) or 1)
    return [leads / np.maximum(deviations, floor) for leads, deviations in found]


def _leads_and_deviations(predictor: Predictor, users: Rows, item: int, context: Context) -> tuple[Floats, Floats]:
    scored = np.append(item, predictor.reference_items).astype(np.int32)
    leads, deviations = np.empty((2, len(users)), np.float32)
    for block in spans(len(users), _USERS_PER_BLOCK):
        scores = predictor.scores(users[block].repeat(len(scored)), np.tile(scored, len(users[block])), context)
        table = np.ma.masked_invalid(scores.reshape(-1, len(scored)))
        leads[block] = (table[:, 0] - table[:, 1:].mean(axis=1)).filled(np.nan)
        deviations[block] = table[:, 1:].std(axis=1).filled(0)
    return leads, deviations
