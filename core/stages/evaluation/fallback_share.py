"""How much of a result is the fallback's, and so says nothing of the method."""

import numpy as np

from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Meaning
from tastebridge.core.stages.predictor import FALLBACK, Predictor

OF_USERS, OF_RATINGS = "fallback", "fallback_ratings"
MEANINGS = {
    OF_USERS: Meaning(None, description="The share of test users for whom the model had no personal answer."),
    OF_RATINGS: Meaning(None, description="The share of test ratings whose user or item the model knew nothing of."),
}


def fallback_shares(predictor: Predictor, fold: Fold, *, of_ratings: bool) -> dict[str, float]:
    """By the `basis` that the same answers would have when served."""
    test, users, items = fold.test, fold.model_rows("users"), fold.model_rows("items")
    shares = {OF_USERS: float(np.mean(predictor.user_basis(users[test.counts("users") > 0]) == FALLBACK))}
    if of_ratings:
        shares[OF_RATINGS] = float(np.mean(predictor.basis(users[test.users], items[test.items]) == FALLBACK))
    return shares
