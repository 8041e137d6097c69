"""Putting a deployment's new version to use, and listing its versions."""

import logging
from dataclasses import replace

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.table import Table
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.model.filters import Filters
from tastebridge.core.model.model import Model
from tastebridge.core.project.project import Project, train_model
from tastebridge.core.project.registry import entry
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.reranker import rerankers_of
from tastebridge.core.store.artifacts import DamagedError
from tastebridge.core.store.models import DEPLOY, deployed_names
from tastebridge.core.workflows.deployments.filtering import read_lists, require_some_item
from tastebridge.core.workflows.deployments.gate import pass_gate
from tastebridge.core.workflows.deployments.live_version import LiveVersion


def deploy(project: Project, name: str, *, accept_smaller: bool = False, accept_unknown: bool = False) -> Model:
    """Fit the registry's deployment `name` and make it the current version. A failure changes nothing in use.

    `accept_smaller` allows much less data than the live version's; `accept_unknown`, filters of items still to come.
    """
    spec = entry(project.registry.deployments, "deployment", name)
    filters = earlier = project.store.models.filters(name)

    def train(choice: Choice[Method], data: Dataset, labels: Labels, context: Context) -> Model:
        nonlocal filters
        live = _live_version(project, name)
        if live and not accept_smaller and (falls := live.falls(data, spec.max_fall)):
            raise TastebridgeError(
                f"the data is much smaller than that of {live.reference}: {', '.join(falls)}. Nothing was changed. "
                "If that is right, give --accept-smaller, or raise the deployment's `max_fall`"
            )
        accepted = None if accept_unknown else _ids_known_before(live, earlier, labels.items)
        lists = read_lists(name, {"allow": spec.allow, "deny": spec.deny}, labels.items, accepted)
        filters = Filters(lists["allow"], lists["deny"])
        require_some_item(name, filters, labels.items)
        _protect_direct_filters(name, earlier, filters)
        for reranker in (rerankers := rerankers_of(spec.rerank)):
            reranker.check(data)
        if spec.gate:
            dataset = project.registry.datasets[spec.dataset]
            pass_gate(project, spec.gate, choice, dataset, (data, labels), live, context.child("gate"), spec.rerank)
        model = replace(train_model(choice, data, labels, context), rerankers=rerankers)
        if rerankers:  # One that fails must do so now, while the live version is still current.
            model.recommend(labels.users.names[:10], context=context)
        return model

    def change(stored: Filters) -> Filters:
        """Filters that were changed during the training are newer than ours."""
        return filters if stored == earlier else stored

    model = project.fit(name, spec.dataset, spec.model, seed=spec.seed, kind=DEPLOY, train=train, filters=change)
    return model.with_filters(project.store.models.filters(name))


def _live_version(project: Project, name: str) -> LiveVersion | None:
    if all(version.name != name for version in project.store.models.versions()):
        return None
    try:
        return LiveVersion.read(project, name)
    except DamagedError as error:  # A new version is the cure.
        logging.getLogger("tastebridge").warning(f"{error}, so the new version is not compared with it.")
        return None


def _ids_known_before(live: LiveVersion | None, filters: Filters, items: Ids) -> set[str]:
    """Ids that are right even if `items` lacks them: an item that is withdrawn often leaves the data too.

    That does not hold for an id that the data now spells differently, nor when most of the ids have changed.
    """
    if live is None:
        return filters.ids()
    before = live.labels.items
    if (items.rows(before.names) < 0).mean() > 0.5:
        return set()
    absent = {name for name in (*before.names, *filters.ids()) if name not in items}
    return absent - {name for name, twin in items.lookalikes.pairs(absent) if twin not in before}


def _protect_direct_filters(name: str, stored: Filters, wanted: Filters) -> None:
    """An item that was withdrawn in a hurry must not come back with the next routine deploy."""
    lifts_denial = not set(stored.deny or ()) <= set(wanted.deny or ())
    allows_more = stored.allow is not None and (wanted.allow is None or not set(wanted.allow) <= set(stored.allow))
    if stored.set_directly and (lifts_denial or allows_more):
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
