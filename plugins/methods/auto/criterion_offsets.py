"""Criteria for a method that predicts the overall rating directly: each criterion is that rating plus an offset."""

from dataclasses import replace

import numpy as np

from tastebridge.core import Aggregator, Choice, Context, Factors, Floats, Ratings, Rows, Side
from tastebridge.core.scoring import fit_biases
from tastebridge.plugins.methods.shared.criteria import CriteriaMethod, without_blanks

_CRITERIA_SHARE = 0.25  # Tuned on validation parts of Yahoo! Movies and BeerAdvocate.


class CriterionOffsets(CriteriaMethod):
    preferences: Factors | None = None
    """What a rating gains: sum_c (weight[user, c] - everyone's weight[c]) * offset[item, c]."""

    def learn_offsets(self, target: Ratings, aggregator: Choice[Aggregator], context: Context) -> Ratings:
        """Fit per-criterion offsets and user weights; return the targets that the rating model trains on.

        target = overall + 0.25 * sum_c weight[user, c] * (criterion[c] - overall), centred, less the part that
        the user's weights and the item's criterion offsets explain. `predict` adds that part back.
        """
        self.learn_scales(target)
        columns = self.columns_of(target)
        self.learn_weights(aggregator, target, columns, context)
        self.offsets = [*map(fit_biases, _differences(target, columns))]
        shifts = np.nansum((columns - target.rated[:, None]) * self.weights[target.users], axis=1)
        return self._less_preferences(target, target.rated + _CRITERIA_SHARE * (shifts - shifts.mean()), context)

    def fold_in_offsets(self, history: Ratings, side: Side, context: Context) -> Ratings:
        """Changes this copy, and returns the history less what the preferences explain."""
        columns = self.columns_of(history)
        differences = _differences(history, columns)
        self.offsets = [biases.fold_in(own, side) for biases, own in zip(self.offsets, differences, strict=True)]
        if side == "users":
            self.fold_in_weights(history, columns, context)
        return self._less_preferences(history, history.rated, context)

    def _less_preferences(self, ratings: Ratings, values: Floats, context: Context) -> Ratings:
        item_offsets = np.column_stack([biases.items + np.float32(biases.mean) for biases in self.offsets])
        self.preferences = Factors.of(self.weights - self.everyone[0], item_offsets)
        rest = ratings.with_values(values - self.preferences.predict(ratings.users, ratings.items, context))
        return replace(rest, user_attributes=ratings.user_attributes, item_attributes=ratings.item_attributes)

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        offsets = np.column_stack([biases.predict(users, items) for biases in self.offsets])
        offsets -= (offsets * self.weights[users]).sum(axis=1, keepdims=True)
        return self.predict(users, items, context)[:, None] + offsets


def _differences(ratings: Ratings, columns: Floats) -> list[Ratings]:
    """For each criterion, its rating less the overall one."""
    return [without_blanks(ratings, column - ratings.rated) for column in columns.T]
