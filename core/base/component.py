"""The base of everything a plugin provides."""

import functools
import inspect
import typing
from collections.abc import Mapping
from typing import Any, ClassVar

from tastebridge.core.base.config import Config, validate
from tastebridge.core.base.errors import TastebridgeError

STAGE_OF_HOOK: dict[str, type["Component"]] = {}
"""Each stage's base class, which enters itself here when it is defined."""


class Component:
    """One interchangeable part.

    A subclass sets `name`, and annotates `config` with its own `Config` class if it has settings. Whatever `fit` leaves
    in attributes is saved with the model, except attributes that start with an underscore.
    """

    stage: ClassVar[str]
    _hook: ClassVar[str]
    name: ClassVar[str]
    config: Config
    state_version: ClassVar[int] = 1
    """Raise it when the form of `state` changes, and define `upgrade`."""
    per_user: ClassVar[tuple[str, ...]] = ()
    """The attributes that have a row for each user, from which `forget` erases theirs. `Factors` need no mention."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Component in cls.__bases__ and "_hook" in vars(cls):
            STAGE_OF_HOOK[cls._hook] = cls

    @classmethod
    def _expanded(cls, given: object, context: Mapping[str, Any]) -> object:
        """Settings that name one of this stage's components, with any short form written out."""
        return given

    def __init__(self, config: Config | None = None, /, **settings: object) -> None:
        self.config = validate(self.config_class(), settings) if config is None else config

    @classmethod
    @functools.cache
    def config_class(cls) -> type[Config]:
        owner = next(base for base in cls.__mro__ if "config" in inspect.get_annotations(base))
        kind: type[Config] = typing.get_type_hints(owner)["config"]
        return kind

    def state(self) -> dict[str, Any]:
        """What to save: arrays, sparse matrices, JSON values, other components, and lists or dicts of these."""
        return {key: value for key, value in vars(self).items() if key != "config" and not key.startswith("_")}

    def restore(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)

    def upgrade(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Rewrite a state that was saved at an earlier `state_version` into the present form."""
        raise TastebridgeError(f"the {self.stage} '{self.name}' no longer reads what it saved: fit the model again")
