"""Addresses, and the contract of a data source."""

import itertools
import re
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import loaded

from tastebridge import core
from tastebridge.core.base.config import validate

PLUGIN = re.search(
    r"```python\n(from tastebridge.core import DataSource.*?)```",
    (Path(__file__).parents[3] / "docs/hooks.md").read_text(),
    re.DOTALL,
)[1]


def test_the_manuals_source_works_from_a_registrys_plugin_file(cli):
    Path("mine.py").write_text(PLUGIN)
    Path("registry.yaml").write_text("plugins: {files: mine.py}\ndatasets: {d: {target: 'neighbours:30'}}")
    for dataset in (["--dataset", "d"], ["--target", "neighbours:30"]):
        assert {row["fact"]: row["value"] for row in cli.rows("check", *dataset)}["items"] == 31
        cli("fit", "m", *dataset, "--method", "popular")
    assert len(cli.rows("predict", "m", "neighbours:4")) == 8
    assert len(core.Project().fit("n", {"target": "neighbours:5"}, "popular").labels.users) == 5
    assert [row["result"] for row in cli.rows("plugins", "check", "neighbours")] == ["passed"]


def test_an_address_survives_its_record():
    for given, stored in [
        ("demo:music", "demo:music"),
        ("shop/demo:music", "demo:music"),
        ("sqlite:a.db#t", "sqlite:shop/a.db#t"),
        (Path("postgresql://ada@127.0.0.1/shop#t"), "postgresql://ada@127.0.0.1/shop#t"),
    ]:
        record = validate(core.RatingsFile, given, folder=Path("shop")).model_dump(mode="json")
        assert record["path"] == validate(core.RatingsFile, record).origin == stored


def test_a_file_with_a_colon_in_its_name_is_a_file():
    for name in ("demo:music", "week:1.csv"):
        Path(name).write_text("a,x,1\n")
        assert loaded(target=name)[1].users.names == ["a"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("demo:musik", "did you mean 'music'"),
        ({"path": "demo:music", "query": "SELECT 1"}, "unknown key 'query'"),
        ({"path": "a.csv", "options": {"a": 1}}, "not for a file"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(core.TastebridgeError, match=message):
        loaded(target=given)


class Sound(core.DataSource):
    name = "sound"

    def read(self, location, context):
        return [pa.record_batch({"user": ["a"], "item": ["b"]})]

    def sample(self, folder):
        (folder / "table").touch()
        return str(folder / "table")


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": "C"}, "its name"),
        ({"read": lambda *_: [{"user": ["a"]}]}, "no record batches"),
        ({"read": lambda *_: []}, "no rows"),
        ({"read": lambda *_: [pa.record_batch({name: [1]}) for name in "ab"]}, "differ in schema"),
        ({"read": lambda *_: [pa.record_batch({"a": [next(COUNTER)]})]}, "the table differs"),
        ({"read": lambda _, path, __: [pa.record_batch({"a": [Path(path).write_text("x")]})]}, "it wrote"),
        ({"reads_file": True}, "not there"),
    ],
)
def test_the_contract_checks_find_faults(members, message):
    core.check_component(Sound)
    with pytest.raises(AssertionError, match=message):
        core.check_component(type("Faulty", (Sound,), members))
