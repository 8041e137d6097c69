"""The `at-most` re-ranker."""

from collections import Counter

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, Reranker, Rows
from tastebridge.core.kernels import SparseMatrix, starts_of
from tastebridge.core.scoring import Attributes, Candidates
from tastebridge.plugins.rerankers.columns import remembered, table_with


class AtMostConfig(Config):
    count: int = Field(ge=1, description="Items in a list that may share a value", examples=[2])
    attribute: str = Field(description="Of the items", examples=["category"])


class AtMost(Reranker):
    """Goes down the candidates, and passes over an item if the list has `count` with its value or one of its tags.

    Items whose cell is blank are not limited.
    """

    name = "at-most"
    config: AtMostConfig

    def check(self, data: Dataset) -> None:
        table_with(self.config.attribute, data)

    def rerank(self, candidates: Candidates, context: Context) -> Rows:
        values, used, chosen = self._values(candidates.data), Counter[int](), list[int]()
        for item in candidates.items.tolist():
            own = values.columns[values.starts[item] : values.starts[item + 1]].tolist()
            if all(used[value] < self.config.count for value in own):
                used.update(own)
                chosen.append(item)
                if len(chosen) == candidates.n:
                    break
        return np.array(chosen, np.int32)

    def wants_more(self, candidates: Candidates, chosen: Rows) -> bool:
        """Whether any other allowed item would fit."""
        values = self._values(candidates.data)
        full = values.take_rows(chosen).column_sums() >= self.config.count
        fits = candidates.allowed & (values.take(full[values.columns]).lengths == 0)
        fits[chosen] = False
        return bool(fits.any())

    def _values(self, data: Dataset) -> SparseMatrix:
        table, name = table_with(self.config.attribute, data), self.config.attribute
        return remembered(table, name, lambda: _values_of(table, name))


def _values_of(table: Attributes, name: str) -> SparseMatrix:
    """Items x the column's tags, or else its distinct cells: a one where an item has it."""
    if table.kind(name) == "tags":
        return table.terms(name)[1]
    codes = table.codes[name]
    filled = codes >= 0
    return SparseMatrix(starts_of(filled), codes[filled], len(table.levels[name]), np.ones(filled.sum(), np.float32))
