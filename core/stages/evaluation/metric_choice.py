"""A setting that names a metric: `NAME`, `NAME@10`, or `{name: NAME@10, setting: 2}`."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import core_schema

from tastebridge.core.base import defaults
from tastebridge.core.base.catalog import builtin_catalog
from tastebridge.core.base.choice import Choice, resolve
from tastebridge.core.base.config import Config, invalid
from tastebridge.core.stages.metric import MetricFormula

MAX_LIST_LENGTH = 1000


class MetricChoice(Choice[MetricFormula]):
    """As a `Choice`, it puts the metric's code into cache keys and into what workers must have."""

    def __init__(self, component: type[MetricFormula], config: Config, k: int | None = None) -> None:
        super().__init__(component, config)
        self.k = k

    @classmethod
    def built_in(cls, name: str) -> "MetricChoice":
        chosen = resolve(MetricFormula.stage, name, {"catalog": builtin_catalog()})
        return cls(chosen.component, chosen.config)

    def at(self, k: int | None) -> "MetricChoice":
        """With this list length, if the metric takes one."""
        return MetricChoice(self.component, self.config, k if self.component.takes_k else None)

    @property
    def label(self) -> str:
        """Its name among the results."""
        return self.component.name if self.k is None else f"{self.component.name}@{self.k}"

    @property
    def judges_ratings(self) -> bool:
        return self.build().judges == "ratings"

    def written(self) -> str | dict[str, Any]:
        """As a registry would spell it."""
        settings = self.config.model_dump(mode="json")
        return {"name": self.label, **settings} if settings else self.label

    @classmethod
    def __get_pydantic_core_schema__(cls, annotation: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            lambda given, info: _read(given, info.context or {}),
            serialization=core_schema.plain_serializer_function_ser_schema(MetricChoice.written),
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": ["string", "object"]}


def usual_metric(of_ratings: bool) -> MetricChoice:
    name = defaults.RATING_METRIC if of_ratings else defaults.LIST_METRIC
    return MetricChoice.built_in(name).at(defaults.LIST_LENGTH)


def require_length(metric: MetricChoice) -> MetricChoice:
    """A validator for a setting that has no `k` beside it."""
    if metric.component.takes_k and metric.k is None:
        raise invalid(f"give the length of the list, as in {metric.at(defaults.LIST_LENGTH).label}")
    return metric


def _read(given: object, context: Mapping[str, Any]) -> MetricChoice:
    if isinstance(given, MetricChoice):
        return given
    settings = dict(given) if isinstance(given, Mapping) else {"name": given}
    at, length = "", ""
    if isinstance(name := settings.get("name"), str):
        name, at, length = name.partition("@")
        name = name.lower()
        given = settings | {"name": name} if isinstance(given, Mapping) else name
    chosen = resolve(MetricFormula.stage, given, context)
    if at and not chosen.component.takes_k:
        raise invalid(f"'{name}' takes no list length")
    if at and not (length.isdecimal() and 1 <= int(length) <= MAX_LIST_LENGTH):
        raise invalid(f"a list length is from 1 to {MAX_LIST_LENGTH:,}, not '{length}'")
    return MetricChoice(chosen.component, chosen.config, int(length) if at else None)
