"""PostgreSQL's tests need a server: TASTEBRIDGE_TEST_POSTGRESQL is its address, and PGPASSWORD its password."""

import os
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from helpers import loaded, write_csv

from tastebridge import core
from tastebridge.core.base.packing import fingerprint

SERVER = os.environ.get("TASTEBRIDGE_TEST_POSTGRESQL")
ROWS = [
    (f"00{user}", item, 1 + (user * item) % 9 / 2, f"2024-01-{item:02} 12:00:00")
    for user in range(12)
    for item in range(1, 9)
]


class Database:
    def __init__(self, kind):
        self.kind, self.table = kind, f"Ratings {uuid.uuid4().hex}"
        self.address = SERVER if kind == "postgresql" else f"{kind}:shop.{kind}"
        self.run(f'CREATE TABLE "{self.table}" (person TEXT, item NUMERIC(9, 2), rating REAL, time TIMESTAMP)')
        self.run(f'INSERT INTO "{self.table}" VALUES {", ".join(map(repr, ROWS))}')

    def run(self, statement):
        if self.kind == "postgresql":
            from adbc_driver_postgresql import dbapi

            with dbapi.connect(SERVER, autocommit=True) as db, db.cursor() as cursor:
                cursor.execute(statement)
        else:
            connect = duckdb.connect if self.kind == "duckdb" else sqlite3.connect
            with closing(connect(f"shop.{self.kind}")) as db:
                db.execute(statement)
                db.commit()

    def query(self, query):
        return loaded(target={"path": self.address, "query": query.replace("TABLE_", f'"{self.table}"')})


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if request.param == "postgresql" and not SERVER:
        pytest.skip("TASTEBRIDGE_TEST_POSTGRESQL names no server")
    made = Database(request.param)
    yield made
    made.run(f'DROP TABLE "{made.table}" {"CASCADE" * (made.kind == "postgresql")}')


def test_a_table_or_a_query_is_the_file(database):
    write_csv("clean.csv", ROWS, ("user", "item", "rating", "time"))
    expected = fingerprint(loaded(target="clean.csv"))
    assert fingerprint(loaded(target=f"{database.address}#{database.table}")) == expected
    assert fingerprint(database.query("SELECT * FROM TABLE_ ORDER BY item DESC -- all\n;")) == expected


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM TABLE_",
        "WITH gone AS (DELETE FROM TABLE_ RETURNING *) SELECT * FROM gone",
        "SELECT * FROM TABLE_ WHERE false) AS a; DELETE FROM TABLE_; SELECT * FROM (SELECT 1 WHERE false",
        "SELECT * FROM absent",
    ],
)
def test_nothing_can_be_written(database, query):
    with pytest.raises(core.TastebridgeError, match=r"the database says|no rows"):
        database.query(query)
    assert len(database.query("SELECT * FROM TABLE_")[0].target) == len(ROWS)


def test_mistakes_are_named(database):
    for target, message in [
        (database.address, "#TABLE or set `query`"),
        ({"path": f"{database.address}#t", "query": "SELECT 1"}, "not both"),
        (f'{database.address}#{database.table}" WHERE "1"="1', "the database says"),
    ]:
        with pytest.raises(core.TastebridgeError, match=message):
            loaded(target=target)
    with pytest.raises(core.TastebridgeError, match="no rows"):
        database.query("SELECT * FROM TABLE_ WHERE rating > 9")


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_database_file_is_neither_made_nor_overwritten(cli, kind):
    assert "no database file absent.db" in cli.error("check", "--target", f"{kind}:absent.db#t")
    assert not Path("absent.db").exists()
    table = Database(kind).table
    Path(f"shop.{kind}").rename("shop.csv")
    cli("fit", "m", "--target", f"{kind}:shop.csv#{table}", "--method", "bias")
    assert "is an input" in cli.error("recommend", "m", "--all", "--output", "shop.csv")


def test_a_sqlite_column_may_mix_types():
    cells = "(7.0), ('007'), (9007199254740993), (0.1), (x'4164'), (x'00ff')"
    _, labels = Database("sqlite").query(f"SELECT column1 AS user, column1 AS item FROM (VALUES {cells})")
    assert labels.users.names == ["0.1", "007", "00ff", "7", "9007199254740993", "Ad"]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ada:hunter2@127.0.0.1/shop#t",
        "postgresql://ada:hunter2/@127.0.0.1/shop#t",
        "postgresql://127.0.0.1/shop?pass%77ord=hunter2#t",
        "unknown://ada:hunter2@127.0.0.1/shop",
    ],
)
def test_a_password_in_an_address_is_refused_and_not_shown(cli, address):
    for option in ("--target", "--titles"):
        said = cli.error("fit", "m", option, address, *["--target", "demo:music"] * (option != "--target"))
        assert "may not hold a password" in said
        assert "hunter2" not in said


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
class TestPostgreSql:
    def test_the_password_is_neither_stored_nor_shown(self, cli, database, monkeypatch):
        password, fit = os.environ["PGPASSWORD"], ("fit", "m", "--target", f"{SERVER}#{database.table}")
        assert password not in cli(*fit, "--method", "bias").output
        assert not any(password.encode() in path.read_bytes() for path in Path().glob("tastebridge.db*"))
        with monkeypatch.context() as changed:
            changed.setenv("PGPASSWORD", "hunter2")
            said = cli.error(*fit)
        assert "authentication failed" in said
        assert "hunter2" not in said

    def test_a_function_cannot_write(self, database):
        name = f"wipe_{uuid.uuid4().hex}"
        body = f'DELETE FROM "{database.table}" RETURNING *'
        database.run(f"""CREATE FUNCTION {name}() RETURNS SETOF "{database.table}" LANGUAGE sql AS '{body}'""")
        with pytest.raises(core.TastebridgeError, match="read-only"):
            database.query(f"SELECT * FROM {name}()")

    def test_its_own_types(self, database):
        user = uuid.uuid4()
        cells = f"'{user}'::uuid AS user, 7.00 AS item, timestamptz '2024-01-31 14:00+02' AS time"
        data, labels = database.query(f"SELECT {cells}")
        assert (labels.users.names, labels.items.names) == ([str(user)], ["7"])
        assert data.target.times.tolist() == [1706702400]
