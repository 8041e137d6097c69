"""Stored models by name. Storing under a name in use adds a version; `name@2` means an earlier one."""

import sqlite3
from dataclasses import dataclass

from tastebridge.core.errors import TastebridgeError, unknown
from tastebridge.core.packing import Packed
from tastebridge.core.store.artifacts import read_artifact, write_artifact
from tastebridge.core.store.database import Database
from tastebridge.core.store.runs import finish_run


@dataclass(frozen=True)
class Version:
    name: str
    version: int
    current: bool
    run: int
    artifact: int


def check_model_name(name: str) -> None:
    if not name or not name.isprintable() or "@" in name or "/" in name:
        raise TastebridgeError(f"{name!r} cannot name a model: use printable text without '@' or '/'")


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, packed: Packed, run: int, timings: dict[str, float]) -> Version:
        """In one transaction: store a model, make it current, and finish its run."""
        with self._database.writing() as database:
            artifact = write_artifact(database, packed, run)
            (latest,) = database.execute("SELECT max(version) FROM models WHERE name = ?", [name]).fetchone()
            version = Version(name, (latest or 0) + 1, True, run, artifact)
            database.execute("UPDATE models SET current = 0 WHERE name = ?", [name])
            database.table("models").insert(vars(version))
            finish_run(database, run, timings)
        return version

    def versions(self) -> list[Version]:
        if not self._database.path.exists():
            return []
        with self._database.reading() as connection:
            return _versions(connection)

    def read(self, reference: str) -> tuple[Version, Packed]:
        with self._database.reading() as connection:
            version = self._find(connection, reference)
            return version, read_artifact(connection, version.artifact, f"model '{version.name}@{version.version}'")

    def _find(self, connection: sqlite3.Connection, reference: str) -> Version:
        versions = {}
        for version in _versions(connection):
            versions[f"{version.name}@{version.version}"] = version
            if version.current:
                versions[version.name] = version
        if reference not in versions:
            alike = [name for name in versions if ("@" in name) == ("@" in reference)]
            raise TastebridgeError(f"{self._database.path}: {unknown('model', reference, alike)}")
        return versions[reference]


def _versions(connection: sqlite3.Connection) -> list[Version]:
    rows = connection.execute("SELECT name, version, current, run, artifact FROM models ORDER BY name, version")
    return [Version(name, version, bool(current), run, artifact) for name, version, current, run, artifact in rows]
