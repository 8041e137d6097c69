import contextlib
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from tastebridge.core import TastebridgeError
from tastebridge.core.base.packing import pack
from tastebridge.core.store import Store, artifacts, database
from tastebridge.core.store.runs import Run

PATH = Path("new folder?#/store.db")
NUMBERS = np.arange(1000.0)


def add(store, name="m", value=NUMBERS):
    with store.runs.recording([Run("fit", name, "bias", {"a": [1]}, 7, "hash", {})]) as (run,):
        return store.models.add(name, pack(value), run, {"fit": 1})


def execute(statement):
    with contextlib.closing(sqlite3.connect(PATH)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(artifacts, "CHUNK_BYTES", 3001)
    store = Store(PATH)
    add(store)
    return store


def test_arrays_come_back_from_their_chunks(store):
    assert execute("SELECT count(*) FROM chunks WHERE part = 1") == [(3,)]
    np.testing.assert_array_equal(store.models.read("m").packed.arrays[0], NUMBERS, strict=True)
    odd = [np.zeros((0, 2)), np.array(5, np.int8), np.eye(3, dtype=bool)]
    add(store, "odd", odd)
    assert store.models.read("odd").packed.digest() == pack(odd).digest()


def test_a_name_in_use_keeps_its_earlier_model(store):
    add(store, value=NUMBERS + 1)
    assert [store.models.read(name).packed.arrays[0][0] for name in ("m", "m@1", "m@2")] == [1, 0, 1]
    store.runs.delete([2])
    assert store.models.read("m").packed.arrays[0][0] == 0


def test_deleting_a_run_gives_its_space_back(store):
    size = PATH.stat().st_size
    store.runs.delete([add(store, "large", np.ones(200_000)).run])
    assert PATH.stat().st_size <= size


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(KeyboardInterrupt), store.database.writing() as connection:
        artifacts.write_artifact(connection, pack(NUMBERS), None)
        connection.table("runs").update(1, {"name": "changed"})
        raise KeyboardInterrupt
    assert execute("SELECT name, (SELECT count(*) FROM artifacts) FROM runs") == [("m", 1)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE chunks SET data = zeroblob(length(data)) WHERE artifact = 1 AND start = 3001",
        "UPDATE chunks SET data = 'text' WHERE artifact = 1",
        "UPDATE chunks SET part = part + 9 WHERE artifact = 1",
        "DELETE FROM chunks WHERE artifact = 1 AND start = 3001",
        "UPDATE artifacts SET layout = replace(layout, '1000', '1000000000000') WHERE id = 1",
        "UPDATE artifacts SET layout = replace(layout, '<f8', 'O') WHERE id = 1",
        "UPDATE artifacts SET layout = '[' WHERE id = 1",
    ],
)
def test_a_damaged_model_is_refused_and_the_others_load(store, damage):
    add(store, "other")
    execute(damage)
    with pytest.raises(TastebridgeError, match="model 'm@1' is damaged"):
        store.models.read("m")
    assert store.models.read("other").packed.digest() == pack(NUMBERS).digest()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: execute("PRAGMA user_version = 99"), "from a newer Tastebridge"),
        (lambda: execute("PRAGMA application_id = 5"), "another program's database"),
        (lambda: PATH.write_text("user,item,rating\n" * 100), "not a database"),
        (lambda: PATH.write_bytes(PATH.read_bytes()[:5000]), "restore a copy"),
    ],
    ids=["newer", "foreign", "text", "cut short"],
)
def test_a_file_that_cannot_be_used_is_named_and_left_as_it_is(store, spoil, message):
    spoil()
    before = PATH.read_bytes()
    for action in (store.runs.all, lambda: store.models.read("m"), lambda: add(store)):
        with pytest.raises(TastebridgeError, match=message) as error:
            action()
        assert str(PATH) in str(error.value)
    assert PATH.read_bytes() == before


def test_reading_creates_no_store():
    store = Store(PATH)
    assert store.runs.all() == []
    with pytest.raises(TastebridgeError, match="there is no store"):
        store.models.read("m")
    assert not PATH.parent.exists()


def test_a_lock_that_is_never_released_ends_in_a_message(store, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0)
    with contextlib.closing(sqlite3.connect(PATH)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        assert len(store.runs.all()) == 1
        with pytest.raises(TastebridgeError, match="another program has it open"):
            add(store)


def test_a_run_records_how_it_ended(store):
    run = Run("fit", "m", "bias", {}, 0, "hash", {})
    for error in (ValueError("no good"), KeyboardInterrupt()):
        with pytest.raises(type(error)), store.runs.recording([run]) as (number,):
            with pytest.raises(TastebridgeError, match="still running"):
                store.runs.delete([number])
            raise error
    outcomes = [(run.status, run.error) for run in store.runs.all()]
    assert outcomes == [("done", None), ("failed", "ValueError: no good"), ("interrupted", None)]


def test_a_number_is_not_used_again_when_every_version_has_gone(store):
    store.runs.delete([1])
    assert add(store).version == 2


def test_connect_is_called_as_python_3_15_requires(store, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda database, /, **options: connect(database, **options))
    assert add(store).version == 2
