"""Stored models by name. Storing under a name in use adds a version; `name@2` means an earlier one."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.packing import Packed
from tastebridge.core.data.amendments import ForgottenTest
from tastebridge.core.model.filters import Filters
from tastebridge.core.store.artifacts import chunks_of, read_artifact, write_artifact
from tastebridge.core.store.database import Database
from tastebridge.core.store.filters import FilterChange, change_filters, read_filters
from tastebridge.core.store.forgotten import forgotten_test
from tastebridge.core.store.mapping import MappedFiles
from tastebridge.core.store.runs import finish_run

DEPLOY = "deploy"
Revision = tuple[Packed, dict[str, Any] | None]
"""A model and its probe."""
_MOST_SEARCHES = 100
_VERSIONS = """
SELECT models.name, version, current, replaced, models.run, artifact, artifacts.digest, kind, model, started,
    coalesce(trained_events.last, 0), deployments.digest
FROM models JOIN runs ON runs.id = models.run JOIN artifacts ON artifacts.id = artifact
LEFT JOIN trained_events ON trained_events.run = models.run
LEFT JOIN deployments ON deployments.name = models.name
ORDER BY models.name, version
"""
# Counted apart from the versions, so that a deleted version's number is not given to another model.
_COUNT_VERSION = "INSERT INTO last_versions VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET version = version + 1"


@dataclass(frozen=True)
class Version:
    name: str
    version: int
    current: bool
    replaced: int | None
    """The version that was current when this one was stored, and that a rollback returns to."""
    run: int
    artifact: int
    digest: str
    kind: str
    method: str
    started: str
    trained_through: int
    """The number of the last stored event that it was fitted on."""
    filters_digest: str | None = field(compare=False)
    """Changes with the filters of the name; None if the name is no deployment."""

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True)
class StoredModel:
    """All that loading a version takes, read in one transaction."""

    version: Version
    packed: Packed
    filters: Filters
    probe: dict[str, Any] | None


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.mapped_files = MappedFiles.beside(database.path)

    def check_name(self, name: str, kind: str) -> None:
        """Refuse, before any work, a name under which a run of this kind may not store."""
        if name in ("", ".", "..") or not name.isprintable() or "@" in name or "/" in name:
            raise TastebridgeError(f"{name!r} cannot name a model: use printable text without '@' or '/'")
        _protect_deployment(self.versions(), name, kind)

    def add(
        self,
        name: str,
        packed: Packed,
        run: int,
        timings: dict[str, float],
        probe: dict[str, Any] | None = None,
        filters: FilterChange | None = None,
        *,
        trained_through: int = 0,
        without: Callable[[ForgottenTest], Revision | None] = lambda test: None,
    ) -> Version:
        """In one transaction: store a model, make it current, set a deployment's filters, and finish the run.

        `without` gives the model without forgotten users, if it has any: they may have gone while it was being fitted.
        """
        with self._database.writing() as database:
            if are_forgotten := forgotten_test(database.conn):
                packed, probe = without(are_forgotten) or (packed, probe)
            earlier = [version for version in _versions(database.conn) if version.name == name]
            _protect_deployment(earlier, name, kind := database.table("runs").get(run)["kind"])
            # A deployment must not roll back to a plain fit, which never met its gate.
            fallbacks = [version for version in earlier if kind != DEPLOY or version.kind == DEPLOY]
            database.execute(_COUNT_VERSION, [name])
            row = {
                "name": name,
                "version": database.table("last_versions").get(name)["version"],
                "current": True,
                "replaced": next((version.version for version in fallbacks if version.current), None),
                "run": run,
                "artifact": write_artifact(database, packed, run),
            }
            database.execute("UPDATE models SET current = 0 WHERE name = ?", [name])
            database.table("models").insert(row)
            if probe is not None:
                database.execute("INSERT INTO probes VALUES (?, ?)", [run, json.dumps(probe)])
            if trained_through:
                database.execute("INSERT INTO trained_events VALUES (?, ?)", [run, trained_through])
            if kind == DEPLOY:
                change_filters(database.conn, name, filters)
            finish_run(database, run, timings)
            return self._find(database.conn, name)

    def revise(
        self, version: Version, texts: Sequence[bytes], change: Callable[[Packed, Any], Revision | None]
    ) -> bool:
        """If a version's manifest has one of `texts`, store what `change` makes of it and its probe in their place."""
        with self._database.writing() as database:
            connection = database.conn
            if (
                row := connection.execute("SELECT artifact FROM models WHERE run = ?", [version.run]).fetchone()
            ) is None:
                return False
            manifest = b"".join(data for _, _, data in chunks_of(connection, row[0], 1))
            if len(texts) < _MOST_SEARCHES and not any(text in manifest for text in texts):
                return False
            packed = read_artifact(connection, row[0], "it")
            if (revision := change(packed, _probe(connection, version.run))) is None:
                return False
            artifact = write_artifact(database, revision[0], version.run)
            connection.execute("UPDATE models SET artifact = ? WHERE run = ?", [artifact, version.run])
            connection.execute("UPDATE probes SET probe = ? WHERE run = ?", [json.dumps(revision[1]), version.run])
            connection.execute("DELETE FROM artifacts WHERE id = ?", [row[0]])
            return True

    def drop_unused_files(self) -> None:
        """Of the mapped copies, keep those of current versions."""
        try:
            self.mapped_files.keep_only({version.digest for version in self.versions() if version.current})
        except OSError as error:
            raise TastebridgeError(f"cannot clear out {self.mapped_files.folder}: {error.strerror}") from error

    def roll_back(self, name: str, to: int | None = None) -> Version:
        """Make version `to` current; by default the one that the current version replaced."""
        if self.find(name).name != name:
            raise TastebridgeError(f"give the name without a version, not '{name}'")
        with self._database.writing() as database:
            current = self._find(database.conn, name)
            if to is None and current.replaced is None:
                raise TastebridgeError(
                    f"{current.reference} replaced no version of its kind, so there is none to return to"
                )
            chosen = self._find(database.conn, f"{name}@{current.replaced if to is None else to}")
            database.execute("UPDATE models SET current = (version = ?) WHERE name = ?", [chosen.version, name])
            return self._find(database.conn, name)

    def filters(self, name: str) -> Filters:
        if not self._database.path.exists():
            return Filters()
        with self._database.reading() as connection:
            return read_filters(connection, name)

    def change_filters(self, name: str, change: FilterChange) -> None:
        with self._database.writing() as database:
            if name not in deployed_names(_versions(database.conn)):
                raise TastebridgeError(f"'{name}' is no deployment, and only a deployment has filters")
            change_filters(database.conn, name, change)

    def versions(self) -> list[Version]:
        if not self._database.path.exists():
            return []
        with self._database.reading() as connection:
            return _versions(connection)

    def find(self, reference: str) -> Version:
        with self._database.reading() as connection:
            return self._find(connection, reference)

    def read(self, reference: str) -> StoredModel:
        with self._database.reading() as connection:
            version = self._find(connection, reference)
            asked = connection, version.artifact, f"model '{version.reference}'"
            mapped = self.mapped_files.read(*asked) if version.current else None
            filters, probe = read_filters(connection, version.name), _probe(connection, version.run)
            stored = StoredModel(version, mapped or read_artifact(*asked), filters, probe)
        if mapped:
            with contextlib.suppress(TastebridgeError):
                self.drop_unused_files()
        return stored

    def _find(self, connection: sqlite3.Connection, reference: str) -> Version:
        versions = {}
        for version in _versions(connection):
            versions[version.reference] = version
            if version.current:
                versions[version.name] = version
        if reference in versions:
            return versions[reference]
        name = reference.partition("@")[0]
        if numbers := [str(version.version) for key, version in versions.items() if key.startswith(f"{name}@")]:
            raise TastebridgeError(f"there is no {reference}: the versions of '{name}' are {', '.join(numbers)}")
        names = [key for key in versions if "@" not in key]
        raise TastebridgeError(f"{self._database.path}: {unknown('model', name, names)}")


def deployed_names(versions: list[Version]) -> set[str]:
    return {version.name for version in versions if version.filters_digest is not None}


def _protect_deployment(versions: list[Version], name: str, kind: str) -> None:
    """A plain fit would go live without the deployment's gate."""
    if kind != DEPLOY and name in deployed_names(versions):
        raise TastebridgeError(f"'{name}' is a deployment: run `tastebridge deploy {name}`, or choose another name")


def _probe(connection: sqlite3.Connection, run: int) -> dict[str, Any] | None:
    row = connection.execute("SELECT probe FROM probes WHERE run = ?", [run]).fetchone()
    return None if row is None else dict(json.loads(row[0]))


def _versions(connection: sqlite3.Connection) -> list[Version]:
    rows = connection.execute(_VERSIONS)
    return [Version(name, version, bool(current), *rest) for name, version, current, *rest in rows]
