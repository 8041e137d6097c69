"""The base of every settings class, and validation errors that name their place."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from tastebridge.core.base.errors import TastebridgeError, unknown

Place = tuple[str | int, ...]
T = TypeVar("T")
MAX_FAULTS_SHOWN = 20


class Config(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_default=True,
        defer_build=True,
    )

    fixed_by: ClassVar[dict[str, dict[str, Any]]] = {}
    """For a boolean setting, the values that it gives to other settings when it is on. Any other value is refused."""
    defaults_by: ClassVar[dict[str, dict[str, Any]]] = {}
    """For a boolean setting, the defaults that other settings have when it is on."""

    @model_validator(mode="before")
    @classmethod
    def _follow_switches(cls, given: Any) -> Any:
        for switch, values in (*cls.fixed_by.items(), *cls.defaults_by.items()):
            if isinstance(given, Mapping) and switch in given:
                with suppress(ValidationError):  # The field's own check then names it.
                    given = {**values, **given} if TypeAdapter(bool).validate_python(given[switch]) else given
        return given

    @model_validator(mode="after")
    def _refuse_what_a_switch_fixes(self) -> Self:
        for switch, values in self.fixed_by.items():
            for name, value in values.items():
                if getattr(self, switch) and getattr(self, name) != value:
                    raise invalid(f"`{switch}` fixes {name}: leave out one of the two")
        return self

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    raise invalid(unknown("key", key, cls.model_fields), key=str(key))
        return given


def invalid(message: str, key: str | None = None) -> PydanticCustomError:
    """An error for validators to raise; `key` is the entry at fault inside the value being validated."""
    return PydanticCustomError("invalid", "{message}", {"message": message, "key": key})


def _beside_registry(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if "\0" in str(path):
        raise invalid("a path cannot hold a null character; in double quotes, YAML needs each backslash doubled")
    # Unlike Path.expanduser, this leaves a name such as ~$ratings.xlsx alone.
    return folder / os.path.expanduser(path)  # noqa: PTH111


FilePath = Annotated[Path, AfterValidator(_beside_registry)]
"""A path; in a registry, relative to the registry's folder."""

OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
]
"""A list that may be written as its only entry."""

ConfigT = TypeVar("ConfigT", bound=BaseModel)


def validate(
    kind: type[ConfigT], given: object, locate: Callable[[Place], str] = lambda place: "", **context: object
) -> ConfigT:
    """Validate settings, turning each fault into one line. `locate` may prefix it with a file and line."""
    try:
        return kind.model_validate(given, context=context)
    except ValidationError as error:
        raise TastebridgeError(describe_faults(error.errors(), locate)) from None


def describe_faults(faults: Sequence[Mapping[str, Any]], locate: Callable[[Place], str] = lambda place: "") -> str:
    """A line for each of pydantic's errors."""
    lines = []
    for fault in faults[:MAX_FAULTS_SHOWN]:
        key = fault.get("ctx", {}).get("key")
        place = fault["loc"] if key is None else (*fault["loc"], key)
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] not in ("invalid", "value_error", "missing"):
            message += f", not {fault['input']!r:.60}"
        path = ".".join(map(str, place))
        lines.append(locate(place) + (f"{path}: {message}" if path else message))
    if len(faults) > len(lines):
        lines.append(f"and {len(faults) - len(lines):,} more")
    return "\n".join(lines)
