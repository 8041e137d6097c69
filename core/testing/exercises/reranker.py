"""A re-ranker's choice among candidates."""

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.context import Context
from tastebridge.core.scoring.candidates import Candidates
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.testing.exercises.base import Exercise, Inputs, Observations, Output, Rule, accepted
from tastebridge.core.testing.samples import COLD, sample_datasets, with_item_attributes


class RerankerExercise(Exercise):
    def cases(self, component: Reranker) -> dict[str, Inputs]:
        return accepted(component, {label: with_item_attributes(data) for label, data in sample_datasets().items()})

    def findings(self, component: Reranker, inputs: Inputs, context: Context) -> Observations:
        (data,) = inputs
        everything = np.arange(data.target.item_count, dtype=np.int32)[::-1]
        for user, n, most in ((COLD + 1, 5, None), (0, 5, None), (-1, 1, None), (COLD, 10, 3), (COLD, 10, 1)):
            wanted = component.candidate_count(n)
            yield Rule(
                isinstance(wanted, int | np.integer) and wanted >= n, "candidate_count is no whole number from n"
            )
            items = everything[:wanted][:most]
            scores = np.linspace(1, -1, len(items), dtype=np.float32).round(1)
            given = Candidates(n, items.copy(), scores, data, user, data, _cosines, everything >= 0)
            chosen = component.rerank(given, context)
            yield Output("rerank", chosen, (np.size(chosen),), np.integer)
            yield Rule(np.isin(chosen, items).all(), "rerank gave an item that was no candidate")
            yield Rule(len(set(chosen.tolist())) == len(chosen), "rerank gave an item twice")
            yield Rule(component.wants_more(given, chosen) in (True, False), "wants_more is neither True nor False")
        if (allowed := component.allowed(data)) is not None:
            yield Output("allowed", allowed, everything.shape, np.bool_)


def _cosines(items: Rows) -> Floats:
    """Of items on a circle."""
    return np.asarray(np.cos(items[:, None] - items), np.float32)
