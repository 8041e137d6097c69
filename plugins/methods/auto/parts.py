"""Fits the costly parts of `auto`: for one target, or for several that share what does not depend on the target."""

from collections.abc import Sequence as Several
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tastebridge.core import Choice, Context, Dataset
from tastebridge.core.kernels import Array, SparseMatrix
from tastebridge.plugins.methods.graph.method import Graph, GraphConfig
from tastebridge.plugins.methods.joint.method import Joint, JointConfig
from tastebridge.plugins.methods.joint.retargeting import retargeted
from tastebridge.plugins.methods.sequence.method import Sequence
from tastebridge.plugins.methods.sequence.training import Parameters
from tastebridge.plugins.methods.shared.compact import Vectors


class Parts:
    """For one target by itself."""

    def graph(self, data: Dataset, config: GraphConfig, context: Context) -> Graph:
        return context.fit(Choice(Graph, config), data)

    def joint(self, data: Dataset, config: JointConfig, context: Context) -> Joint:
        return context.fit(Choice(Joint, config), data)

    def sequence(
        self, model: Sequence, sequences: SparseMatrix, data: Dataset, start: Parameters | None, context: Context
    ) -> Parameters:
        return model.train(sequences, data.target.item_count, start, context)


@dataclass(frozen=True)
class SharedParts(Parts):
    """For one of several targets. The first to ask for a part fits it, and the others take it over."""

    datasets: Several[Dataset]
    """As `fit_targets` gets them."""
    target: int
    fitted: dict[object, tuple[int, Any]] = field(repr=False)
    """What the targets have in common, with the one that fitted it."""

    @classmethod
    def for_each(cls, datasets: Several[Dataset]) -> list["SharedParts"]:
        fitted: dict[object, tuple[int, Any]] = {}
        return [cls(datasets, target, fitted) for target in range(len(datasets))]

    def graph(self, data: Dataset, config: GraphConfig, context: Context) -> Graph:
        graph, found = Graph(config), self.fitted.get("walk")
        graph.train(data, found and self._walk_in_own_order(*found), context)
        self.fitted.setdefault("walk", (self.target, graph.spaces.walk))
        return graph

    def joint(self, data: Dataset, config: JointConfig, context: Context) -> Joint:
        # Criteria or a goal give a target other ratings than it has as a source.
        as_source = self.datasets[self.target - 1].domains[self._places(self.target - 1)[0]]
        if data.target is not self.datasets[self.target].target or len(data.target) != len(as_source):
            return super().joint(data, config, context)
        if "joint" in self.fitted:
            fitter, joint = self.fitted["joint"]
            if not _have_one_table(data, self.datasets[fitter]):
                return super().joint(data, config, context)
            return retargeted(joint, data, self._places(fitter), context)
        joint = Joint(config)
        joint.fit(data, context)
        self.fitted["joint"] = self.target, joint
        return joint

    def sequence(
        self, model: Sequence, sequences: SparseMatrix, data: Dataset, start: Parameters | None, context: Context
    ) -> Parameters:
        """Those targets share one whose events lie on the same timeline."""
        key = frozenset(self._order(self.target)[place] for place in model.domains)
        if key not in self.fitted:
            learnt = super().sequence(model, sequences, data, start, context)
            # A copy, since training on from `learnt` changes it.
            self.fitted[key] = self.target, Parameters(learnt.vectors.copy(), learnt.positions.copy())
            return learnt
        fitter, theirs = self.fitted[key]
        halves = [self._in_own_order(fitter, half) for half in np.split(theirs.vectors, 2)]
        learnt = Parameters(np.concatenate(halves), theirs.positions.copy())
        model.take_over(learnt, sequences, data.target.item_count)
        return learnt

    def _order(self, target: int) -> list[int]:
        """The domains of a target's dataset, by their places in the first."""
        count, target = len(self.datasets[0].domains), target % len(self.datasets)
        return [target, *range(target), *range(target + 1, count)]

    def _places(self, other: int) -> list[int]:
        """Where each domain of this target's dataset is in another's."""
        return [*map(self._order(other).index, self._order(self.target))]

    def _walk_in_own_order(self, other: int, walk: Vectors) -> Vectors:
        return Vectors(self._in_own_order(other, walk.codes), self._in_own_order(other, walk.scales))

    def _in_own_order(self, other: int, vectors: Array) -> Array:
        """From a row for each item of every domain, in another target's order."""
        theirs = self.datasets[other]
        if theirs.shared == "items":
            return vectors
        by_domain = np.split(vectors, np.cumsum([domain.item_count for domain in theirs.domains])[:-1])
        return np.concatenate([by_domain[place] for place in self._places(other)])


def _have_one_table(first: Dataset, second: Dataset) -> bool:
    """Whether two targets have the same attributes of the side that they share, or both none."""
    ours, theirs = first.attributes(first.shared), second.attributes(first.shared)
    if ours is None or theirs is None:
        return ours is theirs
    return ours.levels == theirs.levels and all(
        np.array_equal(ours.codes[key], theirs.codes[key]) for key in ours.codes
    )
