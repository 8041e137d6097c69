"""The versions being served. A new one is loaded and warmed beside the old, and then takes its place."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tastebridge.core.base.errors import TastebridgeError, describe
from tastebridge.core.model.filters import Filters
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.project.project import Project
from tastebridge.core.project.stored_model import OpenVersion
from tastebridge.core.serving.description import Description
from tastebridge.core.serving.warm_up import warm_up
from tastebridge.core.store.models import Version, deployed_names

POLL_SECONDS = 0.5
EVENT_POLL_SECONDS = 0.25
RETRY_SECONDS = 30
QUICK_SECONDS = 0.002
# The server's log: ours says each thing only once, and hears of every unknown user.
log = logging.getLogger("uvicorn.error")


@dataclass(frozen=True)
class Live:
    version: Version
    opened: OpenVersion
    filters: Filters
    fitted: AnyModel
    """With the filters, but without fresh events. What is costly to work out about a model is kept for this one."""
    unfiltered: AnyModel
    model: AnyModel
    """What answers: `unfiltered`, which has the fresh events, with the filters."""
    quick: bool
    """One user's list costs so little that handing it to a thread would slow everyone down."""
    description: Description

    def with_events(self) -> "Live":
        return replace(self, unfiltered=self.opened.model, model=self.opened.model.with_filters(self.filters))

    def with_filters(self, filters: Filters, digest: str | None) -> "Live":
        fitted, model = (each.with_filters(filters) for each in (self.opened.fitted, self.unfiltered))
        version = replace(self.version, filters_digest=digest)
        return replace(self, version=version, filters=filters, fitted=fitted, model=model)


class LiveModels:
    """The current version of each of `names`; without names, of every deployment in the store."""

    def __init__(self, project: Project, names: Sequence[str] = ()) -> None:
        self.project, self._names = project, set(names)
        self.current: dict[str, Live] = {}
        """Replaced, never changed, so that a request sees one version from start to end."""
        self.failed: dict[str, Version] = {}
        """Current versions that could not be loaded."""
        self._retry_at = 0.0
        self._refreshing, self._following, self._changing = threading.Lock(), threading.Lock(), threading.Lock()

    def start(self) -> None:
        """The first load, in which any fault stops the server."""
        for name in self._names:
            if "@" in name:
                raise TastebridgeError(f"`serve` follows the current version: give the name alone, not '{name}'")
            self.project.store.models.find(name)
        wanted = self._wanted(self.project.store.models.versions())
        self.current = {name: self._load(version) for name, version in wanted.items()}
        if not self.current:
            advice = "`tastebridge deploy NAME` makes one, and `tastebridge serve NAME` serves any stored model"
            problem = f"{self.project.store.database.path} holds no deployment: {advice}"
            if self.project.is_demo or not self.project.deployment_names:
                raise TastebridgeError(problem)
            log.warning(problem)

    def refresh(self) -> None:
        if not self.project.store.database.path.exists():  # It may be away for a moment; nothing was deleted from it.
            return
        with self._refreshing:
            self._take(self.project.store.models.versions())

    def _take(self, versions: list[Version]) -> None:
        wanted = self._wanted(versions)
        self._follow_filters(wanted)
        self.failed = {name: version for name, version in self.failed.items() if wanted.get(name) == version}
        retrying = time.monotonic() >= self._retry_at
        for name, version in wanted.items():
            served = name in self.current and self.current[name].version == version
            if not served and (retrying or name not in self.failed):
                self._replace(version)
        # Last, so that a deleted version's successor takes over without a gap.
        stored = {(version.reference, version.digest) for version in versions}
        for name, live in self.current.items():
            if (live.version.reference, live.version.digest) not in stored:
                with self._changing:
                    self.current = {other: kept for other, kept in self.current.items() if other != name}
                log.info(f"{live.version.reference} was deleted, and is no longer served.")

    def _follow_filters(self, wanted: dict[str, Version]) -> None:
        """New filters hold at once for what is being served, even if the current version is slow to load, or cannot."""
        for name, live in self.current.items():
            if name in wanted and (digest := wanted[name].filters_digest) != live.version.filters_digest:
                filters = self.project.store.models.filters(name)
                with self._changing:
                    self.current = self.current | {name: self.current[name].with_filters(filters, digest)}
                log.info(f"Serving {live.version.reference} with new filters.")

    def _replace(self, version: Version) -> None:
        try:
            live = self._load(version)
            with self._changing:
                self.current = self.current | {version.name: live}
            self.failed = {name: failed for name, failed in self.failed.items() if name != version.name}
        except TastebridgeError as error:
            if version.name not in self.failed:
                log.error(f"{error}. What was being served stays.")
            self.failed, self._retry_at = self.failed | {version.name: version}, time.monotonic() + RETRY_SECONDS

    def follow_events(self) -> None:
        """Bring what is being served up to date with the store's events."""
        if not self.project.store.database.path.exists():
            return
        with self._following:
            marks = self.project.store.events.marks()
            for name, opened in [(name, live.opened) for name, live in self.current.items()]:
                if opened.catch_up(marks):
                    for target in opened.model.targets.values():  # So that no request waits for the new index.
                        target.recommend(target.labels.users.listed[:1])
                with self._changing:
                    if (
                        (live := self.current.get(name))
                        and live.opened is opened
                        and live.unfiltered is not opened.model
                    ):
                        self.current = self.current | {name: live.with_events()}

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Events have a thread of their own, so that they do not wait while a version loads."""
        stopped = threading.Event()

        def watch(look: Callable[[], None], seconds: float, subject: str) -> None:
            reported = None
            while not stopped.wait(seconds):
                try:
                    look()
                    reported = None
                except Exception as error:  # A store that is away for a while must not end the watch.
                    if reported != (reported := describe(error)):
                        log.error(f"Cannot look for new {subject}: {reported}")

        for job in ((self.refresh, POLL_SECONDS, "versions"), (self.follow_events, EVENT_POLL_SECONDS, "events")):
            threading.Thread(target=watch, args=job, name=f"tastebridge-new-{job[-1]}", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _wanted(self, versions: list[Version]) -> dict[str, Version]:
        names = self._names or deployed_names(versions)
        return {version.name: version for version in versions if version.current and version.name in names}

    def _load(self, version: Version) -> Live:
        try:
            # A plugin file may have been edited for this version.
            opened = OpenVersion(self.project.store, self.project.reopened().catalog, version.reference)
            fitted = opened.fitted.with_filters(opened.filters)
            quick = max(map(warm_up, fitted.targets.values())) < QUICK_SECONDS
            description = Description(fitted, self.project.store.runs.get(version.run).config)
            live = Live(opened.version, opened, opened.filters, fitted, opened.fitted, fitted, quick, description)
            opened.catch_up(self.project.store.events.marks())
        except Exception as error:
            raise TastebridgeError(f"cannot serve {version.reference}: {describe(error)}") from error
        log.info(f"Serving {version.reference}.")
        return live.with_events()
