"""Stores written by earlier releases (see fixtures/make_store.py) open, answer as they did, and take new models."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from helpers import cross_domain
from helpers.children import Child, obey_permissions

from tastebridge.core import Project
from tastebridge.core.model.filters import Filters
from tastebridge.core.store.format_2 import filters_of_masks

FIXTURES = Path(__file__).parents[2] / "fixtures"
STORES, MODEL_FILES = (sorted(FIXTURES.glob(pattern)) for pattern in ("store-*.db", "model-*.model"))
# These models' users have dislikes, which lifted their neighbours in that release's lists. `model-liked` has none.
FOLLOWED_DISLIKES = {("store-0.1.0", "auto"), ("store-0.1.0", "graph"), ("model-0.1.0", "live")}


def assert_answers(cli, fixture):
    for command, expected in json.loads(fixture.with_suffix(".json").read_text()).items():
        found = cli.rows(*command.split())
        if (fixture.stem, command.split()[1] if " " in command else "") in FOLLOWED_DISLIKES:
            if fixture in MODEL_FILES:  # Its lists are whole, so only their order and scores may differ.
                assert {row["item"]: row["rating"] for row in found} == pytest.approx(
                    {row["item"]: row["rating"] for row in expected}, abs=1e-4
                )
            assert [row["basis"] for row in found] == [row["basis"] for row in expected]
            continue
        for row, old in zip(found, expected, strict=True):
            # A later release may add columns.
            assert {name: row[name] for name in old} == pytest.approx(old, abs=1e-4), command


def test_there_is_a_store():
    assert STORES and MODEL_FILES


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.stem)
def test_an_old_store(cli, store):
    shutil.copy(store, "tastebridge.db")
    assert_answers(cli, store)
    cli("fit", "bias", *cross_domain().write(), "--method", "bias")
    assert cli.rows("recommend", "bias@1", "--user", "u9") != cli.rows("recommend", "bias@2", "--user", "u9")


@pytest.mark.parametrize("file", MODEL_FILES, ids=lambda file: file.stem)
def test_an_old_model_file(cli, file):
    cli("import", file)
    assert_answers(cli, file)
    assert Project().store.models.filters("live") == Filters(deny=["t0", "t3"])


def test_an_old_model_takes_preferences_and_says_what_it_lacks(cli):
    shutil.copy(FIXTURES / "store-0.1.0.db", "tastebridge.db")
    rows = cli.rows("recommend", "criteria-ga", "--prefer", "value=1", "-n", 100, "--explain")
    assert rows[0]["value_rating"] > rows[-1]["value_rating"] + 0.5
    assert {row["low"] for row in cli.rows("weights", "criteria-ga", "--user", "u9", "--intervals")} == {None}
    assert "fit it again" in cli.error("criteria", "criteria-ga")


def test_the_migration_needs_no_plugin_and_mends_a_rollback_to_a_deleted_version(cli):
    shutil.copy(FIXTURES / "store-0.1.0.db", "tastebridge.db")
    with contextlib.closing(sqlite3.connect("tastebridge.db")) as connection, connection:
        connection.execute("UPDATE models SET version = 3, replaced = 2 WHERE name = 'live' AND current")
    Path("registry.yaml").write_text("plugins: {disable: tastebridge}")
    models = Project().store.models
    assert models.filters("live") == Filters(deny=["t0"]) and models.filters("bias") == Filters()
    assert models.roll_back("live").version == 1


@pytest.mark.parametrize(
    ("masks", "filters"),
    [
        ([{}, {"a": False}], Filters()),
        ([{"a": True, "b": False, "c": False}], Filters(allow=["a"])),
        ([{"a": True, "b": False}, {"a": False, "gone": False, "other": True}], Filters(deny=["b", "gone"])),
    ],
)
def test_masks_become_filters(masks, filters):
    assert filters_of_masks(masks) == filters


@pytest.mark.parametrize("protected", ["shelf/store.db", "shelf"])
def test_a_read_only_old_store_answers_with_its_filters(protected):
    Path("shelf").mkdir()
    store = Path(shutil.copy(FIXTURES / "store-0.1.0.db", "shelf/store.db"))
    Path(protected).chmod(0o555)
    commands = [["recommend", "live@1", "--user", "nobody"], ["runs"], ["export", "live", "live.model"]]
    status, output = Child(*(["--store", store, *each] for each in commands), trouble=obey_permissions).finish()
    Path(protected).chmod(0o755)
    assert status == 0 and " t1 " in output and " t0 " not in output, output
    assert store.read_bytes() == (FIXTURES / "store-0.1.0.db").read_bytes()
