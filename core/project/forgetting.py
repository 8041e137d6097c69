"""Takes users out of everything that a store holds."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import Packed
from tastebridge.core.data.amendments import ForgottenTest
from tastebridge.core.model.forgetting import linked_ids, without_users
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.project.probes import retaken_probe
from tastebridge.core.project.stored_model import pack_model, unpack_model
from tastebridge.core.store import Store
from tastebridge.core.store.models import Revision

log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class Forgetting:
    """What the users were taken out of."""

    versions: int
    events: int


def forget(store: Store, catalog: Catalog, users: Sequence[str]) -> Forgetting:
    """Each step is a transaction of its own, and a second call finishes what a first one could not."""
    store.database.require()
    wanted, changed, faults = set(users), 0, []
    store.forgotten.add(users)
    deleted = store.events.delete_users(users)

    def are_forgotten(names: Sequence[str]) -> Mask:
        return np.array([name in wanted for name in names], bool)

    def revise(linked: list[tuple[str, str]], packed: Packed, probe: dict[str, Any] | None) -> Revision | None:
        model = unpack_model(packed, catalog)
        linked += linked_ids(model, are_forgotten)
        return revised(model, probe, catalog, are_forgotten)

    quoted = [json.dumps(user).encode() for user in users]
    for version in store.models.versions():
        linked: list[tuple[str, str]] = []
        try:
            changed += store.models.revise(version, quoted, partial(revise, linked))
        except TastebridgeError as error:
            faults.append(f"{version.reference} (run {version.run}): {error}")
        for domain, user in linked:
            deleted += store.events.delete_users([user], version.name, domain)
    store.runs.blank_out(users)
    store.models.drop_unused_files()
    store.cache.clear()  # This also writes the file anew, without what was left in its free space.
    if faults:
        raise TastebridgeError(
            f"they are forgotten everywhere but in {'; '.join(faults)}. Mend that, or delete the run, and forget again"
        )
    log.info(f"Took them out of {changed:,} versions and {deleted:,} events. Later fits will leave them out.")
    return Forgetting(changed, deleted)


def revised(
    model: AnyModel, probe: dict[str, Any] | None, catalog: Catalog, are_forgotten: ForgottenTest
) -> Revision | None:
    """What to store in place of a model that holds forgotten users; None if it holds none."""
    if (erased := without_users(model, are_forgotten)) is None:
        return None
    return pack_model(erased), retaken_probe(erased, probe, catalog)
