"""How an experiment's results are broken down."""

from typing import Any

from pydantic import Field, field_validator, model_validator

from tastebridge.core.base.config import Config, OneOrMore
from tastebridge.core.data.reading.settings import AttributesFile

HISTORY = "history"
MAX_GROUPS = 50


class Slice(Config):
    """Also written as text: `gender`, `item.genre`, or with the ranges' limits, `history:5,20`."""

    by: str = Field(min_length=1, description="`history`, a user's attribute, or `item.` and an item's attribute")
    at: OneOrMore[float] = Field((), max_length=MAX_GROUPS - 1, description="The numbers at which a new group begins")
    attributes: AttributesFile | None = Field(None, description="In place of the dataset's; no model is given it")

    @model_validator(mode="before")
    @classmethod
    def _read_text(cls, given: Any) -> Any:
        given = {"by": given} if isinstance(given, str) else given
        if isinstance(given, dict) and isinstance(given.get("by"), str) and ":" in given["by"] and "at" not in given:
            name, _, limits = given["by"].rpartition(":")
            return given | {"by": name, "at": limits.split(",") if limits else ()}
        return given

    @field_validator("at")
    @classmethod
    def _ascending(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(limits)))
