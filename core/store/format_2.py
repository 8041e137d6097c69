"""What format 2 adds to a store of format 1. It reads stored models as plain JSON, so it needs no plugin."""

import contextlib
import json
import sqlite3
from collections.abc import Sequence
from typing import Any

from tastebridge.core.base.packing import Packed
from tastebridge.core.model.filters import Filters
from tastebridge.core.store.artifacts import DamagedError, read_artifact
from tastebridge.core.store.filters import filter_row

TableRows = dict[str, list[tuple[Any, ...]]]
_TABLES = {
    "deployments": "name TEXT PRIMARY KEY, digest TEXT NOT NULL, filters TEXT NOT NULL",
    "last_versions": "name TEXT PRIMARY KEY, version INTEGER NOT NULL",
    "probes": "run INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, probe TEXT NOT NULL",
    "events": """
        number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, stored_at REAL NOT NULL, id TEXT,
        domain TEXT NOT NULL, user TEXT NOT NULL, item TEXT NOT NULL,
        rating REAL, time REAL, event TEXT, count REAL, criteria TEXT
    """,
    "trained_events": "run INTEGER PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, last INTEGER NOT NULL",
    "forgotten": "hash INTEGER PRIMARY KEY, owner INTEGER",
    "erasures": "count INTEGER NOT NULL, key BLOB NOT NULL",
}
_DEPLOYED = "SELECT DISTINCT models.name FROM models JOIN runs ON runs.id = run WHERE kind = 'deploy'"
_CURRENT_FIRST = """
SELECT artifact FROM models JOIN runs ON runs.id = run
WHERE models.name = ? AND kind = 'deploy' ORDER BY current DESC, version DESC
"""
RELINK_ROLLBACKS = f"""
UPDATE models AS later SET replaced = (
    SELECT max(version) FROM models JOIN runs ON runs.id = run
    WHERE models.name = later.name AND version < later.replaced
    AND (kind = 'deploy' OR models.name NOT IN ({_DEPLOYED}))
) WHERE replaced NOT IN (SELECT version FROM models WHERE name = later.name)
"""
"""Format 1 let a version go on naming a deleted one as the version to return to."""


def new_rows(connection: sqlite3.Connection) -> TableRows:
    """The first rows of the new tables, from the old ones."""
    deployments = []
    for (name,) in connection.execute(_DEPLOYED).fetchall():
        masks = []
        for (artifact,) in connection.execute(_CURRENT_FIRST, [name]).fetchall():
            with contextlib.suppress(DamagedError):  # A damaged model must not lock the others away.
                masks.append(offered_items(read_artifact(connection, artifact, name)))
        deployments.append(filter_row(name, filters_of_masks(masks)))
    last_versions = connection.execute("SELECT name, max(version) FROM models GROUP BY name").fetchall()
    return {"deployments": deployments, "last_versions": last_versions}


def add_tables(connection: sqlite3.Connection, rows: TableRows, schema: str) -> None:
    """In the schema `temp` they last as long as the connection, and the file is not written."""
    for table, columns in _TABLES.items():
        connection.execute(f"CREATE TABLE {schema}.{table} ({columns})")
        for row in rows.get(table, ()):
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    connection.execute(f"CREATE UNIQUE INDEX {schema}.events_by_id ON events (name, id) WHERE id NOT NULL")


def offered_items(packed: Packed) -> dict[str, bool]:
    """For each item of a model of format 1, whether it could be recommended. Empty if it had no filters."""

    def fields(record: Any) -> Any:
        return record["record"][1]["dict"]

    model = fields(json.loads(packed.manifest))
    if model["offered"] is None:
        return {}
    names = fields(fields(model["labels"])["items"])["names"]
    return dict(zip(names, packed.arrays[model["offered"]["array"]].tolist(), strict=True))


def filters_of_masks(masks: Sequence[dict[str, bool]]) -> Filters:
    """Filters from the `offered_items` of a deployment's versions, the current one first.

    A mask does not tell whether `allow` or `deny` made it, so it becomes the shorter of the two lists. Of an item that
    the current version does not know, the latest version that does decides.
    """
    if not masks or not masks[0]:
        return Filters()
    offered = {name: verdict for mask in reversed(masks) for name, verdict in mask.items()}
    if sum(masks[0].values()) < len(masks[0]) / 2:
        return Filters(allow=sorted(name for name in offered if offered[name]))
    return Filters(deny=sorted(name for name in offered if not offered[name]))
