"""The target's items that are most like one item, by row number."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask
from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Events
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.item_space import directions_of
from tastebridge.core.scoring.top_n import EMPTY, TopLists
from tastebridge.core.stages.predictor import Predictor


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
    direction = space.directions[item] if domain == 0 else _direction_of_fans(predictor, domain, item)
    if direction.any():
        lists.fill_from_factors(Factors(np.append(direction, 0)[None], space.supported), context)
    else:
        lists.items[:] = EMPTY
    return lists


def _direction_of_fans(predictor: Predictor, domain: int, item: int) -> Floats:
    """A source's item has no vector in the target's space. It gets the way in which its fans differ from all users."""
    source, users = predictor.data.domains[domain], predictor.method.vectors_of("users")
    rows = np.flatnonzero(source.items == item)
    if source.values is not None:
        rows = rows[source.values[rows] >= source.dislike_threshold]
    known = predictor.data.in_target | (predictor.data.in_source & predictor.method.uses_sources)
    fans = source.users[rows][known[source.users[rows]]]
    return directions_of(users[fans].sum(axis=0) - len(fans) * users.mean(axis=0, where=known[:, None]))
