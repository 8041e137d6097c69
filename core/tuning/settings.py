"""How a model's open settings are chosen."""

from typing import Literal

from pydantic import Field, field_validator

from tastebridge.core.config import Config, invalid

MAX_BUDGET = 1000
DEFAULT_BUDGET = 20


class Tuning(Config):
    budget: int | None = Field(
        None, ge=1, le=MAX_BUDGET, description="The most candidates to try; by default 20, or a whole grid if larger"
    )
    folds: int = Field(3, ge=2, le=20, description="Parts of the training data that take turns to score a candidate")
    metric: str | None = Field(None, description="By default rmse, or ndcg@10 for a model that only ranks")
    hide: Literal["shared", "rows"] | None = Field(
        None, description="What a fold hides: whole shared users or items, as for a cold start, or single rows"
    )
    liked: float | None = Field(None, description="As for an evaluator")
    candidates: Literal["all", "tested"] = Field("all", description="As for an evaluator")
    negatives: int | None = Field(None, ge=1, description="As for an evaluator")

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, given: str | None) -> str | None:
        name, at, length = (given or "rmse").lower().partition("@")
        if name in ("rmse", "mae", "auc") and not at:
            return given and name
        if name in ("precision", "recall", "f1", "ndcg", "hit") and length.isdecimal() and 1 <= int(length) <= 1000:
            return f"{name}@{int(length)}"
        raise invalid(f"expected rmse, mae, auc, or precision, recall, f1, ndcg or hit as in ndcg@10, not '{given}'")
