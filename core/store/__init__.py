"""The SQLite store of runs, metrics, models, events and cached results."""

from pathlib import Path

from tastebridge.core.store.cache import Cache
from tastebridge.core.store.database import Database
from tastebridge.core.store.events import EventTable
from tastebridge.core.store.forgotten import Forgotten
from tastebridge.core.store.models import Models
from tastebridge.core.store.runs import Runs


class Store:
    """Each call opens its own connection, so threads and processes can share a store."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.runs = Runs(self.database)
        self.cache = Cache(self.database)
        self.models = Models(self.database)
        self.events = EventTable(self.database)
        self.forgotten = Forgotten(self.database)
