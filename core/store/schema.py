"""The store's tables. Each change of format is a new migration at the end; released ones are never edited."""

from sqlite_utils import Database, Migrations

from tastebridge.core.store.format_2 import RELINK_ROLLBACKS, add_tables, new_rows

migrations = Migrations("tastebridge")

_FIRST_TABLES = """
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    model TEXT NOT NULL,
    batch INTEGER,
    status TEXT NOT NULL,
    error TEXT,
    started TEXT NOT NULL,
    process TEXT NOT NULL,
    config TEXT NOT NULL,
    seed INTEGER NOT NULL,
    data_hash TEXT NOT NULL,
    split_hash TEXT,
    versions TEXT NOT NULL,
    timings TEXT NOT NULL
);
CREATE TABLE artifacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER REFERENCES runs (id) ON DELETE CASCADE,
    layout TEXT NOT NULL,
    digest TEXT NOT NULL,
    bytes INTEGER NOT NULL
);
CREATE INDEX artifacts_by_run ON artifacts (run);
CREATE TABLE chunks (
    artifact INTEGER NOT NULL REFERENCES artifacts (id) ON DELETE CASCADE,
    part INTEGER NOT NULL,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (artifact, part, start)
);
CREATE TABLE trials (
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    split INTEGER NOT NULL,
    condition TEXT NOT NULL,
    seconds REAL NOT NULL,
    error TEXT,
    artifact INTEGER REFERENCES artifacts (id),
    PRIMARY KEY (run, split)
);
CREATE INDEX trials_by_artifact ON trials (artifact);
CREATE TABLE metrics (
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    split INTEGER NOT NULL,
    metric TEXT NOT NULL,
    value REAL,
    PRIMARY KEY (run, split, metric)
);
CREATE TABLE models (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    current INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    artifact INTEGER NOT NULL REFERENCES artifacts (id),
    replaced INTEGER,
    PRIMARY KEY (name, version)
);
CREATE TABLE cache (
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    recipe TEXT NOT NULL,
    used REAL NOT NULL,
    artifact INTEGER NOT NULL UNIQUE REFERENCES artifacts (id) ON DELETE CASCADE
);
CREATE TABLE cache_scopes (
    key TEXT NOT NULL REFERENCES cache (key) ON DELETE CASCADE,
    scope TEXT NOT NULL,
    PRIMARY KEY (key, scope)
);
CREATE INDEX keys_by_scope ON cache_scopes (scope)
"""


@migrations()
def format_1(db: Database) -> None:
    for statement in _FIRST_TABLES.split(";"):
        db.execute(statement)


@migrations()
def format_2(db: Database) -> None:
    add_tables(db.conn, new_rows(db.conn), "main")
    db.execute(RELINK_ROLLBACKS)
