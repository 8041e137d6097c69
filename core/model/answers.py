"""The columns that describe a (user, item) pair: its rating, score and basis, and on request why and how sure."""

from statistics import NormalDist
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Nested, cells
from tastebridge.core.data.ids import Labels
from tastebridge.core.model.criteria import criterion_columns
from tastebridge.core.model.explanations import explanations, in_words
from tastebridge.core.stages.predictor import BASES, Predictor
from tastebridge.core.stages.stated_preferences import StatedPreferences

Columns = dict[str, list[Any]]


def answer_columns(
    predictor: Predictor,
    labels: Labels,
    users: Rows,
    items: Rows,
    scores: Floats,
    context: Context,
    explain: bool = False,
    interval: float | None = None,
    *,
    listed: bool = False,
    stated: StatedPreferences | None = None,
) -> Columns:
    if stated is None:
        ratings = predictor.ratings(users, items, context, scores)
    else:
        ratings = np.clip(stated.unclipped_ratings(predictor, users, items, context), *predictor.scale)
    score_cells = cells(scores)
    columns: Columns = {
        "rating": score_cells.copy() if ratings.tobytes() == scores.tobytes() else cells(ratings),
        "score": score_cells,
        "basis": [BASES[basis] for basis in predictor.basis(users, items).tolist()],
    }
    if interval is not None:
        columns |= _interval(predictor, users, items, ratings, interval, context)
    if titles := labels.items.titles:
        columns["title"] = [titles[item] if item >= 0 else "" for item in items.tolist()]
    if explain:
        columns |= criterion_columns(predictor, users, items, ratings, stated, context)
        reasons = explanations(predictor, labels, users, items, context, listed=listed)
        columns |= {"because": [*map(in_words, reasons)], "reasons": Nested(reasons)}
    return columns


def _interval(
    predictor: Predictor, users: Rows, items: Rows, ratings: Floats, share: float, context: Context
) -> Columns:
    if not 0 < share < 1:
        raise TastebridgeError(f"an interval is a share between 0 and 1, such as 0.8, not {share:g}")
    # From the lower tail, since (1 + share) / 2 can round to 1, which has no quantile.
    reach = -NormalDist().inv_cdf((1 - share) / 2) * predictor.spread(users, items, context)
    low, high = np.clip([ratings - reach, ratings + reach], *predictor.scale)
    return {"low": cells(low), "high": cells(high)}
