"""A selection's mask."""

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.stages.selection import Selection
from tastebridge.core.testing.exercises.base import Exercise, Inputs, Observations, Output


class SelectionExercise(Exercise):
    def cases(self, component: Selection) -> dict[str, Inputs]:
        counts = np.random.default_rng(0).integers(1, 60, (2, 50))
        return {"varied counts": tuple(counts), "equal counts": tuple(np.full((2, 20), 30))}

    def findings(self, component: Selection, inputs: Inputs, context: Context) -> Observations:
        yield Output("select", component.select(inputs[0], inputs[1], context), inputs[0].shape, np.bool_)
