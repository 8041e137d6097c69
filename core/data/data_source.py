"""Tables that come from elsewhere than a file: the contract, and how an address such as `sqlite:shop.db` finds one."""

import contextlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

from tastebridge.core.base.catalog import Catalog, installed_catalog
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import invalid
from tastebridge.core.base.context import Context

ADDRESS = re.compile(r"([a-z][a-z0-9+-]+):(.*)", re.DOTALL)
"""A source's name and a location. One letter before the colon would be a Windows drive."""
_PASSWORD = re.compile(r"^/+[^/@:]*:.*@|password\s*=", re.IGNORECASE | re.DOTALL)
_catalog: ContextVar[Callable[[], Catalog]] = ContextVar("catalog", default=installed_catalog)


class DataSource(Component, ABC):
    """Gives the table at an address `name:location` as Arrow record batches. Define `read`, and `sample` for checks."""

    stage = "data source"
    _hook = "tastebridge_data_sources"
    reads_file: ClassVar[bool] = False
    """True if the location begins with a path, which in a registry is relative to the registry."""

    @abstractmethod
    def read(self, location: str, context: Context) -> Iterable[Any]:
        """The rows, as `pyarrow.RecordBatch`es of one schema."""

    def sample(self, folder: Path) -> str | None:
        """For the contract checks, the location of a small table, which may be made in `folder`."""
        return None


@contextlib.contextmanager
def using_sources(catalog: Callable[[], Catalog]) -> Iterator[None]:
    """Within the block, addresses name the sources of this catalog, which is not built before an address is met."""
    token = _catalog.set(catalog)
    try:
        yield
    finally:
        _catalog.reset(token)


def find_source(path: object, context: Mapping[str, Any]) -> tuple[type[DataSource], str] | None:
    """The source and the location that a `path` setting names, or None for a file. `context` is the validation's."""
    if not isinstance(path, str | Path):
        return None
    # A program may have joined an address to a folder, as if it were a file's name.
    address = ADDRESS.fullmatch(str(path)) or ADDRESS.fullmatch(Path(path).name)
    folder = context.get("folder", Path())
    if not address or os.path.exists(folder / path):  # noqa: PTH110 (Path.exists raises for a long name.)
        return None
    name, location = address.groups()
    if _PASSWORD.search(unquote(location)):
        raise invalid("an address is stored and shown, so it may not hold a password: put it in the environment")
    source = (context.get("catalog") or _catalog.get()()).named(DataSource.stage).get(name)
    if source is None:
        return None
    if source.reads_file:
        location = os.path.join(folder, os.path.expanduser(location)).removeprefix("./")  # noqa: PTH111, PTH118
    elif isinstance(path, Path) and location.startswith("/"):
        location = "/" + location  # A Path spells `name://host` with one slash.
    return source, location
