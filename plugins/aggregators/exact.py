"""The weights that the genetic algorithm searches for, found by quadratic programming."""

import numpy as np

from tastebridge.core import Context, Floats
from tastebridge.plugins.aggregators.learnt import Learnt
from tastebridge.plugins.aggregators.objective import Objective
from tastebridge.plugins.aggregators.simplex import descend, minimise


class Exact(Learnt):
    """Blanks make the error non-convex; for a user who has some, this is the minimum nearest to everyone's weights."""

    name = "exact"

    def solve(self, objective: Objective, penalty: Floats, context: Context) -> Floats:
        start = np.tile(self.everyone[0], (objective.shape[0], 1))
        if not objective.has_blanks:
            return minimise(objective.quadratic(start) + penalty)
        return descend(
            start,
            lambda near: objective.quadratic(near) + penalty,
            lambda weights: objective.errors(weights) + ((weights @ penalty) * weights).sum(axis=1),
        )
