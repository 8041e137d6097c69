"""The `where` re-ranker."""

from functools import cached_property, partial

import numpy as np
from pydantic import Field, field_validator

from tastebridge.core import Config, Context, Dataset, Mask, OneOrMore, Reranker, Rows
from tastebridge.core.scoring import Candidates
from tastebridge.plugins.rerankers.columns import remembered, table_with
from tastebridge.plugins.rerankers.conditions import Condition


class WhereConfig(Config):
    conditions: OneOrMore[str] = Field(description="Such as `price<20`; all must hold", examples=["category=a,b"])

    @field_validator("conditions")
    @classmethod
    def _parse(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        for text in conditions:
            Condition.parse(text)
        return conditions


class Where(Reranker):
    """Keeps lists to the items whose attributes meet some conditions. It acts before candidates are found."""

    name = "where"
    config: WhereConfig

    @cached_property
    def _conditions(self) -> list[Condition]:
        return [*map(Condition.parse, self.config.conditions)]

    def check(self, data: Dataset) -> None:
        self.allowed(data)

    def allowed(self, data: Dataset) -> Mask:
        allowed = np.ones(data.target.item_count, bool)
        for condition in self._conditions:
            table = table_with(condition.attribute, data)
            holds = remembered(table.start, condition, partial(condition.holds, table.start))
            allowed[: len(holds)] &= holds
            allowed[len(holds) :] &= holds[-1]
        return allowed

    def candidate_count(self, n: int) -> int:
        return n

    def rerank(self, candidates: Candidates, context: Context) -> Rows:
        return candidates.items
