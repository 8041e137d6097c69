"""The `at-most` re-ranker."""

from collections import Counter
from dataclasses import replace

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

        def for_every_row() -> SparseMatrix:
            values = remembered(table.start, name, lambda: _values_of(table.start, name))
            return replace(values, starts=np.pad(values.starts, (0, len(table.listed) - values.height), "edge"))

        return remembered(table, (name, "every row"), for_every_row)


def _values_of(table: Attributes, name: str) -> SparseMatrix:
    """Items x the column's tags, or else its distinct values: a one where an item has it.

    As in a condition, Jazz is jazz and 7.0 is 7.
    """
    codes = table.codes[name]
    if table.kind(name) == "tags":
        terms, tagged = table.terms(name)
        items, values = tagged.rows, _in_any_case(terms)[tagged.columns]
    elif table.kind(name) == "number":
        items = np.flatnonzero(codes >= 0)
        values = np.unique(table.numbers(name)[items], return_inverse=True)[1]
    else:
        items = np.flatnonzero(codes >= 0)
        values = _in_any_case(table.levels[name])[codes[items]]
    width = int(values.max(initial=0)) + 1
    items, values = np.divmod(np.unique(items.astype(np.int64) * width + values), width)
    starts = starts_of(np.bincount(items, minlength=len(codes)))
    return SparseMatrix(starts, values.astype(np.int32), width, np.ones(len(values), np.float32))


def _in_any_case(texts: list[str]) -> Rows:
    """A number for each text, which is the same for those that differ only in case."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text.casefold(), len(numbers)) for text in texts], np.int32)
