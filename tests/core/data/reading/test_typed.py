from datetime import datetime

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from tastebridge.core.base.errors import TastebridgeError

COLUMNS = {"user": [7.0, 8.0], "item": ["007", "'=NA"], "rating": [0, 4.5]}
EXPECTED = [("7", "007", 0), ("8", "'=NA", 4.5)]
IN_MEMORY = {
    "dict": COLUMNS,
    "arrays": {name: np.array(column) for name, column in COLUMNS.items()},
    "frame": pd.DataFrame(COLUMNS),
    "categories": pd.DataFrame(COLUMNS).astype("category"),
    "mixed objects": pd.DataFrame(COLUMNS | {"user": [7.0, "8"]}),
    "unnamed frame": pd.DataFrame(EXPECTED),
    "unused periods": pd.DataFrame(COLUMNS | {"month": pd.period_range("2024-01", periods=2, freq="M")}),
    "unused intervals": pd.DataFrame(COLUMNS | {"band": pd.interval_range(0, 2)}),
    "nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "Arrow": pa.table(COLUMNS),
    "objects": pd.DataFrame(COLUMNS).astype(object),
    "categories as polars has them": pa.table(
        COLUMNS | {"item": pa.DictionaryArray.from_arrays([0, 1], pa.array(COLUMNS["item"], pa.string_view()))}
    ),
    "Arrow columns": {name: pa.array(column) for name, column in COLUMNS.items()},
    "tuples": EXPECTED,
    "records": pd.DataFrame(COLUMNS).to_dict("records"),
}


@pytest.mark.parametrize("data", IN_MEMORY.values(), ids=IN_MEMORY)
def test_data_in_memory(rows, data):
    assert rows(data) == EXPECTED


def test_an_arrow_stream(rows):
    with duckdb.connect() as db:
        assert rows(db.sql("SELECT 7.0::DOUBLE AS user, '007' AS item, 0 AS rating")) == EXPECTED[:1]


def test_stored_zeros_of_a_sparse_matrix_are_ratings(rows):
    assert rows(sparse.csr_array(([0, 2], ([0, 5], [3, 1])))) == [("0", "3", 0), ("5", "1", 2)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame(COLUMNS | {"user": [1, None]}), "row 2: column 'user' is blank"),
        (COLUMNS | {"rating": [1, np.nan]}, "row 2: column 'rating' holds no rating"),
        (COLUMNS | {"rating": [1]}, "one length"),
        ([("a", "b"), (None, None)], "row 2: column 1 is blank"),
        ([("a", "b"), ("c",)], "same length"),
        ([], "no rows"),
        (3, "expected a path"),
    ],
)
def test_bad_data_is_named(read, data, message):
    with pytest.raises(TastebridgeError, match=message):
        read(data)


def test_parquet(read, tmp_path):
    path = tmp_path / "ratings.parquet"
    with duckdb.connect() as db:
        query = "SELECT 9007199254740993 AS user, 7.0 AS item, 0.5 AS rating, TIMESTAMP '1970-01-02' AS time"
        db.sql(query).write_parquet(str(path))
    records = read(path)
    assert (records.users.names, records.items.names) == (["9007199254740993"], ["7"])
    assert (records.values.tolist(), records.times.tolist()) == ([0.5], [86_400])


def test_parquet_ids_stored_as_bytes(rows, tmp_path):
    parquet.write_table(pa.table({"user": ["é".encode()], "item": [b"\x00\xff"]}), tmp_path / "r")
    assert rows(tmp_path / "r") == [("é", "00ff")]


def test_ids_that_floats_have_rounded_stop_the_load(read, tmp_path):
    users, book = [1234567890123456789.0, 1234567890123456790.0], openpyxl.Workbook()
    parquet.write_table(pa.table({"user": users, "item": [1, 2]}), tmp_path / "r.parquet")
    for user in users:
        book.active.append([user, "x"])
    book.save(tmp_path / "r.xlsx")
    narrow = {"user": np.array([2**24, 2**24 + 1], np.float32), "item": [1, 2]}
    for given in (tmp_path / "r.parquet", tmp_path / "r.xlsx", narrow, "a,9.78017E+12\nb,9.78017E+12\n"):
        with pytest.raises(TastebridgeError, match="has lost digits"):
            read(given)
    assert read("1e+05,1e5\n").users.names == ["1e+05"]


def test_a_workbook(read, rows, tmp_path):
    path, book = tmp_path / "ratings.xlsx", openpyxl.Workbook()
    for row in (["Ratings"], [], ["User", "Item", "Stars", "Date"], [7, "007", 4.5, datetime(1970, 1, 2)]):
        book.active.append(row)
    other = book.create_sheet("Other")
    book.save(path)
    assert rows(path) == [("7", "007", 4.5)]
    assert read(path).times.tolist() == [86_400]
    other.append(["a", "b", 1])
    book.save(path)
    with pytest.raises(TastebridgeError, match="Sheet, Other; set `sheet`"):
        read(path)
    assert rows(path, sheet="Other") == rows(path, sheet=2) == [("a", "b", 1)]


@pytest.mark.parametrize("content", [b"PK\x03\x04 broken", b"PAR1\x15 broken"])
def test_a_damaged_file_is_named(read, content):
    with pytest.raises(TastebridgeError, match=r"table0\.csv"):
        read(content)


@pytest.mark.parametrize(("start", "scheme"), [(b"SQLite format 3\0", "sqlite"), (b"\x9d" * 8 + b"DUCK", "duckdb")])
def test_a_database_given_as_a_file_is_told_its_address(read, start, scheme):
    with pytest.raises(TastebridgeError, match=rf"is a database.*{scheme}:.*#TABLE"):
        read(start + bytes(100))
