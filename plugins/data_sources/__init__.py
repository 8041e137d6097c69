"""Built-in data sources."""

from tastebridge.core import DataSource, hookimpl
from tastebridge.plugins.data_sources.databases import DuckDb, PostgreSql, Sqlite
from tastebridge.plugins.data_sources.demo import Demo


@hookimpl
def tastebridge_data_sources() -> list[type[DataSource]]:
    return [Demo, Sqlite, DuckDb, PostgreSql]
