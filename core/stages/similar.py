"""The target's items that are most like one item, by row number."""

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Events
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.predictor import Predictor

_NO_BIAS = np.zeros(1, np.float32)


def most_similar(predictor: Predictor, domain: int, item: int, n: int, allowed: Mask, context: Context) -> TopLists:
    """One list, without the item itself: by the method's own `similar_to`, or else by the cosine of its vectors."""
    itself = np.array([item] if domain == 0 else [], np.int32)
    left_out = Events(np.array([0, len(itself)]), itself, len(allowed))
    lists = TopLists(np.zeros(1, np.int32), min(n, len(allowed)), left_out, allowed)
    before = sum(earlier.item_count for earlier in predictor.data.domains[:domain])
    if (found := predictor.method.similar_to(before + item, n, allowed, context)) is not None:
        lists.fill_from_candidates(slice(None), found)
        return lists
    space = predictor.item_space
    direction = space.directions[item] if domain == 0 else predictor.fitted.source_directions[domain - 1][item]
    if direction.any():
        lists.fill_from_factors(Factors(np.concatenate([direction, _NO_BIAS])[None], space.supported), context)
    else:
        lists.items[:] = EMPTY
    return lists
