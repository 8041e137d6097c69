import logging
import os

import pytest
from helpers import Cli


def pytest_configure():
    # Not in a fixture: those of wider scope, and child processes, must not reach the developer's store either.
    os.environ.pop("TASTEBRIDGE_STORE", None)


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
