import contextlib
import sqlite3
import sys
from pathlib import Path

import pytest
from helpers import cross_domain

# These tests lean on Linux's resource limits and capabilities.
collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]

REGISTRY = """
datasets:
  shop: {source: source.csv, target: target.csv}
experiments:
  trial: {dataset: shop, models: bias, baselines: ave, evaluator: {name: cold-start, repeats: 2, metrics: rmse}}
deployments:
  live: {dataset: shop, model: bias}
"""


class Shop:
    """A store with a fitted model and a deployment, and what they answered before any trouble."""

    path = Path("tastebridge.db")

    def __init__(self, cli):
        self._cli = cli
        cross_domain().write()
        Path("registry.yaml").write_text(REGISTRY)
        cli("fit", "kept", "--dataset", "shop", "--method", "bias")
        cli("deploy", "live")
        self.expected = self.answers("kept")

    def answers(self, name):
        return self._cli.rows("recommend", name, "--user", "u30", "--user", "u0")

    def statuses(self):
        return [run["status"] for run in self._cli.rows("runs")]

    def assert_whole(self):
        assert self.answers("kept@1") == self.answers("kept") == self.answers("live") == self.expected
        with contextlib.closing(sqlite3.connect(self.path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
            unfinished = "SELECT * FROM models JOIN runs ON runs.id = run WHERE status != 'done'"
            assert connection.execute(unfinished).fetchall() == []


@pytest.fixture
def shop(cli):
    return Shop(cli)
