import csv
import json
import os
import weakref
from pathlib import Path

import duckdb
import pytest

from tastebridge.core import Table, TastebridgeError
from tastebridge.core.cli import write_rows

BATCHES = [
    Table({"user": ["007", "NA"], "rank": [1, 2], "a.b c": [None, None], "rating": [None, None], "title": ["", "1"]}),
    Table({"user": [], "rank": [], "a.b c": [], "rating": [], "title": []}),
    Table({"user": ["2020-01-01"], "rank": [1], "a.b c": [0.123456], "rating": [None], "title": ['Zoë, "Z"\n']}),
]
ROWS = list(Table.joined(BATCHES))
SUFFIXES = [".csv", ".jsonl", ".parquet"]


def test_each_format_holds_the_same_rows():
    (folder := Path("odd [1] rank=9")).mkdir()
    for suffix in SUFFIXES:
        write_rows(iter(BATCHES), folder / f"out{suffix}")
    assert sorted(path.suffix for path in folder.iterdir()) == SUFFIXES
    assert [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()] == ROWS
    with (folder / "out.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.DictReader(file)) == [{k: "" if v is None else str(v) for k, v in row.items()} for row in ROWS]
    parquet = duckdb.read_parquet(str((folder / "out.parquet").rename("out.parquet")))
    assert [dict(zip(parquet.columns, row, strict=True)) for row in parquet.fetchall()] == ROWS
    assert [str(kind) for kind in parquet.types] == ["VARCHAR", "BIGINT", "DOUBLE", "DOUBLE", "VARCHAR"]


def test_parquet_without_rows_still_has_its_columns():
    write_rows(BATCHES[1], "out.parquet")
    assert duckdb.read_parquet("out.parquet").columns == list(BATCHES[1].columns)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, TastebridgeError])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(suffix, failure):
    def batches():
        yield BATCHES[0]
        assert path.read_text() == "earlier"
        raise failure

    (path := Path(f"out{suffix}")).write_text("earlier")
    with pytest.raises(failure):
        write_rows(batches(), path)
    assert list(Path().iterdir()) == [path] and path.read_text() == "earlier"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_earlier_batches_are_let_go(suffix):
    class Column(list):
        pass

    def batches():
        made = []
        for _ in range(10):
            assert sum(column() is not None for column in made) <= 2
            made.append(weakref.ref(column := Column([1])))
            yield Table({"rank": column})

    write_rows(batches(), f"out{suffix}")


def test_a_replaced_file_keeps_its_permissions_and_its_links():
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    write_rows(BATCHES[0], "link.csv")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600 and "007" in Path("private.csv").read_text()


@pytest.mark.parametrize(
    ("name", "message"), [("out.txt", "end its name in"), ("no/out.csv", "cannot write"), ("pipe.csv", "ordinary file")]
)
def test_a_bad_path_is_refused_before_any_work(name, message):
    os.mkfifo("pipe.csv")
    with pytest.raises(TastebridgeError, match=message):
        write_rows(map(pytest.fail, ["a batch was asked for"]), name)
