"""Fitted components by a hash of their inputs, settings, seed and code."""

import copy
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.component import Component
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import Packed, pack, unpack
from tastebridge.core.store.cache import CacheEntry, size_of
from tastebridge.core.store.cache_keys import key_of, recipe

C = TypeVar("C", bound=Component)
MEMORY_BYTES = 1 << 29


class StageCache:
    """Holds fits in memory, and asks `lookup` for the others. It writes nothing: `take_news` says what to store."""

    def __init__(self, lookup: Callable[[str], Packed | None] = lambda key: None) -> None:
        self._lookup = lookup
        self._memory: dict[str, CacheEntry] = {}
        self._trained: set[str] = set()
        self._used: set[str] = set()
        self._lock = threading.Lock()

    def without_storing(self) -> "StageCache":
        """A view of the same memory whose fits are no news."""
        view = copy.copy(self)
        view._used = set()
        return view

    def take_news(self) -> tuple[list[CacheEntry], list[str]]:
        """Since the last call: the entries that were trained, and the keys of all that were used."""
        with self._lock:
            used = sorted(self._used)
            trained = [self._memory[key] for key in used if key in self._trained and key in self._memory]
            self._trained.difference_update(used)
            self._used.clear()
        return trained, used

    def fitted(self, choice: Choice[C], inputs: tuple[object, ...], seed: int, train: Callable[[], C]) -> C:
        if (packed_inputs := _plain(inputs)) is None:
            return train()
        made_by = recipe(choice)
        key = key_of(made_by, packed_inputs.digest(), seed)
        entry = self._memory.get(key)
        packed = entry.packed if entry else self._lookup(key)
        if is_new := packed is None:
            component = train()
            if _keeps_more_than_it_saves(component, choice) or (packed := _plain(component.state())) is None:
                return component
        self._remember(CacheEntry(key, choice.component.stage, made_by, packed), is_new)
        # A new fit is rebuilt too, and from a copy: it then behaves as a cached one does, whatever its owner changes.
        component = choice.build()
        component.restore(unpack(copy.deepcopy(packed), installed_catalog()))
        return component

    def _remember(self, entry: CacheEntry, is_new: bool) -> None:
        with self._lock:
            self._used.add(entry.key)
            if is_new:
                self._trained.add(entry.key)
            self._memory.pop(entry.key, None)
            self._memory[entry.key] = entry
            held = sum(size_of(kept.packed) for kept in self._memory.values())
            while held > MEMORY_BYTES and len(self._memory) > 1:
                held -= size_of(self._memory.pop(next(iter(self._memory))).packed)


def with_temporary_cache(context: Context) -> Context:
    """The same context for fits that only choose between settings: they are reused in memory, and not stored."""
    cache = context.cache if isinstance(context.cache, StageCache) else StageCache()
    return replace(context, cache=cache.without_storing())


def components_in(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Component]]:
    """Every component that a value holds, at any depth, with the attributes and keys that lead to it."""
    if isinstance(value, Component):
        yield path, value
        value = value.state()
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from components_in(entry, (*path, str(key)))
    elif isinstance(value, list | tuple):
        for position, entry in enumerate(value, start=1):
            if isinstance(entry, Component | dict | list | tuple):
                yield from components_in(entry, (*path, str(position)))
    elif isinstance(method := getattr(value, "method", None), Component):  # A Predictor.
        yield from components_in(method, path)


def _plain(value: object) -> Packed | None:
    """A value made of components is not cached: they are, each on its own."""
    try:
        return None if any(components_in(value)) else pack(value)
    except TastebridgeError:
        return None


def _keeps_more_than_it_saves(component: Component, choice: Choice[Any]) -> bool:
    """Such as another library's model in a private attribute, which a cached copy would lack."""
    if type(component).restore is not Component.restore:
        return False
    blank = vars(choice.build())
    return any(key.startswith("_") and value is not blank.get(key) for key, value in vars(component).items())
