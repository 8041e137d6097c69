"""The table of deployments: a row for each name, with the filters that hold for all its versions."""

import hashlib
import json
import sqlite3
from collections.abc import Callable

from tastebridge.core.model.filters import Filters

FilterChange = Callable[[Filters], Filters]
"""From the stored filters to the new ones. It runs inside the transaction, so that no other change is lost."""


def filter_row(name: str, filters: Filters) -> tuple[str, str, str]:
    """The digest lets a server look for changes without reading long lists."""
    text = json.dumps(filters.to_json())
    return name, hashlib.sha256(text.encode()).hexdigest()[:16], text


def read_filters(connection: sqlite3.Connection, name: str) -> Filters:
    row = connection.execute("SELECT filters FROM deployments WHERE name = ?", [name]).fetchone()
    return Filters.from_json(json.loads(row[0])) if row else Filters()


def change_filters(connection: sqlite3.Connection, name: str, change: FilterChange | None) -> None:
    """This also makes `name` a deployment."""
    stored = read_filters(connection, name)
    row = filter_row(name, change(stored) if change else stored)
    connection.execute("INSERT OR REPLACE INTO deployments VALUES (?, ?, ?)", row)
