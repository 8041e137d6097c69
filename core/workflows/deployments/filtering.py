"""Reading, checking and changing a deployment's filters."""

import logging
import os
from collections.abc import Iterable, Mapping
from types import EllipsisType

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading import TableFile, id_of, read_ids
from tastebridge.core.model.filters import Filters, list_fault, require_listed
from tastebridge.core.project.project import Project
from tastebridge.core.project.registry import entry
from tastebridge.core.workflows.deployments.live_version import LiveVersion

ItemList = Iterable[str | int] | str | os.PathLike[str] | Mapping[str, object] | TableFile
"""Ids, or as in the registry a file of them: a path, or a path with settings."""


def set_filters(
    project: Project,
    name: str,
    *,
    allow: ItemList | EllipsisType | None = ...,
    deny: ItemList | EllipsisType | None = ...,
    accept_unknown: bool = False,
) -> Filters:
    """Replace a deployment's `allow`, its `deny` or both, without training. None removes a list."""
    lists = {key: listed for key, listed in (("allow", allow), ("deny", deny)) if listed is not ...}
    return _replace_lists(project, name, lists, accept_unknown, directly=True)


def apply_registry_filters(project: Project, name: str, *, accept_unknown: bool = False) -> Filters:
    """Give a deployment the filters that the registry has for it now, without training."""
    spec = entry(project.registry.deployments, "deployment", name)
    return _replace_lists(project, name, {"allow": spec.allow, "deny": spec.deny}, accept_unknown, directly=False)


def _replace_lists(
    project: Project, name: str, lists: Mapping[str, ItemList | None], accept_unknown: bool, directly: bool
) -> Filters:
    models, items = project.store.models, LiveVersion.read(project, name).labels.items
    read = read_lists(name, lists, items, None if accept_unknown else models.filters(name).ids())

    def change(stored: Filters) -> Filters:
        changed = Filters(read.get("allow", stored.allow), read.get("deny", stored.deny), directly)
        require_some_item(name, changed, items)
        return changed

    models.change_filters(name, change)
    filters = models.filters(name)
    offered = int(filters.mask(items).sum())
    logging.getLogger("tastebridge").info(f"'{name}' now offers {offered:,} of its {len(items):,} items.")
    return filters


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
        if unknown := [each for each in ids if each not in items]:
            logging.getLogger("tastebridge").info(
                f"In {origin}, {len(unknown):,} of {len(ids):,} items are not in the data, such as {unknown[0]!r:.60}."
            )
        read[key] = sorted(set(ids))
    return read


def require_some_item(name: str, filters: Filters, items: Ids) -> None:
    if not filters.mask(items).any():
        raise TastebridgeError(f"the filters of '{name}' leave none of its {len(items):,} items")


def merged_on_import(stored: Filters, imported: Filters) -> Filters:
    """A file may be older than a denial, so importing it lifts none. Nor does it replace an `allow` set directly."""
    keeps_allow = imported.allow is None or (stored.set_directly and stored.allow is not None)
    deny = sorted({*(stored.deny or ()), *(imported.deny or ())}) or None
    return Filters(stored.allow if keeps_allow else imported.allow, deny, stored.set_directly)
