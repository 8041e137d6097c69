"""Finds plugins and indexes what they provide. A broken plugin is reported and left out; the rest keep working."""

import functools
import hashlib
import importlib.metadata
import logging
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import pluggy

from tastebridge.core.base import hooks
from tastebridge.core.base.component import STAGE_OF_HOOK, Component
from tastebridge.core.base.errors import TastebridgeError, describe, unknown

COMMAND = "command"
PLUGIN_FILE_PREFIX = "tastebridge_plugin_"


@dataclass(frozen=True)
class Origin:
    """Where a plugin came from: a distribution and its version, or a file and a hash of its text."""

    name: str
    version: str


@dataclass(frozen=True)
class PluginFile:
    """A single-file plugin, held as text so that it can travel to a worker on another machine."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: Path) -> "PluginFile":
        try:
            return cls(str(path), path.read_bytes())
        except OSError as error:
            raise TastebridgeError(f"cannot read the plugin file {path}: {error.strerror}") from None

    @property
    def origin(self) -> Origin:
        return Origin(Path(self.path).name, hashlib.sha256(self.source).hexdigest()[:12])

    def load(self) -> ModuleType:
        name = f"{PLUGIN_FILE_PREFIX}{self.origin.version}"
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = self.path
            try:
                exec(compile(self.source, self.path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


@dataclass(frozen=True)
class CatalogEntry:
    provided: Any
    origin: Origin


class Catalog:
    """Every component and command in reach. `disable` names distributions, entry points or plugin files."""

    def __init__(self, files: Iterable[PluginFile] = (), disable: Collection[str] = (), others: bool = True) -> None:
        """Without `others`, no other distribution's plugins are loaded."""
        self.entries: dict[tuple[str, str], CatalogEntry] = {}
        self.problems: list[str] = []
        self.found: set[tuple[str, str]] = set()
        """The stage and name of each component that has been asked for."""
        self._arguments = (tuple(files), tuple(disable), others)
        plugins: list[tuple[str, Origin, Callable[[], object]]] = [
            (point.name, _origin_of(point.dist), point.load)
            for point in importlib.metadata.entry_points(group=hooks.PROJECT)
            if others or _origin_of(point.dist).name == hooks.PROJECT
        ]
        # Ours come first, so that installing a package never changes what a name in use means.
        plugins.sort(key=lambda plugin: (plugin[1].name != hooks.PROJECT, plugin[1].name, plugin[0]))
        plugins += [(Path(file.path).stem, file.origin, file.load) for file in self._arguments[0]]
        names = {name for plugin in plugins for name in (plugin[0], plugin[1].name)}
        self.problems += [f"plugins.disable: {unknown('plugin', name, names)}" for name in disable if name not in names]
        for name, origin, load in plugins:
            if name not in disable and origin.name not in disable:
                try:
                    self._add(_provided_by(load()), origin)
                except (Exception, SystemExit) as error:
                    self.problems.append(f"plugin '{name}' from {origin.name} is left out: {describe(error)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, self._arguments

    def copy(self, *components: type[Component]) -> "Catalog":
        """The same catalog with nothing `found` yet, and with these components whether or not a plugin has them."""
        twin: Catalog = object.__new__(Catalog)
        extra = {(kind.stage, kind.name): CatalogEntry(kind, Origin(kind.__module__, "")) for kind in components}
        vars(twin).update(vars(self), entries=self.entries | extra, found=set())
        return twin

    def _add(self, provided: list[tuple[str, Any]], origin: Origin) -> None:
        for stage, thing in provided:
            holder = self.entries.setdefault((stage, thing.name), CatalogEntry(thing, origin))
            if holder.provided is not thing:
                self.problems.append(name_clash(stage, thing.name, origin.name, holder.origin.name))

    def named(self, stage: str) -> dict[str, Any]:
        return {name: entry.provided for (kind, name), entry in self.entries.items() if kind == stage}

    def find(self, stage: str, name: str) -> type[Component]:
        if (stage, name) not in self.entries:
            raise TastebridgeError(unknown(stage, name, self.named(stage)))
        self.found.add((stage, name))
        component: type[Component] = self.entries[stage, name].provided
        return component

    def versions(self) -> dict[str, str]:
        return {entry.origin.name: entry.origin.version for entry in self.entries.values()}

    def report_problems(self) -> None:
        for problem in self.problems:
            logging.getLogger("tastebridge").warning(problem)


def library_versions() -> dict[str, str]:
    """Of the libraries that results depend on."""
    return {library: importlib.metadata.version(library) for library in ("numpy", "scipy", "numba")}


def name_clash(stage: str, name: str, origin: str, holder: str) -> str:
    return f"{stage} '{name}' from {origin} is left out: {holder} has that name"


@functools.cache
def installed_catalog() -> Catalog:
    """The catalog without a registry: installed packages only."""
    return Catalog()


@functools.cache
def builtin_catalog() -> Catalog:
    """For use before a registry has said which plugins must not be imported."""
    return Catalog(others=False)


@functools.cache
def _origin_of(distribution: importlib.metadata.Distribution | None) -> Origin:
    assert distribution is not None, "entry_points() always gives the distribution"
    metadata = distribution.metadata
    return Origin(metadata["Name"], metadata["Version"])


def _provided_by(plugin: object) -> list[tuple[str, Any]]:
    """Call one plugin's hooks. It has a manager to itself, so each fault and each class has a known owner."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    valid = set(vars(manager.hook))
    manager.register(plugin)
    used = [caller.name for caller in manager.get_hookcallers(plugin) or []]
    if not used:
        raise TastebridgeError("it has no function marked @hookimpl")
    if unmarked := [name for name in valid if hasattr(plugin, name) and name not in used]:
        raise TastebridgeError(f"{unmarked[0]} is not marked @hookimpl")
    provided = []
    for hook in used:
        if hook not in valid:
            raise TastebridgeError(unknown("hook", hook, valid))
        base = STAGE_OF_HOOK.get(hook)
        things = next(iter(getattr(manager.hook, hook)()), None)
        if not isinstance(things, Iterable):
            raise TastebridgeError(f"{hook} must return a list, not {things!r}")
        for thing in things:
            _check_provided(hook, base, thing)
            provided.append((base.stage if base else COMMAND, thing))
    return provided


def _check_provided(hook: str, base: type[Component] | None, thing: Any) -> None:
    if base is None:
        if not isinstance(thing, click.Command):
            raise TastebridgeError(f"{hook} gave {thing!r}, which is not a click command")
    elif not (isinstance(thing, type) and issubclass(thing, base)):
        raise TastebridgeError(f"{hook} gave {thing!r}, which is not a subclass of {base.__name__}")
    elif not isinstance(getattr(thing, "name", None), str):
        raise TastebridgeError(f"{thing.__name__} has no `name`")
    elif missing := getattr(thing, "__abstractmethods__", None):
        raise TastebridgeError(f"{thing.__name__} does not define {', '.join(sorted(missing))}")
    elif not issubclass(thing.config_class(), base.config_class()):
        raise TastebridgeError(f"the config of {thing.__name__} is not a subclass of {base.config_class().__name__}")
