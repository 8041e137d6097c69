"""Built-in re-rankers: the rules of lists."""

from tastebridge.core import Reranker, hookimpl
from tastebridge.plugins.rerankers.at_most import AtMost
from tastebridge.plugins.rerankers.by_rating import ByRating
from tastebridge.plugins.rerankers.diversity import Diversity
from tastebridge.plugins.rerankers.where import Where


@hookimpl
def tastebridge_rerankers() -> list[type[Reranker]]:
    return [Where, AtMost, Diversity, ByRating]
