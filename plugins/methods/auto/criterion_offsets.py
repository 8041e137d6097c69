"""Criteria for a method that predicts the overall rating directly: each criterion is that rating plus a gap."""

import numpy as np

from tastebridge.core import Aggregator, Choice, Context, Factors, Floats, Ratings, Rows, Side
from tastebridge.core.scoring import fit_biases
from tastebridge.plugins.methods.shared.criteria import CriteriaMethod, without_blanks

_CRITERIA_SHARE = 0.25


class Gaps(CriteriaMethod):
    tilt: Factors | None = None
    """What a rating gains because its user weighs the item's strong criteria more than others do."""

    def learn_gaps(self, target: Ratings, aggregator: Choice[Aggregator], context: Context) -> Ratings:
        """Returns the ratings without their tilt, and steadied by their own criteria."""
        self.learn_scales(target)
        columns = self.columns_of(target)
        self.aggregator = context.fit(aggregator, target.with_values(target.values), columns)
        self.weights, self.everyone = self.aggregator.weights, self.aggregator.population()
        self.gaps = [*map(fit_biases, _gap_ratings(target, columns))]
        shifts = np.nansum((columns - target.rated[:, None]) * self.weights[target.users], axis=1)
        return self._untilted(target, target.rated + _CRITERIA_SHARE * (shifts - shifts.mean()), context)

    def fold_in_gaps(self, history: Ratings, side: Side, context: Context) -> Ratings:
        """Changes this copy, and returns the history without its tilt."""
        columns = self.history_columns(history)
        self.gaps = [
            biases.fold_in(gap, side) for biases, gap in zip(self.gaps, _gap_ratings(history, columns), strict=True)
        ]
        if side == "users":
            self.weights = self.aggregator.fold_in(history, columns, context)
        return self._untilted(history, history.rated, context)

    def _untilted(self, ratings: Ratings, values: Floats, context: Context) -> Ratings:
        strengths = np.column_stack([gap.items + np.float32(gap.mean) for gap in self.gaps])
        self.tilt = Factors.of(self.weights - self.everyone[0], strengths)
        return ratings.with_values(values - self.tilt.predict(ratings.users, ratings.items, context))

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        gaps = np.column_stack([gap.predict(users, items) for gap in self.gaps])
        gaps -= (gaps * self.weights[users]).sum(axis=1, keepdims=True)
        return self.predict(users, items, context)[:, None] + gaps


def _gap_ratings(ratings: Ratings, columns: Floats) -> list[Ratings]:
    return [without_blanks(ratings, column - ratings.rated) for column in columns.T]
