"""An aggregator's weights, for known users and for new ones."""

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.stages.aggregator import Aggregator
from tastebridge.core.testing.exercises.base import NEWCOMERS, Exercise, Inputs, Observations, Output, Rule, is_close
from tastebridge.core.testing.samples import COLD, first_rows, sample_datasets


class AggregatorExercise(Exercise):
    def cases(self, component: Aggregator) -> dict[str, Inputs]:
        target = sample_datasets()["shared users"].target
        criteria = np.column_stack(list(target.criteria.values()))
        return {"blanks and users without ratings": (target.with_values(target.values), criteria)}

    def findings(self, component: Aggregator, inputs: Inputs, context: Context) -> Observations:
        overall, criteria = inputs
        newcomers = first_rows(overall, NEWCOMERS, COLD - 1)  # The cold users before them have no rows.
        folded = component.fold_in(newcomers, criteria[: len(newcomers)], context)
        for name, weights, count in (
            ("weights", component.weights, overall.user_count),
            ("fold_in", folded, NEWCOMERS),
        ):
            yield Output(name, weights, (count, criteria.shape[1]))
            yield Rule((weights >= 0).all(), f"{name} has negative entries")
            yield Rule(is_close(weights.sum(axis=1), 1), f"some rows of {name} do not sum to one")
        yield Output("population", component.population(), (3, criteria.shape[1]))
        if (intervals := component.intervals(overall, criteria, component.weights, context)) is not None:
            yield Output("intervals", intervals, (overall.user_count, criteria.shape[1], 2))
