"""What is kept of a trial: its measures, and what a report shows of its model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.catalog import builtin_catalog, installed_catalog
from tastebridge.core.base.component import Component
from tastebridge.core.base.packing import Packed, storable, unpack
from tastebridge.core.stages.evaluation.measures import Meaning, Measures
from tastebridge.core.stages.evaluation.metric_choice import MetricChoice
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.metric import MetricFormula, meaning_of
from tastebridge.core.store.stage_cache import components_in

WEIGHT_EDGES = np.linspace(0, 1, 21)


@storable
@dataclass(frozen=True, eq=False)
class TrialResult:
    stored_as: ClassVar[str] = "Findings"

    measures: Measures
    seconds: float
    test_ratio: float
    """Test rows per training row."""
    extras: list[str]
    """Which of `source` and `criteria` the model had the use of."""
    summary: str
    curves: dict[str, Floats]
    weights: dict[str, Rows]
    """By criterion, how many users have a weight between each two of WEIGHT_EDGES."""
    warnings: list[str]
    meanings: dict[str, Meaning] = field(default_factory=dict)
    curve_axes: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By component's name, what is along the two axes of its curve, if it says."""

    @classmethod
    def read(cls, packed: Packed) -> "TrialResult":
        result: TrialResult = unpack(packed, installed_catalog())
        return result if result.meanings else _upgraded(result)


def _upgraded(result: TrialResult) -> TrialResult:
    """Results of version 0.1.0 do not describe their metrics and curves, so the built-in components are asked."""
    catalog, meanings = builtin_catalog(), {}
    for label in result.measures.overall():
        name = label.partition("@")[0]
        is_built_in = name in catalog.named(MetricFormula.stage)
        meanings[label] = meaning_of(MetricChoice.built_in(name).build()) if is_built_in else Meaning()
    return replace(result, meanings=meanings, curve_axes=curve_axes_of(e.provided for e in catalog.entries.values()))


def curve_axes_of(components: Iterable[Component | type[Component]]) -> dict[str, tuple[str, str]]:
    return {each.name: axes for each in components if (axes := getattr(each, "curve_axes", None))}


def curves_of(method: Method) -> dict[str, Floats]:
    """The `curve` of each part that has one, named by where the part sits."""
    return {
        f"{part.name} ({'.'.join(path)})" if path else part.name: np.asarray(part.state()["curve"], np.float64)
        for path, part in components_in(method)
        if np.ndim(part.state().get("curve", 0)) == 1 and len(part.state()["curve"])
    }
