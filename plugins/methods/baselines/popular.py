"""The most rated target items, for everyone: the ranking baseline to beat."""

import numpy as np

from tastebridge.core import Context, Dataset, FactorMethod, Factors, Floats, Method, Ratings, Side
from tastebridge.core.scoring import FreshCounts


class Popular(FactorMethod):
    """score(user, item) = the number of users who have the item in the target."""

    name = "popular"
    half_life: float | None = None

    @property
    def predicts_ratings(self) -> bool:
        return False

    def fit(self, data: Dataset, context: Context) -> None:
        self.factors = Factors.of_biases(
            np.zeros(data.target.user_count), data.target.counts("items").astype(np.float32)
        )

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        biases = np.zeros(history.target.user_count) if side == "users" else self._new_item_scores(history.target)
        return self.copy_with(factors=self.factors.with_vectors(side, biases[:, None]))

    def with_fresh_events(self, fresh: FreshCounts) -> Method:
        counts = fresh.added_to(self.factors.items[:, 0], self.half_life, goals_only=True)
        return self.copy_with(factors=self.factors.with_vectors("items", counts[:, None]))

    def _new_item_scores(self, history: Ratings) -> Floats:
        return history.counts("items").astype(np.float32)
