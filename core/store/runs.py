"""The record of each fit, and of each model in each experiment."""

import contextlib
import datetime
import json
import re
import socket
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import psutil

from tastebridge.core.base.errors import TastebridgeError, describe
from tastebridge.core.base.packing import Packed
from tastebridge.core.store.artifacts import read_artifact, write_artifact
from tastebridge.core.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

_JSON_COLUMNS = ("config", "versions", "timings", "process")
_IN_SERVICE = "SELECT 1 FROM models JOIN deployments USING (name) WHERE run = ? AND current"
# A rollback that would have returned to this run's version returns to the one before it.
_SKIP_IN_ROLLBACKS = """
UPDATE models SET replaced = (SELECT replaced FROM models WHERE run = ?1)
WHERE (name, replaced) IN (SELECT name, version FROM models WHERE run = ?1)
"""


@dataclass(frozen=True)
class Run:
    kind: str
    """`fit`, `experiment`, `deploy` or `import`."""
    name: str
    """The stored model's name, or the experiment's."""
    model: str
    config: dict[str, Any]
    seed: int
    data_hash: str
    versions: dict[str, str]
    split_hash: str | None = None
    timings: dict[str, float] = field(default_factory=dict)
    id: int = 0
    batch: int = 0
    """The first id among the runs that were started together."""
    status: str = "running"
    """Later `done`, `failed` or `interrupted`."""
    error: str | None = None
    started: str = ""

    @property
    def seed_count(self) -> int:
        """How many times an experiment trained the model on each split."""
        seeds = self.config.get("seeds", 1)
        return seeds if isinstance(seeds, int) else len(seeds)


@dataclass(frozen=True)
class Trial:
    """One model on one split, with one seed."""

    split: int
    """Its place among the run's trials. With several seeds, those of one split follow each other."""
    condition: str
    seconds: float
    metrics: dict[str, float]
    error: str | None = None


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextlib.contextmanager
    def recording(self, runs: Sequence[Run]) -> Iterator[list[int]]:
        """Start runs and give their ids. Those not finished when an error leaves the block are marked with it."""
        process = psutil.Process()
        stamp = {
            "id": None,
            "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "process": [socket.gethostname(), process.pid, process.create_time()],
        }
        with self._database.writing() as database:
            ids = [database.table("runs").insert(asdict(run) | stamp).last_rowid or 0 for run in runs]
            database.execute("UPDATE runs SET batch = ?1 WHERE id >= ?1", [ids[0]])
        try:
            yield ids
        except BaseException as error:
            outcome = ("failed", describe(error)) if isinstance(error, Exception) else ("interrupted", None)
            # If the store itself is the trouble, the first error is the one to report.
            with contextlib.suppress(TastebridgeError), self._database.writing() as database:
                database.execute(
                    "UPDATE runs SET status = ?, error = ? WHERE batch = ? AND status = 'running'", [*outcome, ids[0]]
                )
            raise

    def finish(self, run: int, timings: dict[str, float], error: str | None = None) -> None:
        with self._database.writing() as database:
            finish_run(database, run, timings, error)

    def add_trial(self, run: int, trial: Trial, details: Packed | None) -> None:
        with self._database.writing() as database:
            row = {name: value for name, value in asdict(trial).items() if name != "metrics"}
            artifact = None if details is None else write_artifact(database, details, run)
            database.table("trials").insert({"run": run, "artifact": artifact, **row})
            database.table("metrics").insert_all(
                {"run": run, "split": trial.split, "metric": name, "value": value}
                for name, value in trial.metrics.items()
            )

    def all(self) -> list[Run]:
        if not self._database.path.exists():
            return []
        with self._database.reading() as connection:
            return [_run_of(row) for row in connection.execute("SELECT * FROM runs ORDER BY id")]

    def get(self, run: int) -> Run:
        with self._database.reading() as connection:
            # As text, since a number from the command line may not fit in SQLite's integers.
            row = connection.execute("SELECT * FROM runs WHERE id = ?", [str(run)]).fetchone()
        if row is None:
            raise TastebridgeError(f"there is no run {run} in {self._database.path}; `tastebridge runs` lists them")
        return _run_of(row)

    def trials(self, run: int) -> list[Trial]:
        with self._database.reading() as connection:
            rows = connection.execute("SELECT * FROM trials WHERE run = ? ORDER BY split", [run]).fetchall()
            trials = {
                row["split"]: Trial(row["split"], row["condition"], row["seconds"], {}, row["error"]) for row in rows
            }
            for row in connection.execute(
                "SELECT * FROM metrics WHERE run = ? AND value NOT NULL ORDER BY rowid", [run]
            ):
                trials[row["split"]].metrics[row["metric"]] = row["value"]
        return list(trials.values())

    def details(self, run: int) -> dict[int, Packed]:
        """What each successful trial of a run kept, by split."""
        with self._database.reading() as connection:
            rows = connection.execute(
                "SELECT split, artifact FROM trials WHERE run = ? AND artifact ORDER BY split", [run]
            )
            return {split: read_artifact(connection, artifact, f"run {run}") for split, artifact in rows.fetchall()}

    def blank_out(self, ids: Sequence[str]) -> None:
        """Take ids out of the runs' errors and queries, where they stand in quotation marks."""
        wanted = {spelling for name in ids for spelling in (name, repr(name)[1:-1], name.replace("'", "''"))}

        def blanked(text: str | None) -> str | None:
            for spelling in [each for each in wanted if each in text] if text else ():
                text = re.sub(f"(['\"]){re.escape(spelling)}\\1", "'(forgotten)'", text or "")
            return text

        def blank_queries(node: dict[str, Any]) -> dict[str, Any]:
            return node | {"query": blanked(node["query"])} if isinstance(node.get("query"), str) else node

        with self._database.writing() as database:
            database.conn.create_function("blanked", 1, blanked)
            for table in ("runs", "trials"):
                database.execute(f"UPDATE {table} SET error = blanked(error) WHERE error != blanked(error)")
            for run, text in database.execute("SELECT id, config FROM runs").fetchall():
                if (config := json.loads(text, object_hook=blank_queries)) != json.loads(text):
                    database.table("runs").update(run, {"config": config})

    def delete(self, runs: Sequence[int]) -> None:
        """Delete runs with their metrics and models. A name whose current model goes falls back to its latest other."""
        for run in map(self.get, runs):
            if run.status == "running":
                raise TastebridgeError(f"run {run.id} is still running")
        with self._database.writing() as database:
            for number in runs:
                if database.execute(_IN_SERVICE, [number]).fetchone():
                    raise TastebridgeError(
                        f"run {number} holds a deployment's current version: roll back or deploy first"
                    )
                database.execute(_SKIP_IN_ROLLBACKS, [number])
                database.execute("DELETE FROM runs WHERE id = ?", [number])
            database.execute(
                "UPDATE models SET current = 1 WHERE (name, version) IN"
                " (SELECT name, max(version) FROM models GROUP BY name HAVING NOT max(current))"
            )


def finish_run(
    database: "sqlite_utils.Database", run: int, timings: dict[str, float], error: str | None = None
) -> None:
    rounded = {name: round(seconds, 3) for name, seconds in timings.items()}
    database.table("runs").update(run, {"status": "failed" if error else "done", "error": error, "timings": rounded})


def _run_of(row: sqlite3.Row) -> Run:
    fields = dict(row) | {name: json.loads(row[name]) for name in _JSON_COLUMNS}
    process = fields.pop("process")
    if fields["status"] == "running" and _has_died(*process):
        fields["status"] = "interrupted"
    return Run(**fields)


def _has_died(host: str, process_id: int, created: float) -> bool:
    """A process on another machine is taken to be alive. The start time tells a reused process id apart."""
    try:
        if host != socket.gethostname():
            return False
        process = psutil.Process(process_id)
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - created) > 2
    except psutil.NoSuchProcess:
        return True
