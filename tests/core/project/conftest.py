"""A project whose store has the model `shop`, fitted on the generated log."""

from pathlib import Path

import pytest
from helpers.event_log import log_spec

from tastebridge.core import Project


@pytest.fixture(scope="session")
def fitted_store(tmp_path_factory):
    project = Project(store=tmp_path_factory.mktemp("events") / "store.db")
    project.fit("shop", log_spec())
    return project.store.database.path


@pytest.fixture
def project(fitted_store):
    Path("tastebridge.db").write_bytes(fitted_store.read_bytes())
    return Project()
