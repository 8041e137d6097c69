"""A query's rules as re-rankers."""

import re
from functools import lru_cache

from tastebridge.core.base import defaults
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.model.query import Query
from tastebridge.core.stages.reranker import Reranker, rerankers_of


def rules_of(query: Query) -> tuple[Reranker, ...]:
    """In the order in which they act. Limits come last, since a later step could break them."""
    if not (query.rerank or query.where or query.at_most or query.diversity or query.by != "score"):
        return ()
    if query.by not in ("score", "rating"):
        raise TastebridgeError(unknown("order", query.by, ("score", "rating")))
    rules: list[object] = [defaults.RATING_RERANKER] if query.by == "rating" else []
    if query.where:
        conditions = tuple(query.where) if isinstance(query.where, list) else query.where
        rules += _rule("where", name=defaults.CONDITION_RERANKER, conditions=conditions)
    rules += rerankers_of(query.rerank or None)
    if query.diversity:
        rules += _rule("diversity", name=defaults.DIVERSITY_RERANKER, weight=query.diversity)
    for limit in [query.at_most] if isinstance(query.at_most, str) else query.at_most or ():
        count, _, attribute = map(str.strip, str(limit).partition(":"))
        if not (count.isdecimal() and attribute):
            raise TastebridgeError(f"write a limit as a count and an attribute, such as 2:genre, not {limit!r:.100}")
        rules += _rule("at_most", name=defaults.LIMIT_RERANKER, count=count, attribute=attribute)
    return rerankers_of(rules)


def _rule(key: str, **settings: object) -> tuple[Reranker, ...]:
    """The same few rules come again and again, and validating one can cost as much as a list does."""
    try:
        hash(tuple(settings.values()))
    except TypeError:
        return _built.__wrapped__(key, **settings)
    return _built(key, **settings)


@lru_cache(maxsize=256, typed=True)
def _built(key: str, **settings: object) -> tuple[Reranker, ...]:
    """A fault is reported under the query's own key, since the asker wrote no `rerank`."""
    try:
        return rerankers_of(settings)
    except TastebridgeError as error:
        raise TastebridgeError(re.sub(r"(?m)^rerank\.[\w.]+", key, str(error))) from None
