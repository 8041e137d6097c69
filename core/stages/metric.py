"""Predicted ratings or lists, and the truth, to a value per user."""

import inspect
from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from tastebridge.core.base.component import Component
from tastebridge.core.stages.evaluation.measures import Meaning, Metric
from tastebridge.core.stages.evaluation.predictions import Predictions


class MetricFormula(Component, ABC):
    """Define `judges`, `higher_is_better` and `measure`. Reports show the first line of the docstring."""

    stage = "metric"
    _hook = "tastebridge_metrics"
    takes_k: ClassVar[bool] = False
    """True to be measured at each list length, and named like `name@10`."""

    @property
    @abstractmethod
    def judges(self) -> Literal["ratings", "lists"]: ...

    @property
    @abstractmethod
    def higher_is_better(self) -> bool | None:
        """None for a figure that describes a model without making it better or worse."""

    @abstractmethod
    def measure(self, predictions: Predictions) -> Metric | float:
        """A value for each test user, or one figure that belongs to no user."""


def meaning_of(formula: MetricFormula) -> Meaning:
    description = inspect.cleandoc(type(formula).__doc__ or "").partition("\n")[0]
    return Meaning(formula.higher_is_better, formula.judges, description)
