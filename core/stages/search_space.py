"""A model with some settings left open, as `{grid: [10, 20]}` or `{search: [0.001, 1], log: true}`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import core_schema

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice, resolve
from tastebridge.core.base.config import Config, Place, invalid
from tastebridge.core.base.errors import TastebridgeError

MAX_BUDGET = 1000
DEFAULT_BUDGET = 20
AXIS_KEYS = ("grid", "search")


class Axis(Config):
    grid: tuple[Any, ...] | None = Field(None, min_length=1, max_length=MAX_BUDGET)
    search: tuple[float, float] | None = None
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.grid is None) == (self.search is None) or (self.grid and self.log):
            raise invalid("give either `grid: [values]`, or `search: [lowest, highest]` with or without `log`")
        if self.search and not (0 if self.log else -math.inf) < self.search[0] < self.search[1]:
            raise invalid("a search is [lowest, highest], and above 0 with `log`")
        if any(_open_places(self.grid)):
            raise invalid("a grid's values cannot hold further grids or searches")
        return self

    @property
    def values(self) -> Sequence[Any]:
        """A grid's values, or a search's two ends."""
        return self.grid or [int(end) if end.is_integer() else end for end in self.search or ()]


class Space:
    """The type of a setting that holds such a model. Each value of each axis is validated when it is read."""

    def __init__(self, template: Mapping[str, Any], context: Mapping[str, Any]) -> None:
        self.template, self._context = template, context
        self._places: dict[str, Place] = {}
        self.axes: dict[str, Axis] = {}
        for place, written in _open_places(template):
            name = ".".join(map(str, place))
            try:
                self._places[name], self.axes[name] = place, Axis.model_validate(written)
            except ValidationError as error:
                raise invalid(f"{name}: {error.errors()[0]['msg']}") from None
        self.samples = [self._resolved({name: value}) for name, axis in self.axes.items() for value in axis.values]
        self.samples = self.samples or [self._resolved({})]

    @property
    def grid_size(self) -> int | None:
        """How many candidates there are, or None if a setting is searched."""
        axes = self.axes.values()
        return None if any(axis.search for axis in axes) else math.prod(len(axis.values) for axis in axes)

    def default_budget(self) -> int:
        if (size := self.grid_size or 0) > MAX_BUDGET:
            raise TastebridgeError(f"a grid of {size:,} is past the limit of {MAX_BUDGET:,}: set tuning.budget")
        return max(size, DEFAULT_BUDGET)

    def takes_fractions(self, name: str) -> bool:
        """The setting's type decides, since `search: [0, 1]` says nothing about it."""
        low, high = self.axes[name].values
        try:
            self._resolved({name: low + min(high - low, 1) / 2})
        except ValidationError:
            return False
        return True

    def choice(self, values: Mapping[str, Any]) -> Choice[Any]:
        try:
            return self._resolved(values)
        except ValidationError as error:
            raise TastebridgeError(f"{spelt(values)}: {error.errors()[0]['msg']}") from None

    def _resolved(self, values: Mapping[str, Any]) -> Choice[Any]:
        settings: Any = self.template
        for name, axis in self.axes.items():
            settings = _replaced(settings, self._places[name], values.get(name, axis.values[0]))
        return resolve("method", as_tuned(settings, self._context), self._context)

    @classmethod
    def __get_pydantic_core_schema__(cls, annotation: Any, handler: Any) -> core_schema.CoreSchema:
        def read(given: Any, info: Any) -> Space:
            if isinstance(given, Space):
                return given
            context = dict(info.context or {}) | {"folder": info.data.get("folder", Path())}
            return cls(given if isinstance(given, Mapping) else {"method": given}, context)

        return core_schema.with_info_plain_validator_function(
            read, serialization=core_schema.plain_serializer_function_ser_schema(lambda space: space.template)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": ["string", "object"]}


def as_tuned(given: object, context: Mapping[str, Any]) -> object:
    """A model's settings as they are, or, if any is open, the settings of the method that will choose."""
    if not isinstance(given, Mapping) or not any(_open_places(given)):
        return given
    template = {key: value for key, value in given.items() if key != "tuning"}
    return {"method": defaults.TUNING_METHOD, "model": Space(template, context), "tuning": given.get("tuning") or {}}


def spelt(values: Mapping[str, Any], digits: int = 4) -> str:
    return " ".join(
        f"{name}={value:.{digits}g}" if type(value) is float else f"{name}={value}" for name, value in values.items()
    )


def _open_places(node: object, place: Place = ()) -> Iterator[tuple[Place, object]]:
    if isinstance(node, Mapping):
        if node.keys() & AXIS_KEYS and node.keys() <= Axis.model_fields.keys():
            yield place, node
        elif defaults.TUNING_METHOD not in (node.get("method"), node.get("name")):
            for key, value in node.items():
                yield from _open_places(value, (*place, key))
    elif isinstance(node, list | tuple):
        for position, value in enumerate(node):
            yield from _open_places(value, (*place, position))


def _replaced(node: Any, place: Place, value: object) -> object:
    if not place:
        return value
    copied: Any = dict(node) if isinstance(node, Mapping) else list(node)
    copied[place[0]] = _replaced(node[place[0]], place[1:], value)
    return copied
