"""A dataset's entry in the registry."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from tastebridge.core.base.config import Config, OneOrMore, invalid
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Side
from tastebridge.core.data.reading import RatingsFile, TableFile
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.reading.settings import AttributesFile

_LINKS_BELONG = "links belong to a source: they give its ids the target's spelling"


class DomainsFile(RatingsFile):
    """The domain that `name` gives, or else those of a `domain` column."""

    roles: ClassVar[tuple[str, ...]] = (*RatingsFile.roles, "domain")


_ByName = dict[str, OneOrMore[DomainsFile]]


class DomainTables(Config):
    """What describes one domain's items and users, where its rows share a file with other domains'."""

    titles: TableFile | None = None
    item_attributes: AttributesFile | None = None
    user_attributes: AttributesFile | None = None


class DatasetSpec(Config):
    target: RatingsFile | tuple[RatingsFile, ...] = ()
    """Several are the parts of one domain."""
    data: tuple[DomainsFile, ...] = Field(
        default=(), description="In place of `target`: files by the names of their domains, or with a `domain` column"
    )
    targets: OneOrMore[str] = Field(default=(), description="The domains of `data` to recommend in; by default all")
    domains: dict[str, DomainTables] = Field(default_factory=dict, description="By name, tables for `data`'s domains")
    source: OneOrMore[RatingsFile] = ()
    shared: Side = "users"
    goal: OneOrMore[str] = Field(default=(), description="The event types that lists should predict; by default all")
    min_ratings: int = Field(default=1, ge=1, description="Drop the target's users and items with fewer, repeatedly")

    @field_validator("target", mode="before")
    @classmethod
    def _read_target_settings(cls, given: object, info: ValidationInfo) -> object:
        """Not left to the union, which would report each mistake once for each of its members."""
        if not (parts := as_list(given)):
            return ()
        if len(parts) > 1:
            files = TypeAdapter(tuple[RatingsFile, ...]).validate_python(parts, context=info.context)
        else:
            files = (RatingsFile.model_validate(parts[0], context=info.context),)
        if any(file.links for file in files):
            raise invalid(_LINKS_BELONG, key="links")
        return files if len(files) > 1 else files[0]

    @field_validator("data", mode="before", json_schema_input_type=OneOrMore[DomainsFile] | _ByName)
    @classmethod
    def _read_domain_names(cls, given: object, info: ValidationInfo) -> object:
        # A mapping is also how one file's settings, and a table of columns, are given.
        if not isinstance(given, dict) or not {"path", "data", "domain"}.isdisjoint(map(plain, map(str, given))):
            return [*map(settings_of, as_list(given))]
        parts = {name: [*map(settings_of, as_list(files))] for name, files in given.items()}
        named = TypeAdapter(_ByName).validate_python(parts, context=info.context)
        return [settings_of(file, name=name) for name, files in named.items() for file in files]

    @model_validator(mode="after")
    def _check_domains(self) -> Self:
        if bool(self.target) == bool(self.data):
            raise invalid("give `target` or `data`, not both" if self.data else "give a `target`, or `data`")
        if self.target and (self.targets or self.domains):
            raise invalid("it names domains of `data`, not a `target`", key="targets" if self.targets else "domains")
        if any(file.links for file in self.data):
            raise invalid(_LINKS_BELONG, key="data")
        if len({*map(plain, self.targets)}) < len(self.targets):
            raise invalid("a domain is named twice", key="targets")
        return self

    @field_validator("source", mode="before")
    @classmethod
    def _tell_rows_from_sources(cls, given: object) -> object:
        return as_list(given)

    @property
    def target_parts(self) -> tuple[RatingsFile, ...]:
        return self.target if isinstance(self.target, tuple) else (self.target,)

    def target_count(self, loaded: Dataset) -> int:
        """How many of the loaded domains, from the first, are targets."""
        return len(self.targets) or len(loaded.domains) - len(self.source)

    def testing(self, domain: str | None) -> "DatasetSpec":
        """The same dataset with one target. `data`'s other domains are then sources."""
        if self.data:
            return self if domain is None else self.model_copy(update={"targets": (domain,)})
        if domain is not None and plain(domain) not in ("target", plain(self.target_parts[0].name or "")):
            raise TastebridgeError(f"'{domain}' is not the dataset's `target`; any domain of a dataset's `data` can be")
        return self


def settings_of(file: object, **changes: object) -> object:
    """A file that is validated already, as settings again."""
    if not isinstance(file, TableFile):
        return file
    return {key: getattr(file, key) for key in file.model_fields_set} | changes


def as_list(given: object) -> Sequence[object]:
    """One table or several, as a list of tables. A list of rows is one table; any other list is several."""
    if not isinstance(given, list | tuple):
        return [given]
    first = given[0] if given else None
    if isinstance(first, dict) and len(first) > 1 and first.keys().isdisjoint(RatingsFile.model_fields):
        first = list(first.values())
    return [given] if isinstance(first, list | tuple) and first and np.isscalar(first[0]) else given
