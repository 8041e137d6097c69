"""A setting that names a component, such as `mapper: mlp` or `mapper: {name: mlp, epochs: 50}`."""

import typing
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from pydantic import BeforeValidator, Field
from pydantic_core import core_schema

from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import Config, invalid
from tastebridge.core.base.errors import TastebridgeError

C = TypeVar("C", bound=Component, covariant=True)


def name_key(stage: str) -> str:
    """The key that holds a component's name among its settings."""
    return "method" if stage == "method" else "name"


class Choice(Generic[C]):
    """A component's class with validated settings. Declare one as `mapper: Choice[Mapper] = choose("linear")`."""

    # Not a dataclass: pydantic would then validate its fields and never ask for the schema below.
    def __init__(self, component: type[C], config: Config) -> None:
        self.component = component
        self.config = config

    def __repr__(self) -> str:
        return f"Choice({self.settings()})"

    def build(self) -> C:
        return self.component(self.config)

    def settings(self) -> dict[str, Any]:
        """The name and every setting, defaults included, as a registry would spell them."""
        return {name_key(self.component.stage): self.component.name, **self.config.model_dump(mode="json")}

    @classmethod
    def __get_pydantic_core_schema__(cls, annotation: Any, handler: Any) -> core_schema.CoreSchema:
        base = typing.get_args(annotation)[0]
        return core_schema.with_info_plain_validator_function(
            lambda given, info: resolve(base.stage, base._expanded(given, info.context or {}), info.context or {}),
            serialization=core_schema.plain_serializer_function_ser_schema(Choice.settings),
            metadata={"stage": base.stage},
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": ["string", "object"], "x-stage": schema["metadata"]["stage"]}


def resolve(stage: str, given: object, context: Mapping[str, Any]) -> Choice[Any]:
    """Validate a name, or a name with settings, against the catalog in the validation context."""
    if isinstance(given, Component):
        given = Choice(type(given), given.config)
    if isinstance(given, Choice):
        if given.component.stage != stage:
            raise invalid(f"'{given.component.name}' is a {given.component.stage}, not a {stage}")
        return given
    key = name_key(stage)
    settings = dict(given) if isinstance(given, Mapping) else {key: given}
    # `name` works for methods too, as it does for every other stage.
    name = settings.pop(key if key in settings else "name", None)
    if not isinstance(name, str):
        raise invalid(f"expected the name of a {stage}, or settings with a '{key}'")
    try:
        component = (context.get("catalog") or installed_catalog()).find(stage, name)
    except TastebridgeError as error:
        raise invalid(str(error), key=key if isinstance(given, Mapping) else None) from None
    if stage == "method" and "tuning" in settings and "tuning" not in component.config_class().model_fields:
        raise invalid("there is nothing to tune: give a setting a `grid` or a `search`", key="tuning")
    return Choice(component, component.config_class().model_validate(settings, context=context))


def choose(default: str) -> Any:
    """The default of a `Choice` field. Settings given without a name apply to this component."""

    def named(given: object) -> object:
        if isinstance(given, Mapping) and not {"name", "method"} & given.keys():
            return {"name": default, **given}
        return given

    field: Any = Field(default=default)
    field.metadata.append(BeforeValidator(named))
    return field
