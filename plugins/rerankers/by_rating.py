"""The `by-rating` re-ranker."""

from tastebridge.core import Context, Dataset, Reranker, Rows, TastebridgeError
from tastebridge.core.scoring import Candidates


class ByRating(Reranker):
    """Lists the items with the highest predicted ratings, of all that are allowed. It acts before other re-rankers."""

    name = "by-rating"
    by_rating = True

    def check(self, data: Dataset) -> None:
        if data.target.values is None:
            raise TastebridgeError(f"lists cannot be ordered by rating: '{data.names[0]}' has no ratings")

    def candidate_count(self, n: int) -> int:
        return n

    def rerank(self, candidates: Candidates, context: Context) -> Rows:
        return candidates.items
