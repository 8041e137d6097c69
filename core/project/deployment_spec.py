"""A deployment's entry in the registry."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, field_validator

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config, OneOrMore
from tastebridge.core.data.reading import TableFile
from tastebridge.core.project.references import DatasetName, ModelName, Seed
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.reranker import Reranker

ItemList = Annotated[
    Annotated[tuple[str, ...], Tag("ids")] | Annotated[TableFile, Tag("file")],
    Discriminator(lambda given: "ids" if isinstance(given, list | tuple) else "file"),
]


class GateSpec(Config):
    """What a new version must beat. Whatever is left unset follows from the model and the data."""

    baseline: ModelName | None = Field(
        None,
        description=f"By default `{defaults.RATING_BASELINE}` for an error, `{defaults.LIST_BASELINE}` for a ranking",
    )
    metric: str | None = Field(
        None,
        description=f"By default `{defaults.RATING_METRIC}`, or `{defaults.LIST_METRIC}@{defaults.LIST_LENGTH}` "
        "if the model or baseline only ranks",
    )
    evaluator: Choice[Evaluator] | None = Field(
        None,
        description="By default a split by time, or without times "
        f"`{defaults.COLD_EVALUATOR}` or `{defaults.WARM_EVALUATOR}`",
    )
    margin: float = Field(0, ge=0, description="How much better, in the metric's units")
    tolerance: float | None = Field(
        0.02, ge=0, description="The share by which it may be worse than the live version; null compares nothing"
    )


class DomainFilters(Config):
    allow: ItemList | None = Field(None, description="The only items to recommend in this domain")
    deny: ItemList | None = Field(None, description="Items never to recommend in this domain")


class DeploymentSpec(Config):
    dataset: DatasetName
    model: ModelName = defaults.METHOD
    seed: Seed = 0
    allow: ItemList | None = Field(None, description="The only items to recommend: a list of ids, or a file")
    deny: ItemList | None = Field(None, description="Items never to recommend: a list of ids, or a file")
    domains: dict[str, DomainFilters] = Field(default_factory=dict, description="By name, the filters of one target")
    rerank: OneOrMore[Choice[Reranker]] = Field((), description="Re-rankers that make every list, in order")
    gate: GateSpec | None = Field(None, description="`true`, a baseline's name, or settings")
    max_fall: float = Field(0.25, ge=0, le=1, description="The share of its users, items or rows that it may lose")

    @field_validator("gate", mode="before", json_schema_input_type=GateSpec | bool | str | None)
    @classmethod
    def _accept_short_gate(cls, given: Any) -> Any:
        if isinstance(given, bool):
            return {} if given else None
        return {"baseline": given} if isinstance(given, str) else given
