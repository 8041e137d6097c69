"""An evaluator's splits, and its measures of a baseline."""

from dataclasses import replace

import numpy as np

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config
from tastebridge.core.base.context import Context
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.testing.exercises.base import Baseline, Exercise, Inputs, Observations, Output, Rule, accepted
from tastebridge.core.testing.samples import sample_datasets


class EvaluatorExercise(Exercise):
    def cases(self, component: Evaluator) -> dict[str, Inputs]:
        samples = {label: data for label, data in sample_datasets().items() if data.target.values is not None}
        if files := len(component.held_out_files()):
            for label, data in samples.items():
                parts = np.maximum(np.arange(len(data.target)) % (files + 4) - 3, 0).astype(np.int8)
                samples[label] = data.with_target(replace(data.target, parts=parts))
        return accepted(component, samples)

    def findings(self, component: Evaluator, inputs: Inputs, context: Context) -> Observations:
        (data,) = inputs
        splits = list(component.splits(data, context))
        for number, split in enumerate(splits, start=1):
            yield Output(f"train of split {number}", split.train, (len(data.target),), np.bool_)
            yield Output(f"test of split {number}", split.test, (len(data.target),), np.bool_)
        yield Rule(bool(splits), "there are no splits")
        yield Rule(all(split.train.any() and split.test.any() for split in splits), "a split has an empty part")
        fold = Fold(data, splits[0])
        measures = component.measure(Predictor.fit(Choice(Baseline, Config()), fold.training, context), fold, context)
        for name, metric in measures.per_user.items():
            yield Output(f"the metric {name}", np.asarray(metric.values, float), measures.users.shape)
