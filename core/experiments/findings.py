"""What is kept of a trial: its measures, and what a report shows of its model."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core.arrays import Floats, Rows
from tastebridge.core.cache.stages import components_in
from tastebridge.core.catalog import installed_catalog
from tastebridge.core.experiments.measures import Measures
from tastebridge.core.packing import Packed, storable, unpack
from tastebridge.core.stages.method import Method

WEIGHT_EDGES = np.linspace(0, 1, 21)


@storable
@dataclass(frozen=True, eq=False)
class Findings:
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

    @classmethod
    def read(cls, packed: Packed) -> "Findings":
        findings: Findings = unpack(packed, installed_catalog())
        return findings


def curves_of(method: Method) -> dict[str, Floats]:
    """The `curve` of each part that has one, named by where the part sits."""
    return {
        f"{part.name} ({'.'.join(path)})" if path else part.name: np.asarray(part.state()["curve"], np.float64)
        for path, part in components_in(method)
        if np.ndim(part.state().get("curve", 0)) == 1 and len(part.state()["curve"])
    }
