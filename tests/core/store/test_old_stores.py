"""Stores written by earlier releases (see fixtures/make_store.py) open, answer as they did, and take new models."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import cross_domain

STORES = sorted((Path(__file__).parents[2] / "fixtures").glob("store-*.db"))


def test_there_is_a_store():
    assert STORES


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.stem)
def test_an_old_store(cli, store):
    shutil.copy(store, "tastebridge.db")
    for command, expected in json.loads(store.with_suffix(".json").read_text()).items():
        for row, old in zip(cli.rows(*command.split()), expected, strict=True):
            # A later release may add columns.
            assert {name: row[name] for name in old} == pytest.approx(old, abs=1e-4), command
    cli("fit", "bias", *cross_domain().write(), "--method", "bias")
    assert cli.rows("recommend", "bias@1", "--user", "u9") != cli.rows("recommend", "bias@2", "--user", "u9")
