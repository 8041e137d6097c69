"""Gives the tuned models of an experiment one budget, and the experiment's own task to be tuned for."""

from collections.abc import Mapping
from typing import Any

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.project.tuning_spec import Hidden, Tuning
from tastebridge.core.stages.evaluator import EvaluatorConfig, main_metric
from tastebridge.core.stages.method import Method


def on_equal_terms(
    models: Mapping[str, Choice[Method]], shared: Tuning, evaluator: EvaluatorConfig, hide: Hidden, has_ratings: bool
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
    task = Tuning.list_settings(evaluator) | {"hide": hide}
    for label, choice in tuned.items():
        settings = task | {"metric": main_metric(evaluator, has_ratings and choice.build().predicts_ratings)}
        for tuning in (choice.config.tuning, shared):
            settings |= {key: value for key, value in tuning if key in tuning.model_fields_set and value is not None}
        if settings["hide"] == "validation" != hide:
            raise TastebridgeError(
                f"model '{label}': tuning with `hide: validation` needs the evaluator's `validation`"
            )
        tuning = Tuning.model_validate(settings | {"budget": budget})
        tuned[label] = Choice(choice.component, choice.config.model_copy(update={"tuning": tuning}))
    return tuned
