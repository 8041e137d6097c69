"""Reading, checking and changing a deployment's filters."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import EllipsisType

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading import TableFile, id_of, read_ids
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.filters import Filters, list_fault, require_listed
from tastebridge.core.project.deployment_spec import DeploymentSpec, DomainFilters
from tastebridge.core.project.project import Project
from tastebridge.core.project.registry import entry
from tastebridge.core.workflows.deployments.live_version import LiveVersion

ItemList = Iterable[str | int] | str | os.PathLike[str] | Mapping[str, object] | TableFile
"""Ids, or as in the registry a file of them: a path, or a path with settings."""
Catalogues = Mapping[str, Ids]
"""The items of each target."""
Lists = Mapping[str, ItemList | None]
"""Some of `allow` and `deny`."""


def set_filters(
    project: Project,
    name: str,
    *,
    domain: str | None = None,
    allow: ItemList | EllipsisType | None = ...,
    deny: ItemList | EllipsisType | None = ...,
    accept_unknown: bool = False,
) -> Filters:
    """Replace a deployment's `allow`, its `deny` or both, without training. None removes a list.

    With `domain` they are the lists of that target alone.
    """
    lists = {key: listed for key, listed in (("allow", allow), ("deny", deny)) if listed is not ...}
    return _replace_lists(project, name, {domain: lists}, accept_unknown, directly=True)


def apply_registry_filters(project: Project, name: str, *, accept_unknown: bool = False) -> Filters:
    """Give a deployment the filters that the registry has for it now, without training."""
    spec = entry(project.registry.deployments, "deployment", name)
    return _replace_lists(project, name, registry_lists(spec), accept_unknown, directly=False)


def registry_lists(spec: DeploymentSpec) -> dict[str | None, Lists]:
    """By domain, where None stands for all."""
    scopes: dict[str | None, DeploymentSpec | DomainFilters] = {None: spec}
    return {domain: {"allow": own.allow, "deny": own.deny} for domain, own in [*scopes.items(), *spec.domains.items()]}


def _replace_lists(
    project: Project, name: str, lists: Mapping[str | None, Lists], accept_unknown: bool, directly: bool
) -> Filters:
    models, earlier = project.store.models, project.store.models.filters(name)
    catalogues = {domain: live.labels.items for domain, live in LiveVersion.read(project, name).items()}
    read = read_filters(
        name, lists, catalogues, lambda domain, _: None if accept_unknown else earlier.lists_of(domain).ids()
    )

    def change(stored: Filters) -> Filters:
        changed = with_read_lists(replace(stored, set_directly=True) if directly else Filters(), read)
        require_some_item(name, changed, catalogues)
        return changed

    models.change_filters(name, change)
    filters = models.filters(name)
    for domain, items in catalogues.items():
        offered, where = int(filters.within(domain).mask(items).sum()), f" in {domain}" * (len(catalogues) > 1)
        logging.getLogger("tastebridge").info(f"'{name}' now offers {offered:,} of its {len(items):,} items{where}.")
    return filters


def read_filters(
    name: str,
    lists: Mapping[str | None, Lists],
    catalogues: Catalogues,
    accepted: Callable[[str | None, Ids], set[str] | None],
) -> dict[str | None, dict[str, list[str] | None]]:
    """The ids of each domain's lists, checked against its items. `accepted` is as for `read_lists`, by domain."""
    spellings, read = {plain(domain): domain for domain in catalogues}, {}
    for given, own in lists.items():
        if given is not None and plain(given) not in spellings:
            raise TastebridgeError(f"the filters of '{name}': {unknown('domain', given, catalogues)}")
        domain = given and spellings[plain(given)]
        items = catalogues[domain] if domain else all_items(catalogues)
        read[domain] = read_lists(f"{name}' in '{domain}" if domain else name, own, items, accepted(domain, items))
    for key, listed in read.get(None, {}).items():
        _refuse_ambiguous(listed or [], catalogues, f"the {key} list of '{name}'")
    return read


def with_read_lists(filters: Filters, read: Mapping[str | None, Mapping[str, list[str] | None]]) -> Filters:
    for domain, lists in read.items():
        own = filters.lists_of(domain)
        filters = filters.with_lists(domain, lists.get("allow", own.allow), lists.get("deny", own.deny))
    return filters


def all_items(catalogues: Catalogues) -> Ids:
    first, *others = dict.fromkeys(catalogues.values())
    return Ids.of(name for items in (first, *others) for name in items.names) if others else first


def _refuse_ambiguous(listed: Iterable[str], catalogues: Catalogues, origin: str) -> None:
    """Book 7 is not album 7. Domains that share their items have one catalogue, and so no such ids."""
    distinct = {items: domain for domain, items in catalogues.items()}
    for item in listed if len(distinct) > 1 else ():
        if len(owners := [domain for items, domain in distinct.items() if item in items]) > 1:
            raise TastebridgeError(
                f"{origin} has {item!r:.60}, which is an item of {' and of '.join(owners)}: "
                "give the list for one of them, under the deployment's `domains` or with --in"
            )


def read_lists(
    name: str, lists: Mapping[str, ItemList | None], items: Ids, accepted: set[str] | None
) -> dict[str, list[str] | None]:
    """The ids of `allow` and `deny`. `accepted` ids are right although `items` lacks them; None accepts all."""
    read: dict[str, list[str] | None] = dict.fromkeys(lists)
    for key, listed in lists.items():
        if listed is None:
            continue
        origin = f"the {key} list of '{name}'"
        if isinstance(listed, str | os.PathLike | Mapping | TableFile):
            file = validate(TableFile, listed)
            origin += f" ({file.origin})"
            require_listed(ids := read_ids(file, "item", items), origin)
        else:
            ids = [*map(id_of, listed)]
        if accepted is not None and (fault := list_fault(ids, items, accepted)):
            raise TastebridgeError(
                f"{origin} cannot be used: {fault}. If these are items still to come, give --accept-unknown once"
            )
        if absent := [each for each in ids if each not in items]:
            logging.getLogger("tastebridge").info(
                f"In {origin}, {len(absent):,} of {counted(len(ids), 'items')} {agreeing(len(absent), 'is', 'are')} "
                f"not in the data, such as {absent[0]!r:.60}."
            )
        read[key] = sorted(set(ids))
    return read


def require_some_item(name: str, filters: Filters, catalogues: Catalogues) -> None:
    for domain, items in catalogues.items():
        if not filters.within(domain).mask(items).any():
            where = f" in {domain}" * (len(catalogues) > 1)
            raise TastebridgeError(f"the filters of '{name}' leave none of its {len(items):,} items{where}")


def merged_on_import(stored: Filters, imported: Filters) -> Filters:
    """A file may be older than a denial, so importing it lifts none. Nor does it replace an `allow` set directly."""
    merged = stored
    for domain in imported.scopes:
        old, new = stored.lists_of(domain), imported.lists_of(domain)
        keeps_allow = new.allow is None or (stored.set_directly and old.allow is not None)
        deny = sorted({*(old.deny or ()), *(new.deny or ())}) or None
        merged = merged.with_lists(domain, old.allow if keeps_allow else new.allow, deny)
    return merged
