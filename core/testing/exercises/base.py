"""What an exercise is: sample inputs for a component, and what its answers must look like."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.scoring.biases import fit_biases
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import FactorMethod, Method
from tastebridge.core.stages.reranker import Reranker

Inputs = tuple[Any, ...]
NEWCOMERS = 4


@dataclass(frozen=True)
class Output:
    name: str
    value: Any
    shape: tuple[int, ...]
    kind: Any = np.floating
    blanks: bool = False
    """Whether some of it may be NaN."""


@dataclass(frozen=True)
class Rule:
    """Something else that the stage promises. Rules come after the answers that they are computed from."""

    holds: bool | np.bool_
    fault: str


Observations = Iterator[Output | Rule]


class Exercise(ABC):
    @abstractmethod
    def cases(self, component: Any) -> dict[str, Inputs]: ...

    def fit(self, component: Any, inputs: Inputs, context: Context) -> None:
        if hasattr(component, "fit"):
            component.fit(*inputs, context)

    @abstractmethod
    def findings(self, component: Any, inputs: Inputs, context: Context) -> Observations: ...


def is_close(one: Any, other: Any) -> bool:
    return np.allclose(one, other, rtol=1e-3, atol=1e-3, equal_nan=True)


def accepted(component: Method | Evaluator | Reranker, samples: dict[str, Dataset]) -> dict[str, Inputs]:
    cases: dict[str, Inputs] = {}
    refusal = None
    for label, data in samples.items():
        try:
            component.check(data)
            cases[label] = (data,)
        except TastebridgeError as error:
            refusal = refusal or error
    if not cases:
        raise TastebridgeError(f"it refuses every sample dataset: {refusal}")
    return cases


class Baseline(FactorMethod):
    name = "baseline"

    def fit(self, data: Dataset, context: Context) -> None:
        self.factors = fit_biases(data.target).as_factors()
