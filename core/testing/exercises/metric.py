"""A metric's values for a baseline's predictions."""

import numpy as np

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config
from tastebridge.core.base.context import Context
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Metric
from tastebridge.core.stages.evaluation.predictions import Predictions
from tastebridge.core.stages.evaluation.ranks import rank_relevant
from tastebridge.core.stages.evaluation.split import Split
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.testing.exercises.base import Baseline, Exercise, Inputs, Observations, Output, Rule
from tastebridge.core.testing.samples import sample_datasets


class MetricExercise(Exercise):
    def cases(self, component: MetricFormula) -> dict[str, Inputs]:
        """Each is a dataset, a list length and a number of sampled negatives."""
        rated = sample_datasets()["shared users"]
        if component.judges == "ratings":
            return {"ratings": (rated, 5, None)}
        return {"full lists": (rated, 5, None), "lists that run out": (rated, 100, None), "sampled": (rated, 5, 9)}

    def findings(self, component: MetricFormula, inputs: Inputs, context: Context) -> Observations:
        yield Rule(component.judges in ("ratings", "lists"), "`judges` is neither 'ratings' nor 'lists'")
        yield Rule(component.higher_is_better in (True, False, None), "`higher_is_better` is not True, False or None")
        yield Rule(component.name == component.name.lower() and "@" not in component.name, "its name has capitals or @")
        predictions = self._predictions(component, inputs, context)
        shown = (predictions.lists,) if component.judges == "lists" else (predictions.predicted, predictions.actual)
        before = fingerprint(shown)
        found = component.measure(predictions)
        yield Rule(fingerprint(shown) == before, "it wrote to the predictions, which other metrics share")
        if not isinstance(found, Metric):
            yield Output("measure's figure", np.asarray(found, float), ())
            return
        yield Output("measure's values", np.asarray(found.values, float), predictions.users.shape)
        yield Output("measure's weights", np.asarray(found.weights, float), predictions.users.shape)
        yield Rule((found.weights >= 0).all() and found.weights.any(), "its weights are negative, or all zero")

    def _predictions(self, component: MetricFormula, inputs: Inputs, context: Context) -> Predictions:
        """Of the biases, on every fourth row. Some of those users have no relevant item."""
        data, k, negatives = inputs
        test = np.arange(len(data.target)) % 4 == 0
        fold = Fold(data, Split(~test, test))
        predictor = Predictor.fit(Choice(Baseline, Config()), fold.training, context)
        users, ranks = np.flatnonzero(fold.test.counts("users")), None
        if component.judges == "lists":
            ranks = rank_relevant(predictor, fold, users, fold.test.rated >= 4, False, k, context)
        return Predictions(predictor, fold, context, users, k, negatives, ranks)
