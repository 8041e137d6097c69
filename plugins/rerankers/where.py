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
        self._masks(data)

    def allowed(self, data: Dataset) -> Mask:
        allowed = np.ones(data.target.item_count, bool)
        for holds in self._masks(data):
            allowed[: len(holds)] &= holds
            if not holds[-1]:
                allowed[len(holds) :] = False
        return allowed

    def _masks(self, data: Dataset) -> list[Mask]:
        """For each condition, where it holds. The last entry stands for any further items too, which are blank."""
        tables = ((condition, table_with(condition.attribute, data).start) for condition in self._conditions)
        return [remembered(table, condition, partial(condition.holds, table)) for condition, table in tables]

    def candidate_count(self, n: int) -> int:
        return n

    def rerank(self, candidates: Candidates, context: Context) -> Rows:
        return candidates.items
