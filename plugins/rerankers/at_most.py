"""The `at-most` re-ranker."""

from collections import Counter
from dataclasses import replace

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, Reranker, Rows
from tastebridge.core.kernels import SparseMatrix, spans
from tastebridge.core.scoring import Candidates
from tastebridge.plugins.rerankers.columns import remembered, table_with, values_of

_ITEMS_PER_BLOCK = 4096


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
        values, count = self._values(candidates.data), self.config.count
        starts, ends = values.starts[candidates.items].tolist(), values.starts[candidates.items + 1].tolist()
        used, full, chosen = Counter[int](), set[int](), list[int]()
        for item, start, end in zip(candidates.items.tolist(), starts, ends, strict=True):
            if full.isdisjoint(own := values.columns[start:end].tolist()):
                for value in own:
                    used[value] += 1
                    if used[value] == count:
                        full.add(value)
                chosen.append(item)
                if len(chosen) == candidates.n:
                    break
        return np.array(chosen, np.int32)

    def wants_more(self, candidates: Candidates, chosen: Rows) -> bool:
        """Whether any other allowed item would fit. One is usually found in the first block of the catalogue."""
        values, others = self._values(candidates.data), candidates.allowed.copy()
        others[chosen] = False
        full = values.take_rows(chosen).column_sums() >= self.config.count
        for block in spans(len(others), _ITEMS_PER_BLOCK):
            starts = values.starts[block.start : block.stop + 1]
            full_before = np.append(0, np.cumsum(full[values.columns[starts[0] : starts[-1]]]))[starts - starts[0]]
            if (others[block] & (np.diff(full_before) == 0)).any():
                return True
        return False

    def _values(self, data: Dataset) -> SparseMatrix:
        table, name = table_with(self.config.attribute, data), self.config.attribute

        def for_every_row() -> SparseMatrix:
            values = values_of(table.start, name)[1]
            return replace(values, starts=np.pad(values.starts, (0, len(table.listed) - values.height), "edge"))

        return remembered(table, (name, "every row"), for_every_row)
