"""Runs jobs in other processes: this machine's through joblib, or a Dask cluster's."""

import contextlib
import itertools
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from tastebridge.core.base.errors import TastebridgeError, describe, import_extra
from tastebridge.core.workflows.cluster.payload import Payload

J = TypeVar("J")
R = TypeVar("R")
MAX_WORKERS = 256
WAIT_SECONDS = 30
# Jobs are handed out no further ahead than this, so that neither they nor their results pile up in memory.
JOBS_AHEAD_PER_WORKER = 6


@dataclass(frozen=True)
class Lost:
    """In place of the result of a job that ended each process that tried it."""

    reason: str = "its worker process died, perhaps for lack of memory"


@dataclass(frozen=True)
class Workers:
    """Where work runs: in this process, in `processes` others, or on the Dask cluster whose scheduler is named."""

    processes: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.processes <= MAX_WORKERS:
            raise TastebridgeError(f"the number of workers must be from 1 to {MAX_WORKERS}, not {self.processes}")
        if self.scheduler is not None and (self.processes > 1 or not self.scheduler.strip()):
            raise TastebridgeError("give either a number of workers or a scheduler's address")

    @property
    def here(self) -> bool:
        return self.processes == 1 and self.scheduler is None

    def threads_each(self, threads: int) -> int:
        """A Dask worker runs a job on each of its threads."""
        return 1 if self.scheduler else max(threads // self.processes, 1)

    def map(
        self, function: Callable[[Payload, J], R], payload: Payload, jobs: Iterable[J]
    ) -> Generator[tuple[J, R | Lost], None, None]:
        """Each job with its result, in the jobs' order. Close the generator to drop the jobs that are under way."""
        if self.scheduler:
            return _on_cluster(function, payload, iter(jobs), self.scheduler)
        return _in_processes(function, payload, iter(jobs), self.processes)


def _in_processes(
    function: Callable[[Payload, J], R], payload: Payload, jobs: Iterator[J], processes: int
) -> Generator[tuple[J, R | Lost], None, None]:
    from joblib import Parallel, delayed

    def results(batch: list[J]) -> Iterator[R]:
        # Copy-on-write maps: workers share the payload's memory, yet see writable arrays as kernels expect.
        parallel = Parallel(processes, backend="loky", return_as="generator", mmap_mode="c", batch_size=1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's, on being closed.
            yield from parallel(delayed(function)(payload, job) for job in batch)

    waiting: deque[J] = deque()
    suspects = 0
    while True:
        waiting += itertools.islice(jobs, max(JOBS_AHEAD_PER_WORKER * processes - len(waiting), 0))
        if not waiting:
            return
        # When a process dies, joblib cannot say whose job it was. So the jobs that were under way go one by one.
        alone, suspects = suspects > 0, max(suspects - 1, 0)
        try:
            for result in results([waiting[0]] if alone else list(waiting)):
                yield waiting.popleft(), result
        except BrokenExecutor:
            if alone:
                yield waiting.popleft(), Lost()
            else:
                suspects = processes


def _on_cluster(
    function: Callable[[Payload, J], R], payload: Payload, jobs: Iterator[J], address: str
) -> Generator[tuple[J, R | Lost], None, None]:
    distributed = import_extra("distributed", "dask")
    with _client(distributed, address) as client:

        def submit(*call: Any) -> Any:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                return client.submit(*call, pure=False)

        def outcome(future: Any) -> R | Lost:
            try:
                return cast(R, future.result())
            except distributed.KilledWorker:
                return Lost()

        def renewed(shared: Any) -> Any:
            """The payload's own task can be blamed too, which would fail every job that needs it."""
            return submit(_itself, payload) if shared.exception() else shared

        # A task and not scattered data: the scheduler keeps a task, so it outlives every worker that holds its result.
        shared = submit(_itself, payload)
        running: deque[tuple[J, Any]] = deque()
        while True:
            room = JOBS_AHEAD_PER_WORKER * max(sum(client.nthreads().values()), 1) - len(running)
            running += ((job, submit(function, shared, job)) for job in itertools.islice(jobs, max(room, 0)))
            if not running:
                return
            if not isinstance(result := outcome(running[0][1]), Lost):
                yield running.popleft()[0], result
                continue
            # Dask blames every task that a dead worker held. So once all have ended, the blamed jobs go one by one.
            ended = [(job, outcome(future)) for job, future in running]
            running.clear()
            for job, result in ended:
                if isinstance(result, Lost):
                    shared = renewed(shared)
                    result = outcome(submit(function, shared, job))
                yield job, result
            shared = renewed(shared)


@contextlib.contextmanager
def _client(distributed: Any, address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TastebridgeError(f"cannot reach a Dask scheduler at {address}: {describe(error)}") from error
    try:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise TastebridgeError(f"the Dask scheduler at {address} has no workers") from None
        yield client
    except (CancelledError, OSError) as error:
        raise TastebridgeError(f"lost the Dask scheduler at {address}: {describe(error)}") from error
    except ImportError as error:
        raise TastebridgeError(f"install Tastebridge on the scheduler and every worker: {describe(error)}") from error
    finally:
        client.close()


def _itself(payload: Payload) -> Payload:
    return payload
