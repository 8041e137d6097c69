"""A registry, its plugins and its store: what every command works on."""

import contextlib
import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tastebridge.core.base import defaults
from tastebridge.core.base.catalog import COMMAND, Catalog, PluginFile, installed_catalog, library_versions
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context, Progress, all_cores, no_progress, using_threads
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.base.table import Table
from tastebridge.core.data.amendments import Amendments
from tastebridge.core.data.attribute_options import with_attributes
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec, settings_of
from tastebridge.core.model.forgetting import users_by_domain
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel, model_of
from tastebridge.core.model.query import IdList
from tastebridge.core.project.document import Document
from tastebridge.core.project.event_export import event_summary, export_events
from tastebridge.core.project.events import add_events, require_plain_name
from tastebridge.core.project.forgetting import Forgetting, forget, revised, users_to_forget
from tastebridge.core.project.probes import take_probe
from tastebridge.core.project.registry import ModelSpec, Registry, entry
from tastebridge.core.project.stored_model import OpenVersion, pack_model
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.predictor import Predictor, check_targets
from tastebridge.core.stages.reranker import Reranker, rerankers_of
from tastebridge.core.store import Store
from tastebridge.core.store.events import Receipt
from tastebridge.core.store.filters import FilterChange
from tastebridge.core.store.models import Version
from tastebridge.core.store.runs import Run

REGISTRY_NAME = "registry.yaml"
DEMO_REGISTRY = Path(__file__).parents[2] / REGISTRY_NAME
log = logging.getLogger("tastebridge")
Trainer = Callable[[Choice[Method], Sequence[Dataset], Labels, Context], AnyModel]
"""It gets a dataset for each target, and the ids of the first."""


def train_targets(choice: Choice[Method], datasets: Sequence[Dataset], labels: Labels, context: Context) -> AnyModel:
    predictors, shared = Predictor.fit_targets(choice, datasets, context), datasets[0].shared
    return model_of([Model(each, labels.with_target(place, shared)) for place, each in enumerate(predictors)])


class Project:
    """Without arguments: `registry.yaml` in the current folder, or else the demo's, and the store that it names."""

    def __init__(
        self,
        registry: str | os.PathLike[str] | None = None,
        store: str | os.PathLike[str] | None = None,
        *,
        threads: int | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.is_demo = registry is None and not Path(REGISTRY_NAME).exists()
        self._path = Path(registry or REGISTRY_NAME)
        self._store_path = store or os.environ.get("TASTEBRIDGE_STORE")
        self._threads = threads or all_cores()
        self._progress = progress

    def reopened(self) -> "Project":
        """The same store, with the registry and its plugin files read afresh."""
        return Project(**self.arguments(), progress=self._progress)

    def arguments(self) -> dict[str, Any]:
        """With which another process opens the same project, from the same folder."""
        registry = None if self.is_demo else str(self._path)
        return {"registry": registry, "store": str(self.store.database.path), "threads": self._threads}

    @cached_property
    def _document(self) -> Document:
        return Document.read(DEMO_REGISTRY if self.is_demo else self._path)

    def _validated(self, content: object, **context: object) -> Registry:
        return validate(Registry, content or {}, self._document.locate, folder=self._path.parent, **context)

    @cached_property
    def _header(self) -> Registry:
        """The part that must be read before plugins load. Using a stored model needs no more."""
        if self.is_demo:
            return validate(Registry, {})
        content = self._document.content
        if isinstance(content, dict):
            content = {key: value if key in ("store", "plugins") else {} for key, value in content.items()}
        return self._validated(content)

    @cached_property
    def catalog(self) -> Catalog:
        plugins = self._header.plugins
        if plugins.files or plugins.disable:
            catalog = Catalog(map(PluginFile.read, plugins.files), plugins.disable)
        else:
            catalog = installed_catalog()
        catalog.report_problems()
        return catalog

    @cached_property
    def installed_commands(self) -> dict[str, Any]:
        """Of the packages that the registry leaves enabled, if it can be read. No plugin file runs."""
        try:
            disable = self._header.plugins.disable
        except TastebridgeError:
            disable = ()
        return (Catalog(disable=disable) if disable else installed_catalog()).named(COMMAND)

    @cached_property
    def registry(self) -> Registry:
        methods, content = self.catalog.named(Method.stage), self._document.content or {}
        names = {key: [*content[key]] if isinstance(content.get(key), dict) else [] for key in ("datasets", "models")}
        names["models"] += methods
        return self._validated(content, catalog=self.catalog, names=names)

    @property
    def deployment_names(self) -> list[str]:
        """Read without validating the registry, since a server needs neither its data nor its models."""
        content = self._document.content
        section = content.get("deployments") if isinstance(content, dict) else None
        return list(section) if isinstance(section, dict) else []

    @cached_property
    def store(self) -> Store:
        return Store(Path(self._store_path or self._header.store).expanduser())

    def context(self, seed: int = 0) -> Context:
        return Context(seed, self._threads, self._progress)

    def versions(self) -> dict[str, str]:
        """Of every plugin's distribution, and of the libraries that results depend on."""
        return self.catalog.versions() | library_versions()

    def model_settings(self, name: str) -> dict[str, Any]:
        """A model as the registry spells it, or a method with its defaults."""
        models = {} if self.is_demo and name in self.catalog.named(Method.stage) else self.registry.models
        written = self._document.content["models"][name] if name in models else name
        return dict(written) if isinstance(written, Mapping) else {"method": written}

    def method(self, model: object) -> Choice[Method]:
        """Validate a model given by name, as settings, or as a component."""
        settings = self.model_settings(model) if isinstance(model, str) else model
        return validate(ModelSpec, {"model": settings}, catalog=self.catalog, folder=self._path.parent).model

    def dataset(self, dataset: object) -> DatasetSpec:
        """Validate a dataset given by name or as a registry entry."""
        if isinstance(dataset, str):
            return entry(self.registry.datasets, "dataset", dataset)
        return validate(DatasetSpec, dataset, catalog=self.catalog)

    def rerankers(self, given: object) -> tuple[Reranker, ...]:
        """Re-rankers by name or as settings, for a query's `rerank`; those of the registry's plugin files too."""
        return rerankers_of(given, self.catalog)

    def fit(
        self,
        name: str,
        dataset: object,
        model: object = defaults.METHOD,
        *,
        seed: int = 0,
        kind: str = "fit",
        train: Trainer = train_targets,
        filters: FilterChange | None = None,
        load: Callable[..., tuple[Dataset, Labels]] = load_dataset,
    ) -> AnyModel:
        """Fit a model and store it under `name`. `dataset` and `model` are registry entries or their names.

        It is also fitted on the events that are stored for the name.
        """
        self.store.models.check_name(name, kind)
        choice, started = self.method(model), time.perf_counter()
        spec = self.dataset(dataset)
        with using_threads(self._threads):
            data, labels = load(spec, amendments=(amendments := self.amendments(name)))
        # A sample leaves the stored events fresh, since they are all that it knows of the users outside it.
        trained_through = amendments.events.last if amendments.events and not labels.sample else 0
        del amendments
        check_targets(choice, datasets := data.each_target(spec.target_count(data)))
        loaded = time.perf_counter()
        config = {"dataset": spec.model_dump(mode="json"), "model": choice.settings()}
        run = Run(kind, name, choice.component.name, config, seed, fingerprint((data, labels)), self.versions())
        with self.store.runs.recording([run]) as (run_id,), using_threads(self._threads):
            fitted = train(choice, datasets, labels, self.context(seed))
            timings = {"read": loaded - started, "fit": time.perf_counter() - loaded}
            probe = take_probe(fitted, choice)
            without = partial(revised, fitted, probe, self.catalog)
            stored = self.store.models.add(
                name,
                pack_model(fitted),
                run_id,
                timings,
                probe,
                filters,
                trained_through=trained_through,
                without=without,
            )
        for domain, target in fitted.targets.items():
            if summary := target.predictor.method.summary():
                log.info(summary if len(datasets) == 1 else f"In {domain}: {summary}")
        self.report_stored(stored)
        return fitted

    def report_stored(self, stored: Version) -> None:
        log.info(f"Stored '{stored.name}', version {stored.version} (run {stored.run}), in {self.store.database.path}.")

    def load(self, name: str) -> AnyModel:
        """The current model of that name, or with `name@2` an earlier version, with the name's filters and events."""
        opened = OpenVersion(self.store, self.catalog, name)
        opened.catch_up(self.store.events.marks())
        return opened.model.with_filters(opened.filters)

    def amendments(self, name: str | None = None) -> Amendments:
        """What the store changes in any data that is read; with a `name`, that name's events are added too."""
        return Amendments(self.store.forgotten.test(), None if name is None else self.store.events.all(name))

    def add_events(
        self, name: str, events: object, *, domain: str | None = None, accept_unknown: bool = False
    ) -> Receipt:
        """Store events for a model: a file, a frame, or a list of dicts with a `user` and an `item` each."""
        require_plain_name(name)
        with using_threads(self._threads):
            return add_events(self.store, name, self.load(name), events, domain, accept_unknown)

    def event_summary(self, name: str) -> Table:
        """For each domain: its stored events, those of them that the current version was not fitted on, and when."""
        return event_summary(self.store, name)

    def export_events(
        self,
        name: str,
        path: str | os.PathLike[str],
        *,
        before: object = None,
        domain: str | None = None,
        prune: bool = False,
    ) -> int:
        """Write a name's stored events to a file, and with `prune` then delete them. Gives their number."""
        return export_events(self.store, name, path, before, domain, prune)

    def forget(self, users: IdList | dict[str, Any]) -> Forgetting:
        """Remove users from every version, event and run in the store, and from later fits."""
        return forget(self.store, self.catalog, users_to_forget(users, self._known_users))

    def unforget(self, users: IdList | dict[str, Any]) -> None:
        """Let later fits and events have these users again. Nothing that was removed comes back."""
        self.store.database.require()
        count = self.store.forgotten.remove(users_to_forget(users, lambda: Ids([])))
        log.info(f"{counted(count, 'users')} {agreeing(count, 'is', 'are')} no longer left out.")

    def _known_users(self) -> Ids:
        """Of every version that can be loaded, and of its fresh events. `forget` itself reports the others."""
        names: set[str] = set()
        for version in self.store.models.versions():
            with contextlib.suppress(TastebridgeError):
                opened = OpenVersion(self.store, self.catalog, version.reference)
                if version.current:
                    opened.catch_up(self.store.events.marks())
                for target in opened.model.targets.values():
                    names.update(target.user_ids(None), *(ids.listed for ids in users_by_domain(target)[1:]))
        return Ids.of(names)


def fit(
    target: object = (),
    source: object = (),
    *,
    data: object = (),
    shared: str = "users",
    criteria: Sequence[str | int] = (),
    goal: str | Sequence[str] = (),
    item_attributes: object = None,
    user_attributes: object = None,
    method: object = defaults.METHOD,
    seed: int = 0,
    threads: int | None = None,
    **settings: object,
) -> AnyModel:
    """Fit a model without storing it. A domain is a path, a data frame, a sparse matrix or a registry's file entry.

    In place of `target`, `data` makes every domain one: a dict of them by name, or a table with a `domain` column.
    """
    spec = validate(ModelSpec, {"model": {"method": method, **settings} if settings else method, "seed": seed})
    dataset = validate(DatasetSpec, {"target": target, "data": data, "source": source, "shared": shared, "goal": goal})
    entry = dict(dataset)
    if criteria:
        key, files = ("data", dataset.data) if dataset.data else ("target", dataset.target_parts)
        entry[key] = [settings_of(file, criteria=criteria) for file in files]
    dataset = validate(DatasetSpec, with_attributes(entry, item_attributes, user_attributes))
    with using_threads(threads):
        loaded, labels = load_dataset(dataset)
    datasets = loaded.each_target(dataset.target_count(loaded))
    return train_targets(spec.model, datasets, labels, Context(spec.seed, threads or all_cores()))
