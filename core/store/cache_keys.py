"""What a result depends on besides its data and seed: settings, the files that they name, and code."""

import functools
import hashlib
import importlib
import inspect
import json
import sys
import uuid
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tastebridge.core.base.catalog import PLUGIN_FILE_PREFIX, library_versions
from tastebridge.core.base.choice import Choice
from tastebridge.core.stages.search_space import Space

# Any component may call the built-in ones, so theirs is part of every version.
_OWN_PACKAGES = ("tastebridge.core", "tastebridge.plugins")


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def recipe(choice: Choice[Any], ignoring: Collection[str] = ()) -> str:
    """A hash of a component's settings and code, and those of the components inside it."""
    files = [_file_hash(path) for path in paths_in(choice) if path.is_file()]
    settings = {key: value for key, value in choice.settings().items() if key not in ignoring}
    return key_of(choice.component.stage, settings, code_version(choice), files)


def code_version(choice: Choice[Any]) -> str:
    classes = {base for inner in choices_in(choice) for base in inner.component.__mro__}
    return key_of(platform_version(), sorted({_class_version(kind) for kind in classes}))


def plugin_version(component: type) -> str | None:
    """A hash of the third-party code in a component; None for a built-in one."""
    foreign = {_class_version(base) for base in component.__mro__ if not base.__module__.startswith(_OWN_PACKAGES)}
    return key_of(sorted(foreign)) if any(foreign) else None


def choices_in(choice: Choice[Any]) -> list[Choice[Any]]:
    """The choice itself, then every component that its settings name, at any depth."""
    return [part for part in _parts(choice) if isinstance(part, Choice)]


def paths_in(choice: Choice[Any]) -> list[Path]:
    """The files and folders that its settings name, at any depth."""
    return [part for part in _parts(choice) if isinstance(part, Path)]


def _parts(value: object) -> Iterator[object]:
    yield value
    inner: Any = ()
    if isinstance(value, Choice):
        inner = [value.config]
    elif isinstance(value, Space):
        inner = value.samples
    elif isinstance(value, BaseModel):
        inner = vars(value).values()
    elif isinstance(value, Mapping | list | tuple):
        inner = value.values() if isinstance(value, Mapping) else value
    for entry in inner:
        yield from _parts(entry)


@functools.cache
def platform_version() -> str:
    packages = [_package_version(importlib.import_module(name).__name__) for name in _OWN_PACKAGES]
    return key_of(packages, library_versions())


@functools.cache
def _class_version(kind: type) -> str:
    """Of the whole package that defines a class, since its helpers may be in any of the package's files."""
    names = kind.__module__.split(".")
    if names[0] in sys.stdlib_module_names:
        return ""
    if names[0].startswith(PLUGIN_FILE_PREFIX):  # The name ends in a hash of the file's text.
        return f"{names[0]}.{kind.__qualname__}"
    for package in (".".join(names[:end]) for end in range(1, len(names) + 1)):
        if Path(getattr(sys.modules.get(package), "__file__", None) or "").is_file():
            return f"{_package_version(package)}.{kind.__qualname__}"
    # Typed at a prompt: there is no source to compare, so its results hold for this process alone.
    return uuid.uuid4().hex


@functools.cache
def _package_version(name: str) -> str:
    path = Path(inspect.getfile(sys.modules[name]))
    files = [path] if path.stem != "__init__" else [*path.parent.rglob("*.py"), *path.parent.rglob("*.so")]
    return key_of(sorted((file.relative_to(path.parent).as_posix(), _file_hash(file)) for file in files))


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
