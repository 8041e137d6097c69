"""How a model's open settings are chosen."""

from typing import Any, Literal

from pydantic import Field, field_validator

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config, OneOrMore, invalid
from tastebridge.core.stages.evaluation.metric_choice import MetricChoice, require_length, usual_metric
from tastebridge.core.stages.evaluation.timing import Timing
from tastebridge.core.stages.evaluator import EvaluatorConfig
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.stages.search_space import MAX_BUDGET

Hidden = Literal["shared", "rows", "future", "last", "validation"]
HIDDEN_BY_TIMING: dict[Timing, Hidden] = {"clock": "future", "order": "last"}


class Tuning(Config):
    budget: int | None = Field(
        None, ge=1, le=MAX_BUDGET, description="The most candidates to try; by default 20, or a whole grid if larger"
    )
    folds: int = Field(3, ge=2, le=20, description="Parts of the training data that take turns to score a candidate")
    metric: MetricChoice | None = Field(None, description="By default the rating error, if the model has one")
    hide: Hidden | None = Field(
        None,
        description="What a fold hides: whole shared users or items, as for a cold start; single rows; "
        "everything later than a moment; each user's last event; or a published validation file",
    )
    liked: float | None = Field(None, description="As for an evaluator")
    candidates: Literal["all", "tested"] = Field("all", description="As for an evaluator")
    negatives: int | None = Field(None, ge=1, description="As for an evaluator")
    repeat_items: bool = Field(False, description="As for an evaluator")
    rerank: OneOrMore[Choice[Reranker]] = Field((), description="As for an evaluator")

    @classmethod
    def list_settings(cls, config: "Tuning | EvaluatorConfig") -> dict[str, Any]:
        """The settings that tuning shares with evaluators, which say how lists are made and judged."""
        return {key: value for key, value in config if key in cls.model_fields and key in EvaluatorConfig.model_fields}

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, given: MetricChoice | None) -> MetricChoice | None:
        if given and given.build().higher_is_better is None:
            raise invalid(f"'{given.label}' is neither better nor worse when it rises, so nothing can be tuned for it")
        return given and require_length(given)

    def metric_for(self, predicts_ratings: bool) -> MetricChoice:
        return self.metric or usual_metric(predicts_ratings)
