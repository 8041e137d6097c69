"""What a component is given while it works: a seed, threads, a progress display and a cache."""

import contextlib
import functools
import hashlib
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import psutil

from tastebridge.core.base.cgroups import cpu_quotas
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.component import Component

T = TypeVar("T")
R = TypeVar("R")
C = TypeVar("C", bound=Component)
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
MAX_THREADS = 256
_chosen_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@functools.cache
def all_cores() -> int:
    """The cores that this process may run on, or its container's CPU quota, rounded up, if that is less."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS, *map(math.ceil, cpu_quotas()))


def current_threads() -> int:
    """How many threads work may use if it is handed no `Context`, as the reading of files is not."""
    return _chosen_threads.get() or all_cores()


@contextlib.contextmanager
def using_threads(threads: "int | Context | None") -> Iterator[None]:
    """Set `current_threads` within the block, for the calling thread alone. None leaves it as it is."""
    count = threads.threads if isinstance(threads, Context) else threads
    token = _chosen_threads.set(count or _chosen_threads.get())
    try:
        yield
    finally:
        _chosen_threads.reset(token)


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child must not wait for its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="tastebridge")


def no_progress(steps: Sequence[T], description: str) -> Iterable[T]:
    return steps


class FitCache(Protocol):
    def fitted(self, choice: Choice[C], inputs: tuple[object, ...], seed: int, train: Callable[[], C]) -> C:
        """The component that `train` gives, or one that the same settings, inputs and seed gave before."""


@dataclass(frozen=True)
class Context:
    seed: int = 0
    threads: int = field(default_factory=current_threads)
    progress: Progress = no_progress
    cache: FitCache | None = None

    def child(self, label: object) -> "Context":
        """The same context with a seed of its own, for one named part of the work."""
        digest = hashlib.sha256(f"{self.seed}/{label}".encode()).digest()
        return replace(self, seed=int.from_bytes(digest[:7]))

    def rng(self) -> np.random.Generator:
        """A new generator that starts from the seed."""
        return np.random.default_rng(self.seed)

    def track(self, steps: Sequence[T], description: str) -> Iterable[T]:
        """Iterate, with a progress bar if someone is watching."""
        return self.progress(steps, description)

    def fit(self, choice: Choice[C], *inputs: object) -> C:
        """Build a chosen component and call its `fit(*inputs, context)`, unless the cache has the result."""

        def train() -> C:
            component = choice.build()
            cast(Any, component).fit(*inputs, self)
            return component

        return train() if self.cache is None else self.cache.fitted(choice, inputs, self.seed, train)

    def map(self, function: Callable[[T], R], jobs: Iterable[T]) -> list[R]:
        """Run the jobs on up to `threads` threads; results are in the jobs' order. Ctrl-C acts between jobs."""
        waiting = deque(enumerate(jobs))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            try:
                while True:
                    try:
                        position, job = waiting.popleft()
                    except IndexError:
                        return
                    results[position] = function(job)
            finally:
                waiting.clear()

        # The caller works too, so nested calls cannot starve the pool.
        helpers = [_pool(os.getpid()).submit(work) for _ in range(min(self.threads, len(waiting)) - 1)]
        try:
            work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        return results


def spans(count: int, size: int) -> list[slice]:
    """Cut `count` rows into jobs of `size`. Sizes never depend on the thread count, so results do not either."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
