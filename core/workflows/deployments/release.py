"""Putting a deployment's new version to use, and listing its versions."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, naming_domain
from tastebridge.core.base.table import Table
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.filters import Filters
from tastebridge.core.model.multi_target import AnyModel, model_of
from tastebridge.core.project.project import Project, train_targets
from tastebridge.core.project.registry import entry
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.reranker import rerankers_of
from tastebridge.core.store.artifacts import DamagedError
from tastebridge.core.store.models import DEPLOY, deployed_names
from tastebridge.core.workflows.cluster.fitting import fit_from_parts
from tastebridge.core.workflows.deployments.filtering import (
    Catalogues,
    all_items,
    read_filters,
    registry_lists,
    require_some_item,
    with_read_lists,
)
from tastebridge.core.workflows.deployments.gate import pass_gate
from tastebridge.core.workflows.deployments.live_version import LiveVersion


def deploy(
    project: Project, name: str, *, accept_smaller: bool = False, accept_unknown: bool = False, **from_parts: Any
) -> AnyModel:
    """Fit the registry's deployment `name` and make it the current version. A failure changes nothing in use.

    `accept_smaller` allows much less data than the live version's; `accept_unknown`, filters of items still to come.
    With any of the `workers`, `sample`, `partition_size` and `scratch` of `fit_from_parts`, that does the fit.
    """
    spec = entry(project.registry.deployments, "deployment", name)
    filters = earlier = project.store.models.filters(name)

    def train(choice: Choice[Method], datasets: Sequence[Dataset], labels: Labels, context: Context) -> AnyModel:
        nonlocal filters
        targets = {data.names[0]: (data, labels.with_target(place, data.shared)) for place, data in enumerate(datasets)}
        live = _live_version(project, name, list(targets))
        if not accept_smaller:
            _refuse_smaller(live, datasets, labels, spec.max_fall)

        def accepted(domain: str | None, items: Ids) -> set[str] | None:
            before = {key: version.labels.items for key, version in live.items() if domain in (None, key)}
            return None if accept_unknown else _ids_known_before(before, earlier.lists_of(domain), items)

        catalogues = {domain: ids.items for domain, (_, ids) in targets.items()}
        filters = with_read_lists(Filters(), read_filters(name, registry_lists(spec), catalogues, accepted))
        require_some_item(name, filters, catalogues)
        _protect_direct_filters(name, earlier, filters)
        rerankers = rerankers_of(spec.rerank)
        for domain, (data, ids) in targets.items():
            with naming_domain(domain if len(targets) > 1 else None):
                for reranker in rerankers:
                    reranker.check(data)
                if spec.gate:
                    dataset, seeded = project.registry.datasets[spec.dataset].testing(domain), context.child("gate")
                    pass_gate(
                        project, name, spec.gate, choice, dataset, (data, ids), live.get(domain), seeded, spec.rerank
                    )
        trained = train_targets(choice, datasets, labels, context)
        models = [replace(model, rerankers=rerankers) for model in trained.targets.values()]
        for model in models if rerankers else ():  # One that fails must do so now, while the live version is current.
            model.recommend(model.labels.users.names[:10], context=context)
        return model_of(models)

    def change(stored: Filters) -> Filters:
        """Filters that were changed during the training are newer than ours."""
        return filters if stored == earlier else stored

    fit: Callable[..., AnyModel] = partial(fit_from_parts, project) if from_parts else project.fit
    model = fit(name, spec.dataset, spec.model, seed=spec.seed, kind=DEPLOY, train=train, filters=change, **from_parts)
    return model.with_filters(project.store.models.filters(name))


def _live_version(project: Project, name: str, targets: list[str]) -> dict[str, LiveVersion]:
    """By target, under the new version's name for it. A sole target follows a sole target, whatever it is called."""
    if all(version.name != name for version in project.store.models.versions()):
        return {}
    try:
        live = LiveVersion.read(project, name)
    except DamagedError as error:  # A new version is the cure.
        logging.getLogger("tastebridge").warning(f"{error}, so the new version is not compared with it.")
        return {}
    spellings = {plain(domain): domain for domain in targets}
    names = targets if len(live) == len(targets) == 1 else [spellings.get(plain(domain), domain) for domain in live]
    return dict(zip(names, live.values(), strict=True))


def _refuse_smaller(live: dict[str, LiveVersion], datasets: Sequence[Dataset], labels: Labels, max_fall: float) -> None:
    by_name, falls = {data.names[0]: data for data in datasets}, []
    for domain, version in live.items():
        if domain in by_name:
            falls += [
                f"{domain}: " * (len(by_name) > 1) + fall for fall in version.falls(by_name[domain], labels, max_fall)
            ]
        else:
            falls.append(f"'{domain}' is a target no more")
    if falls:
        raise TastebridgeError(
            f"the data is much smaller than that of {version.reference}: {', '.join(falls)}. Nothing was changed. "
            "If that is right, give --accept-smaller, or raise the deployment's `max_fall`"
        )


def _ids_known_before(live: Catalogues, filters: Filters, items: Ids) -> set[str]:
    """Ids that are right even if `items` lacks them: an item that is withdrawn often leaves the data too.

    That does not hold for an id that the data now spells differently, nor when most of the ids have changed.
    """
    if not live:
        return filters.ids()
    before = all_items(live)
    if (items.rows(before.names) < 0).mean() > 0.5:
        return set()
    absent = {name for name in (*before.names, *filters.ids()) if name not in items}
    return absent - {name for name, twin in items.lookalikes.pairs(absent) if twin not in before}


def _protect_direct_filters(name: str, stored: Filters, wanted: Filters) -> None:
    """An item that was withdrawn in a hurry must not come back with the next routine deploy."""
    for domain in stored.scopes if stored.set_directly else ():
        old, new = stored.lists_of(domain), wanted.within(domain) if domain else wanted
        lifts_denial = not set(old.deny or ()) <= set(new.deny or ())
        allows_more = old.allow is not None and (new.allow is None or not set(new.allow) <= set(old.allow))
        if lifts_denial or allows_more:
            raise TastebridgeError(
                f"the filters of '{name}' were set directly, and the registry's would offer items that they hold back: "
                f"add them to the registry, or run `tastebridge deploy {name} --filters` to take the registry's"
            )


def version_table(project: Project, name: str | None = None) -> Table:
    """A row per version of one stored model, or of every deployment."""
    versions = project.store.models.versions()
    names = deployed_names(versions) if name is None else {project.store.models.find(name).name}
    columns = ("name", "version", "current", "method", "run", "started")
    return Table({key: [getattr(version, key) for version in versions if version.name in names] for key in columns})
