"""The `diversity` re-ranker."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Reranker, Rows
from tastebridge.core.scoring import Candidates

_SPARE_CANDIDATES = 100
_MOST_COMPARED = 1100


class DiversityConfig(Config):
    weight: float = Field(0.5, ge=0, le=1, description="0 keeps the order; 1 heeds only the first item's score")


class Diversity(Reranker):
    """Maximal marginal relevance (Carbonell and Goldstein, 1998). Each place goes to the candidate with the greatest

        (1 - weight) * relevance - weight * (its greatest cosine with an item already listed, or 0)

    Relevance is the score, scaled to run from 0 to 1 among the candidates, so a weight means the same for any method.
    """

    name = "diversity"
    config: DiversityConfig

    def candidate_count(self, n: int) -> int:
        return n + _SPARE_CANDIDATES

    def rerank(self, candidates: Candidates, context: Context) -> Rows:
        items, weight = candidates.items[:_MOST_COMPARED], self.config.weight
        # Sorted, so that an order which an earlier step gave the candidates holds.
        scores = candidates.scores[: len(items)]
        scores = -np.sort(-np.nan_to_num(scores, nan=float(np.nanmin(scores, initial=0))))
        gains = (1 - weight) * (scores - scores[-1]) / (scores[0] - scores[-1] or 1)
        cosines, nearest, places = candidates.cosines(items), np.zeros(len(items), np.float32), []
        for _ in range(min(candidates.n, len(items))):
            places.append(place := int(np.argmax(gains - weight * nearest)))
            gains[place], nearest = -np.inf, np.maximum(nearest, cosines[place])
        return np.concatenate([items[places], candidates.items[_MOST_COMPARED:]])
