"""Stores the events that requests bring, within limits, and forgets users."""

import asyncio
import contextlib
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from time import monotonic

from fastapi import HTTPException

from tastebridge.core.model.event_checks import checked_rows
from tastebridge.core.model.forgetting import user_links
from tastebridge.core.project.forgetting import Forgetting
from tastebridge.core.serving.live import Live, LiveModels, log
from tastebridge.core.serving.schemas import EventBatch
from tastebridge.core.store.database import StoreError
from tastebridge.core.store.events import Batch, Receipt

EVENTS_PER_SECOND = 20_000
MAX_WAITING_BATCHES, MAX_WAITING_EVENTS = 256, 50_000
MAX_WAITING_FORGETS = 4


class RateLimit:
    """A token bucket that holds one second's worth."""

    def __init__(self, per_second: float) -> None:
        self._per_second, self._left, self._then = per_second, per_second, monotonic()

    def take(self, count: int) -> None:
        now = monotonic()
        self._left, self._then = min(self._left + (now - self._then) * self._per_second, self._per_second), now
        if count > self._left:
            wait = math.ceil((count - self._left) / self._per_second)
            raise _too_many(f"this server takes {self._per_second:,.0f} events a second", wait)
        self._left -= count


@dataclass(frozen=True)
class _Job:
    live: Live
    batch: EventBatch
    outcome: Future[Receipt] = field(default_factory=Future)


class Writer:
    """Its coroutines belong to the event loop. Batches that wait together share one transaction, and so one flush."""

    def __init__(self, models: LiveModels) -> None:
        self._models, self._rate = models, RateLimit(EVENTS_PER_SECOND)
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._storing = ThreadPoolExecutor(1, thread_name_prefix="tastebridge-events")
        self._forgetting = ThreadPoolExecutor(1, thread_name_prefix="tastebridge-forget")
        self._batches = self._events = self._forgets = 0
        self._reported = ""

    async def add(self, live: Live, batch: EventBatch) -> Receipt:
        count = len(batch.events)
        if self._batches >= MAX_WAITING_BATCHES or self._events + count > MAX_WAITING_EVENTS:
            raise _too_many(f"{self._events:,} events in {self._batches} requests are waiting for the store")
        self._rate.take(count)
        self._batches, self._events = self._batches + 1, self._events + count
        try:
            self._jobs.put(job := _Job(live, batch))
            self._storing.submit(self._store_waiting)
            with self._store_faults():
                return await asyncio.wrap_future(job.outcome)
        finally:
            self._batches, self._events = self._batches - 1, self._events - count

    async def forget(self, users: Sequence[str]) -> Forgetting:
        def forget() -> Forgetting:
            try:
                return self._models.project.reopened().forget(users)
            finally:  # The answer must not come while this process still knows them.
                self._models.refresh()
                self._models.follow_events()

        if self._forgets >= MAX_WAITING_FORGETS:
            raise _too_many(f"{self._forgets} requests to forget are under way; one request can name many users")
        self._forgets += 1
        try:
            with self._store_faults():
                return await asyncio.get_running_loop().run_in_executor(self._forgetting, forget)
        finally:
            self._forgets -= 1

    @contextlib.contextmanager
    def _store_faults(self) -> Iterator[None]:
        try:
            yield
            self._reported = ""
        except StoreError as error:
            if self._reported != str(error):
                log.error(str(error))
            self._reported = str(error)
            raise HTTPException(503, f"cannot write to the store: {error.__cause__}", {"Retry-After": "5"}) from None

    def _store_waiting(self) -> None:
        waiting = [self._jobs.get() for _ in range(self._jobs.qsize())]
        checked: list[tuple[_Job, Batch]] = []
        for job in filter(lambda job: job.outcome.set_running_or_notify_cancel(), waiting):
            try:
                checked.append((job, _checked(job)))
            except Exception as error:
                job.outcome.set_exception(error)
        if not checked:
            return
        try:
            receipts = self._models.project.store.events.append([batch for _, batch in checked])
        except Exception as error:
            for job, _ in checked:
                job.outcome.set_exception(error)
            return
        for (job, _), receipt in zip(checked, receipts, strict=True):
            job.outcome.set_result(receipt)


def _checked(job: _Job) -> Batch:
    events = checked_rows([*map(vars, job.batch.events)], job.live.model, job.batch.domain)
    return Batch(job.live.version.name, events, user_links(job.live.model))


def _too_many(reason: str, seconds: int = 1) -> HTTPException:
    return HTTPException(429, f"{reason}; nothing of this request was stored", {"Retry-After": str(seconds)})
