import logging
import os

import pytest
from helpers import Cli

from tastebridge.core.store import database


def pytest_configure():
    # Not in a fixture: those of wider scope, and child processes, must not reach the developer's store either.
    os.environ.pop("TASTEBRIDGE_STORE", None)


@pytest.fixture(autouse=True, scope="session")
def _without_waiting_for_the_disk():
    """Flushing a commit guards only against a power cut, and takes longer than training a test's model."""
    execute = database._when_unlocked

    def unflushed(connection, statement):
        if statement.startswith("BEGIN"):
            execute(connection, "PRAGMA synchronous = OFF")
        return execute(connection, statement)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_when_unlocked", unflushed)
        yield


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with the package's notes reaching `caplog` alone."""
    monkeypatch.chdir(tmp_path)
    logger = logging.getLogger("tastebridge")
    monkeypatch.setattr(logger, "handlers", [])
    logger.setLevel(logging.INFO)


@pytest.fixture(scope="session")
def cli():
    return Cli()
