"""What a user may say about a file."""

import os
from collections.abc import Callable, Mapping, Sized
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveInt,
    StrictBool,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config, FilePath, invalid
from tastebridge.core.base.errors import unknown
from tastebridge.core.data.data_source import DataSource, find_source
from tastebridge.core.data.events import Scale

Column = int | str
"""A name in the header, or a position counted from 1."""


def _ascending(scale: Scale) -> Scale:
    if scale[0] >= scale[1]:
        raise invalid("a scale is [lowest, highest]")
    return scale


DeclaredScale = Annotated[Scale, AfterValidator(_ascending)]


def _spell_null(given: object) -> object:
    """YAML takes NULL for no value, and in a format with types that is what the cell holds."""
    listed = given if isinstance(given, list | tuple) else [given]
    return [word for entry in listed for word in (("null", "") if entry is None else [entry])]


Markers = Annotated[tuple[str, ...], BeforeValidator(_spell_null)]
"""One value or a list."""


class TableFile(Config):
    """A table in a file or in memory. Whatever is left unset is detected."""

    roles: ClassVar[tuple[str, ...]] = ("user", "item", "rating", "time", "title", "source", "target")

    path: FilePath | None = None
    """A file, a folder, or a data source's address, which stays text."""
    data: Any = Field(default=None, exclude=True, repr=False)
    """In place of `path`: a data frame, a dict of columns, a list of rows or a sparse matrix."""
    columns: dict[str, Column | None] = Field(default_factory=dict)
    """Role to column; None says that the table has no such column."""
    layout: Literal["rows", "matrix", "lists", "blocks"] | None = None
    """Unless it is set, there is a row per event, and a table that looks otherwise stops the load."""
    separator: str | None = None
    quoted: bool | None = None
    """False if quotation marks are ordinary characters."""
    header: StrictBool | PositiveInt | None = None
    """Whether there is a header, or the number of its line."""
    encoding: str | None = None
    sheet: Column | None = None
    skip_bad_rows: bool = False
    query: str | None = None
    """For a database: short for `options: {query: ...}`."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The data source's own settings."""
    _source: Choice[DataSource] | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path_or_data(cls, given: Any) -> Any:
        if isinstance(given, str | os.PathLike):
            return {"path": given}
        if isinstance(given, Mapping) and not hasattr(given, "tocoo"):
            all_lists = all(isinstance(each, Sized) and not isinstance(each, str | Mapping) for each in given.values())
            is_data = all_lists and "data" not in given and not set(given) <= set(cls.model_fields)
            return {"data": given} if is_data else given
        return given if isinstance(given, BaseModel) else {"data": given}

    @field_validator("path", mode="wrap")
    @classmethod
    def _keep_address(cls, given: object, as_path: Callable[[object], Any], info: ValidationInfo) -> Any:
        found = find_source(given, info.context or {})
        return f"{found[0].name}:{found[1]}" if found else as_path(given)

    @field_serializer("path")
    def _dump_path(self, path: object) -> str | None:
        return None if path is None else str(path)

    @model_validator(mode="after")
    def _choose_source(self, info: ValidationInfo) -> Self:
        options = self.options | ({} if self.query is None else {"query": self.query})
        address: object = self.path
        if self._source is None and isinstance(address, str) and (found := find_source(address, info.context or {})):
            self._source = Choice(found[0], found[0].config_class().model_validate(options, context=info.context))
        if options and self._source is None:
            raise invalid("`query` and `options` are for a data source, such as sqlite:shop.db, not for a file")
        return self

    @field_validator("columns")
    @classmethod
    def _check_roles(cls, columns: dict[str, Column | None]) -> dict[str, Column | None]:
        for role in columns:
            if role not in cls.roles:
                raise invalid(unknown("role", role, cls.roles), key=role)
        return columns

    @field_validator("separator")
    @classmethod
    def _spell_separator(cls, given: str | None) -> str | None:
        separator = given and {"tab": "\t", "\\t": "\t", "space": " "}.get(given.lower(), given)
        if separator is not None and (not separator or set(separator) & set('"\r\n\0')):
            raise invalid("give the characters between two columns, such as ';', '::', tab or space")
        return separator

    @model_validator(mode="after")
    def _check_one_origin(self) -> Self:
        if (self.path is None) == (self.data is None):
            raise invalid("give a `path`" if self.path is None else "give `path` or `data`, not both")
        return self

    @property
    def data_source(self) -> DataSource | None:
        """What reads the `path`, if it is an address."""
        return None if self._source is None else self._source.build()

    @property
    def identity(self) -> tuple[object, str]:
        """Equal for settings that name the same table. One workbook or database holds several."""
        return self.path or id(self.data), repr((self.sheet, self.query, self.options, self.columns))

    @property
    def origin(self) -> str:
        """What messages call this table."""
        if self.path is None:
            return f"the {type(self.data).__name__}"
        return "standard input" if str(self.path) == "-" else str(self.path)


class AttributesFile(TableFile):
    """A row for each user or item, and a column for each attribute."""

    kinds: dict[str, Literal["category", "tags", "number", "text", "vector", "ignore"]] = Field(default_factory=dict)
    """Column to kind, in place of the inferred one."""


class RatingsFile(TableFile):
    """One domain's ratings."""

    roles: ClassVar[tuple[str, ...]] = ("user", "item", "rating", "time", "event", "count")

    criteria: tuple[Column, ...] | dict[str, Column] = ()
    """The criteria's columns, or criterion name to column."""
    scale: DeclaredScale | None = None
    criterion_scales: dict[str, DeclaredScale] = Field(default_factory=dict)
    grades: dict[str, float] = Field(default_factory=dict)
    missing: Markers = ()
    """Values that stand for "never met": such a row is left out."""
    unrated: Markers = ()
    """Values that stand for "met, but not rated": such a row is an event without a rating."""
    missing_ids: Markers | None = None
    """Ids that stand for "nobody" or "nothing". Unless it is set, words such as NULL in several rows stop the load."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    implicit: bool = False
    name: str | None = Field(default=None, pattern=r"^\w[\w -]*$", max_length=100)
    """What to call the domain, in place of `target`, `source`, `source2` and so on."""
    user_attributes: AttributesFile | None = None
    item_attributes: AttributesFile | None = None
    titles: TableFile | None = None
    links: TableFile | None = None

    @model_validator(mode="after")
    def _check_implicit(self) -> Self:
        if self.implicit and self.criteria:
            raise invalid("`implicit` ignores all ratings, so it cannot go with `criteria`", key="implicit")
        return self
