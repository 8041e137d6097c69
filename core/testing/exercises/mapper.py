"""A mapper's vectors, for rows together and alone."""

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.testing.exercises.base import Exercise, Inputs, Observations, Output, Rule, is_close


class MapperExercise(Exercise):
    def cases(self, component: Mapper) -> dict[str, Inputs]:
        def vectors(rows: int, source_width: int, target_width: int) -> Inputs:
            generator = np.random.default_rng(0)
            source = generator.normal(size=(rows, source_width))
            target = source @ generator.normal(size=(source_width, target_width))
            return source.astype(np.float32), target.astype(np.float32)

        source, target = vectors(40, 5, 5)
        source[:, -1] = target[:, -1] = 0
        return {"a wider target": vectors(40, 5, 7), "few rows": vectors(3, 7, 5), "no biases": (source, target)}

    def findings(self, component: Mapper, inputs: Inputs, context: Context) -> Observations:
        source, target = inputs
        mapped, alone = component.map(source), component.map(source[:1])
        yield Output("map", mapped, target.shape)
        yield Output("map of one row", alone, target[:1].shape)
        yield Rule(is_close(alone, mapped[:1]), "a row maps differently alone and among others")
