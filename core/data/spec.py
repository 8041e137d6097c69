"""A dataset's entry in the registry."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from tastebridge.core.base.config import Config, OneOrMore, invalid
from tastebridge.core.data.events import Side
from tastebridge.core.data.reading import RatingsFile


class DatasetSpec(Config):
    target: RatingsFile | tuple[RatingsFile, ...]
    """Several are the parts of one domain."""
    source: OneOrMore[RatingsFile] = ()
    shared: Side = "users"
    goal: OneOrMore[str] = Field(default=(), description="The event types that lists should predict; by default all")
    min_ratings: int = Field(default=1, ge=1, description="Drop the target's users and items with fewer, repeatedly")

    @field_validator("target", mode="before")
    @classmethod
    def _read_target_settings(cls, given: object, info: ValidationInfo) -> object:
        """Not left to the union, which would report each mistake once for each of its members."""
        parts = as_list(given)
        if len(parts) > 1:
            files = TypeAdapter(tuple[RatingsFile, ...]).validate_python(parts, context=info.context)
        else:
            files = (RatingsFile.model_validate(parts[0] if parts else given, context=info.context),)
        if any(file.links for file in files):
            raise invalid("links belong to a source: they give its ids the target's spelling", key="links")
        return files if len(files) > 1 else files[0]

    @field_validator("source", mode="before")
    @classmethod
    def _tell_rows_from_sources(cls, given: object) -> object:
        return as_list(given)

    @property
    def target_parts(self) -> tuple[RatingsFile, ...]:
        return self.target if isinstance(self.target, tuple) else (self.target,)


def as_list(given: object) -> Sequence[object]:
    """One table or several, as a list of tables. A list of rows is one table; any other list is several."""
    if not isinstance(given, list | tuple):
        return [given]
    first = given[0] if given else None
    if isinstance(first, dict) and len(first) > 1 and first.keys().isdisjoint(RatingsFile.model_fields):
        first = list(first.values())
    return [given] if isinstance(first, list | tuple) and first and np.isscalar(first[0]) else given
