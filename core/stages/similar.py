"""The target's items that are most like one item, by row number."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Events
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.item_space import ItemSpace
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.pipeline import fill_by_factors
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.refreshed import Refreshed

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
    space, fitted = predictor.item_space, predictor.fitted
    new = fitted.new_item_space if isinstance(fitted, Refreshed) else None
    if domain:
        direction = fitted.source_directions[domain - 1][item]
    elif new and item in new[0]:
        direction = new[1].directions[np.argmax(new[0] == item)]
    else:
        direction = space.directions[item]
    if not direction.any():
        lists.items[:] = EMPTY
        return lists
    by_cosine = Factors(np.concatenate([direction, _NO_BIAS])[None], space.supported)
    fill_by_factors(lists, by_cosine, allowed[: len(space.supported)], context)
    if new:
        lists.fill_from_candidates(slice(None), _with_new_items(lists, *new, direction, len(allowed)))
    return lists


def _with_new_items(lists: TopLists, new: Rows, space: ItemSpace, direction: Floats, item_count: int) -> SparseMatrix:
    """The listed items and all the new ones. They are scored apart, so that the catalogue is not laid out again."""
    kept = (lists.items != EMPTY) & ~np.isin(lists.items, new)
    items = np.append(lists.items[kept], new)
    scores = np.append(lists.scores[kept], np.einsum("jk,k->j", space.supported[:, :-1], direction))
    return SparseMatrix(np.array([0, len(items)]), items, item_count, scores)
