"""Gives the tuned models of an experiment one budget, and the experiment's own task to be tuned for."""

from collections.abc import Mapping
from typing import Any

from tastebridge.core import defaults
from tastebridge.core.choice import Choice
from tastebridge.core.experiments.measures import ERRORS
from tastebridge.core.stages.evaluator import EvaluatorConfig
from tastebridge.core.stages.method import Method
from tastebridge.core.tuning.settings import Tuning


def on_equal_terms(
    models: Mapping[str, Choice[Method]], shared: Tuning, evaluator: EvaluatorConfig, is_cold: bool, has_ratings: bool
) -> dict[str, Choice[Method]]:
    """Those of the models that are tuned. The experiment's `tuning` wins over a model's, and that over the task's."""
    tuned: dict[str, Any] = {
        label: choice for label, choice in models.items() if choice.component.name == defaults.TUNING_METHOD
    }
    if not tuned:
        return {}
    budget = shared.budget or max(
        choice.config.tuning.budget or choice.config.model.default_budget() for choice in tuned.values()
    )
    task = evaluator.model_dump(include={"liked", "candidates", "negatives"}) | {
        "hide": "shared" if is_cold else "rows"
    }
    for label, choice in tuned.items():
        settings = task | {"metric": usual_metric(evaluator, has_ratings and choice.build().predicts_ratings)}
        for tuning in (choice.config.tuning, shared):
            settings |= tuning.model_dump(exclude_unset=True, exclude_none=True)
        tuning = Tuning.model_validate(settings | {"budget": budget})
        tuned[label] = Choice(choice.component, choice.config.model_copy(update={"tuning": tuning}))
    return tuned


def usual_metric(evaluator: EvaluatorConfig, predicts_ratings: bool) -> str:
    """The first of the evaluator's that the model has, if it has any."""
    names = evaluator.metrics or ("rmse", "ndcg")
    name = next((name for name in names if predicts_ratings or name not in ERRORS), names[0])
    return name if name in (*ERRORS, "auc") else f"{name}@{evaluator.k[0]}"
