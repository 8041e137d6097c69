"""The versions being served. A new one is loaded and warmed beside the old, and then takes its place."""

import contextlib
import functools
import logging
import statistics
import threading
import time
import timeit
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tastebridge.core.base.errors import TastebridgeError, describe
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.project.project import Project
from tastebridge.core.serving import replies
from tastebridge.core.serving.description import Description, domains
from tastebridge.core.serving.schemas import ListQuery, ListRequest, Pair, PredictionRequest, RatedItem
from tastebridge.core.store.models import Version, deployed_names

POLL_SECONDS = 0.5
RETRY_SECONDS = 30
QUICK_SECONDS = 0.002
# The server's log: ours says each thing only once, and hears of every unknown user.
log = logging.getLogger("uvicorn.error")


@dataclass(frozen=True)
class Live:
    version: Version
    model: AnyModel
    quick: bool
    """One user's list costs so little that handing it to a thread would slow everyone down."""
    description: Description

    @functools.cached_property
    def batches_exactly(self) -> bool:
        """Factors are summed in one order; other methods' last digits may depend on who else is in the batch."""
        return all(target.predictor.method.ranking_factors() is not None for target in self.model.targets.values())


class LiveModels:
    """The current version of each of `names`; without names, of every deployment in the store."""

    def __init__(self, project: Project, names: Sequence[str] = ()) -> None:
        self._project, self._names = project, set(names)
        self.current: dict[str, Live] = {}
        """Replaced, never changed, so that a request sees one version from start to end."""
        self.failed: dict[str, Version] = {}
        """Current versions that could not be loaded."""
        self._retry_at = 0.0

    def start(self) -> None:
        """The first load, in which any fault stops the server."""
        for name in self._names:
            if "@" in name:
                raise TastebridgeError(f"`serve` follows the current version: give the name alone, not '{name}'")
            self._project.store.models.find(name)
        wanted = self._wanted(self._project.store.models.versions())
        self.current = {name: self._load(version) for name, version in wanted.items()}
        if not self.current:
            advice = "`tastebridge deploy NAME` makes one, and `tastebridge serve NAME` serves any stored model"
            problem = f"{self._project.store.database.path} holds no deployment: {advice}"
            if self._project.is_demo or not self._project.deployment_names:
                raise TastebridgeError(problem)
            log.warning(problem)

    def refresh(self) -> None:
        if not self._project.store.database.path.exists():  # It may be away for a moment; nothing was deleted from it.
            return
        versions = self._project.store.models.versions()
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
                self.current = {other: kept for other, kept in self.current.items() if other != name}
                log.info(f"{live.version.reference} was deleted, and is no longer served.")

    def _follow_filters(self, wanted: dict[str, Version]) -> None:
        """New filters hold at once for what is being served, even if the current version is slow to load, or cannot."""
        for name, live in self.current.items():
            if name in wanted and (digest := wanted[name].filters_digest) != live.version.filters_digest:
                model = live.model.with_filters(self._project.store.models.filters(name))
                version = replace(live.version, filters_digest=digest)
                self.current = self.current | {name: replace(live, version=version, model=model)}
                log.info(f"Serving {version.reference} with new filters.")

    def _replace(self, version: Version) -> None:
        try:
            self.current = self.current | {version.name: self._load(version)}
            self.failed = {name: failed for name, failed in self.failed.items() if name != version.name}
        except TastebridgeError as error:
            if version.name not in self.failed:
                log.error(f"{error}. What was being served stays.")
            self.failed, self._retry_at = self.failed | {version.name: version}, time.monotonic() + RETRY_SECONDS

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        stopped = threading.Event()

        def watch() -> None:
            reported = None
            while not stopped.wait(POLL_SECONDS):
                try:
                    self.refresh()
                    reported = None
                except Exception as error:  # A store that is away for a while must not end the watch.
                    if reported != (reported := describe(error)):
                        log.error(f"Cannot look for new versions: {reported}")

        threading.Thread(target=watch, name="tastebridge-versions", daemon=True).start()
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
            model = self._project.reopened().load(version.reference)
            description = Description(model, self._project.store.runs.get(version.run).config)
            live = Live(version, model, max(map(_warm_up, model.targets.values())) < QUICK_SECONDS, description)
        except Exception as error:
            raise TastebridgeError(f"cannot serve {version.reference}: {describe(error)}") from error
        log.info(f"Serving {version.reference}.")
        return live


def _warm_up(model: Model) -> float:
    """Ask one of each kind of question, to compile kernels and fill caches. Gives the seconds that a list takes."""
    names = model.labels.users.names
    users, item = names[:: max(len(names) // 8, 1)][:8], model.labels.items.names[0]
    replies.lists(model, ListRequest(users=[*users, "\0"], explain=True))
    pairs = [Pair(user=user, item=item) for user in users]
    replies.predictions(model, PredictionRequest(pairs=pairs))
    with contextlib.suppress(TastebridgeError):  # Not every method has intervals, or takes a history.
        replies.predictions(model, PredictionRequest(pairs=pairs, interval=0.8))
    with contextlib.suppress(TastebridgeError):
        model.similar(item)
    for domain, (_, ids) in domains(model).items():
        with contextlib.suppress(TastebridgeError):
            replies.lists(model, ListRequest(history=[RatedItem(item=ids.names[0], domain=domain)], explain=True))
    lists = [functools.partial(replies.lists, model, ListQuery(user=user)) for user in users]
    # CPU time, since this thread may be waiting its turn beside a busy server.
    return statistics.median(timeit.timeit(one_list, timer=time.thread_time, number=1) for one_list in lists)
