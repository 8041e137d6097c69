"""Ratings and scores for users who say which criteria matter to them. It works with any method that has criteria."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows, highest
from tastebridge.core.base.context import Context
from tastebridge.core.base.packing import storable
from tastebridge.core.stages.predictor import Predictor

STATED_SHARE = 0.75
"""Chosen, not tuned: what is said leads, and what is learnt still tells two users apart."""


@storable
@dataclass(frozen=True, eq=False)
class StatedPreferences:
    """With r[c] the predicted rating of criterion c on the overall's scale, and s the stated weights summing to one:

    weights = 0.75 * s + 0.25 * the learnt weights
    rating  = the method's rating + sum_c (weights[c] - learnt weights[c]) * r[c]
    score   = 0.75 * sum_c s[c] * r[c] + 0.25 * the method's score, put on the ratings' scale

    Where a method orders its lists by ratings, the score is thus the rating. A stranger's rating is weights . r.
    """

    given: Floats
    """A number of at least 0 for each of the method's criteria, or NaN where none was given."""

    def weights(self, predictor: Predictor, users: Rows) -> Floats:
        """Users x criteria."""
        learnt = predictor.criteria.weights(users)
        return STATED_SHARE * self._stated(learnt) + (1 - STATED_SHARE) * learnt

    def _stated(self, learnt: Floats) -> Floats:
        """If only zeros are given, the other criteria share the whole as the learnt weights do."""
        if (total := np.nansum(self.given)) > 0:
            return np.broadcast_to(np.nan_to_num(self.given) / total, learnt.shape)
        others = np.where(np.isnan(self.given), learnt + 1e-9, 0)
        shares: Floats = others / others.sum(axis=1, keepdims=True)
        return shares

    def unclipped_ratings(self, predictor: Predictor, users: Rows, items: Rows, context: Context) -> Floats:
        weights, criteria = self.weights(predictor, users), predictor.criterion_ratings(users, items, context)
        gains = ((weights - predictor.criteria.weights(users)) * criteria).sum(axis=1)
        own = predictor.unclipped_ratings(users, items, context) + gains
        # An item's usual rating comes from those who chose it for their own weights, and so is not a stranger's.
        ratings: Floats = np.where(users < 0, (weights * criteria).sum(axis=1), own).astype(np.float32)
        return ratings

    def scores(self, predictor: Predictor, users: Rows, items: Rows, context: Context) -> Floats:
        scores, by_rating = np.empty(len(users), np.float32), (users >= 0) & predictor.scores_are_ratings
        parts: list[Mask] = [by_rating, ~by_rating]
        for part, scorer in zip(parts, (self.unclipped_ratings, self._blended_scores), strict=True):
            if part.any():
                scores[part] = scorer(predictor, users[part], items[part], context)
        return scores

    def best_for_strangers(self, predictor: Predictor, count: int, allowed: Mask) -> Rows:
        """The `count` allowed items with the highest `scores` for a stranger, of more than that many, in no order."""
        weights = self._stated(predictor.criteria.population[:1])[0].astype(np.float32)
        # Not by BLAS, whose last digits depend on its threads.
        stated = np.einsum("c,ci->i", weights, predictor.fitted.typical_criterion_ratings)
        popularity, reference = np.log1p(predictor.popularity.items[:, 0]), predictor.reference_items
        slope = (stated[reference].std() or 1) / (popularity[reference].std() or 1)
        scores = np.where(allowed, STATED_SHARE * stated + (1 - STATED_SHARE) * slope * popularity, -np.inf)
        return highest(scores, count).astype(np.int32)

    def _blended_scores(self, predictor: Predictor, users: Rows, items: Rows, context: Context) -> Floats:
        """A user's scores get the mean and the deviation that their stated ratings have over the reference items."""
        distinct, places = np.unique(users, return_inverse=True)
        reference = predictor.reference_items
        pairs = distinct.repeat(len(reference)), np.tile(reference, len(distinct))
        table = np.ma.masked_invalid(self._both(predictor, *pairs, context).reshape(2, len(distinct), len(reference)))
        means, deviations = table.mean(axis=2).filled(0), table.std(axis=2).filled(0)
        deviations[deviations == 0] = 1
        stated, learnt = self._both(predictor, users, items, context)
        rescaled = means[0, places] + (learnt - means[1, places]) * (deviations[0] / deviations[1])[places]
        scores: Floats = STATED_SHARE * stated + (1 - STATED_SHARE) * rescaled
        return scores

    def _both(self, predictor: Predictor, users: Rows, items: Rows, context: Context) -> Floats:
        """2 x pairs: the rating by the stated weights alone, and the method's score."""
        stated = self._stated(predictor.criteria.weights(users)) * predictor.criterion_ratings(users, items, context)
        scores = predictor.scores(users, items, context).astype(np.float64)
        scores[users < 0] = np.log1p(scores[users < 0])  # Popularity, of which a few items have nearly all.
        return np.array([stated.sum(axis=1), scores])
