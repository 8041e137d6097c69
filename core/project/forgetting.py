"""Takes users out of everything that a store holds."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import Packed
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.amendments import ForgottenTest
from tastebridge.core.data.ids import UNLINKED, Ids
from tastebridge.core.data.reading import TableFile, read_ids
from tastebridge.core.model.filters import spelling_fault
from tastebridge.core.model.forgetting import linked_ids, user_links, without_users
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.model.query import IdList, ids_as_text
from tastebridge.core.project.probes import retaken_probe
from tastebridge.core.project.stored_model import pack_model, unpack_model
from tastebridge.core.store import Store
from tastebridge.core.store.database import StoreError
from tastebridge.core.store.models import Revision, Version

log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class Forgetting:
    """What the users were taken out of."""

    versions: int
    events: int
    unknown: list[str]
    """Ids that the store neither held nor had forgotten before. They are kept out of it all the same."""


def forget(store: Store, catalog: Catalog, users: Sequence[str]) -> Forgetting:
    """Each step is a transaction of its own, and a second call finishes what a first one could not."""
    store.database.require()
    removal = _Removal(store, catalog, users)
    try:
        newly_forgotten = store.forgotten.add(users)
        faults = removal.from_everything()
    except StoreError as error:
        raise StoreError(f"{error}. They are not wholly forgotten until you forget them again") from error.__cause__
    if faults:
        raise TastebridgeError(
            f"they are forgotten everywhere but in {'; '.join(faults)}. Mend that, or delete the run, and forget again"
        )
    places = f"{counted(removal.versions, 'versions')} and {counted(removal.events, 'events')}"
    log.info(f"Took them out of {places}. Later fits will leave them out.")
    if unknown := [user for user in newly_forgotten if user not in removal.found]:
        # Not a warning, which a server would write to its log, ids and all.
        log.info(f"The store held nothing of {len(unknown):,} of them, such as {unknown[0]!r:.60}: check the spelling.")
    return Forgetting(removal.versions, removal.events, unknown)


class _Removal:
    """Counts the versions and events that it takes the users out of, and notes whom it has found."""

    def __init__(self, store: Store, catalog: Catalog, users: Sequence[str]) -> None:
        self._store, self._catalog, self._users = store, catalog, set(users)
        self.versions = self.events = 0
        self.found: set[str] = set()
        self._linked_sources: dict[str, set[str]] = {}
        """By model name, those of its current version. They are noted, since unpacking a large model is slow."""

    def from_everything(self) -> list[str]:
        """Gives the versions that could not be changed, each with the cause."""
        users, faults = list(self._users), []
        for version in self._store.models.versions():
            try:
                self._from_version(version)
            except StoreError:  # Such as a full disk, which is no fault of this version.
                raise
            except TastebridgeError as error:
                faults.append(f"{version.reference} (run {version.run}): {error}")
        self._from_every_domain(users)
        self._store.runs.blank_out(users)
        self._store.models.drop_unused_files()
        self._store.cache.clear()  # This also writes the file anew, without what was left in its free space.
        return faults

    def _from_every_domain(self, users: Sequence[str]) -> None:
        """A source with links has ids of its own, so there the same id is another person, whose events stay."""
        unlinked = [user.removeprefix(UNLINKED) for user in users if user.startswith(UNLINKED)]
        for name, domain in self._store.events.domains_of([*users, *unlinked]):
            if name not in self._linked_sources:
                self._linked_sources[name] = self._read_linked_sources(name)
            self._from_events(unlinked if domain in self._linked_sources[name] else users, name, domain)

    def _read_linked_sources(self, name: str) -> set[str]:
        """Where no version can be read to tell, an id is taken to mean the same person in every domain."""
        try:
            return set(user_links(unpack_model(self._store.models.read(name).packed, self._catalog)))
        except TastebridgeError:
            return set()

    def _from_events(self, users: Sequence[str], name: str, domain: str) -> None:
        counts = self._store.events.delete_users(users, name, domain)
        self.events += counts.total()
        self.found.update(counts)

    def _from_version(self, version: Version) -> None:
        """Only the version tells their ids in linked sources, so those are seen to before it is changed."""
        links: list[tuple[str, str, str]] = []

        def change(packed: Packed, probe: dict[str, Any] | None) -> Revision | None:
            model = unpack_model(packed, self._catalog)
            if version.current:
                self._linked_sources[version.name] = set(user_links(model))
            if not links and (found := linked_ids(model, self._are_forgotten)):
                links.extend(found)
                return None
            return revised(model, probe, self._catalog, self._are_forgotten)

        quoted = [json.dumps(user).encode() for user in self._users]
        self.versions += self._store.models.revise(version, quoted, change)
        if links:
            self._store.forgotten.add_linked(version.name, links)
            for domain in {domain for domain, _, _ in links}:
                self._from_events([own for other, own, _ in links if other == domain], version.name, domain)
            self.versions += self._store.models.revise(version, quoted, change)

    def _are_forgotten(self, names: Sequence[str]) -> Mask:
        self.found.update(self._users.intersection(names))
        return np.array([name in self._users for name in names], bool)


def users_to_forget(given: IdList | dict[str, Any], known: Callable[[], Ids]) -> list[str]:
    """Forgetting cannot be undone, so a file must leave no doubt of its column, nor misspell the `known` users."""
    if isinstance(given, Path | TableFile | dict):
        file, users = validate(TableFile, given), known()
        names = read_ids(file, "user", users, must_be_sure=True)
        if fault := spelling_fault([name for name in names if name not in users], set(names), users):
            raise TastebridgeError(f"{file.origin}: {fault}. Mend the file, or give such ids with --user")
    else:
        names = ids_as_text(given, "user", Ids([]))
    if not names or "" in names:
        raise TastebridgeError("give at least one user, and none with a blank id")
    return list(dict.fromkeys(names))


def revised(
    model: AnyModel, probe: dict[str, Any] | None, catalog: Catalog, are_forgotten: ForgottenTest
) -> Revision | None:
    """What to store in place of a model that holds forgotten users; None if it holds none."""
    if (erased := without_users(model, are_forgotten)) is None:
        return None
    return pack_model(erased), retaken_probe(erased, probe, catalog)
