"""Prometheus metrics. Labels come from routes and deployments, never from a request, so there are few of them."""

import functools
import os
import time
from collections.abc import Awaitable, Iterator

import psutil
from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tastebridge.core.serving.live import LiveModels

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Where it is set, the client library keeps its counts in files there, for any worker to add up."""
_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class _VersionCollector(Collector):
    def __init__(self, models: LiveModels) -> None:
        self._models = models

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = (
            (
                "tastebridge_version",
                "The version being served",
                [live.version for live in self._models.current.values()],
            ),
            ("tastebridge_failed_version", "A current version that could not be loaded", self._models.failed.values()),
        )
        for name, meaning, versions in families:
            family = GaugeMetricFamily(name, meaning, labels=["deployment"])
            for version in versions:
                family.add_metric([version.name], version.version)
            yield family


class _WorkersCollector(Collector):
    """The process metrics of all the workers, added up; the start time is the earliest."""

    def collect(self) -> Iterator[Metric]:
        workers = [child.pid for child in psutil.Process(os.getppid()).children()]
        families: dict[str, list[Metric]] = {}
        for worker in workers:
            for family in ProcessCollector(pid=functools.partial(int, worker), registry=None).collect():
                families.setdefault(family.name, []).append(family)
        for name, (first, *others) in families.items():
            combined = min if name.endswith("start_time_seconds") else sum
            first.samples = [first.samples[0]._replace(value=combined(f.samples[0].value for f in (first, *others)))]
            yield first


class MetricsMiddleware:
    """Times every request into `registry`."""

    def __init__(self, app: ASGIApp, models: LiveModels, registry: CollectorRegistry) -> None:
        self._app, self._models = app, models
        labels = ["route", "deployment", "status"]
        is_worker = FOLDER_VARIABLE in os.environ
        own = None if is_worker else registry
        seconds = Histogram("tastebridge_request_seconds", "Time to answer", labels, buckets=_BUCKETS, registry=own)
        self._series = functools.cache(seconds.labels)
        registry.register(_VersionCollector(models))
        if is_worker:
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
            registry.register(_WorkersCollector())
        else:
            ProcessCollector(registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        def noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            return await self._app(scope, receive, noting_status)
        finally:
            route, name = getattr(scope.get("route"), "name", ""), scope.get("path_params", {}).get("name")
            series = self._series(route, name if name in self._models.current else "", status)
            series.observe(time.perf_counter() - started)
