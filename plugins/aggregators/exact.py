"""The weights that the genetic algorithm searches for, found by quadratic programming."""

import numpy as np

from tastebridge.core import Context, Floats
from tastebridge.plugins.aggregators.least_squares import LeastSquares
from tastebridge.plugins.aggregators.objective import Objective
from tastebridge.plugins.aggregators.simplex import descend, minimise


class Exact(LeastSquares):
    """The minimum of `LeastSquares`' objective, by pivoting on each user's criteria x criteria quadratic form.

    Blanks make the error non-convex. For a user who has some, Gauss-Newton steps start from the population weights.
    """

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
