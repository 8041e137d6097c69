import contextlib
import re
import shutil

import pytest
from fastapi.testclient import TestClient
from helpers import columns, cross_domain, multi_criteria, start_process, write_csv
from playwright.sync_api import expect, sync_playwright

from tastebridge.core import Project, set_filters
from tastebridge.core.serving.app import create_app
from tastebridge.core.serving.live import LiveModels

SMALL = {"method": "emcdr", "latent_model": {"name": "mf", "factors": 2}}


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    """The deployments `music`, which never offers t0 and has markup in its titles, and `hotels`; and a plain fit."""

    folder = tmp_path_factory.mktemp("served")
    (folder / "registry.yaml").touch()
    project, shop = Project(folder / "registry.yaml"), cross_domain().spec()
    titles = [(f"t{row}", f"<img src=x> Album {row}") for row in range(40)]
    shop["target"]["titles"] = write_csv(folder / "titles.csv", titles, ("item", "title"))
    project.fit("music", shop, SMALL, kind="deploy")
    set_filters(project, "music", deny=["t0"])
    weighted = {"method": "multi-criteria", "aggregator": "exact"}
    project.fit("hotels", {"target": columns(multi_criteria()[0])}, weighted, kind="deploy")
    project.fit("private", shop, "bias")
    return project.store.database.path


@pytest.fixture
def project(shared_store):
    """A copy of that store, in the test's folder."""
    shutil.copy(shared_store, "tastebridge.db")
    return Project()


@pytest.fixture(scope="session")
def client_of():
    """An in-process client, whose server looks for new versions only when a test calls `client.models.refresh()`."""

    def client_of(project, *names, token=None, write_token=None):
        models = LiveModels(project, names)
        models.start()
        client = TestClient(create_app(models, token, 2, write_token), base_url="http://127.0.0.1:8000")
        client.models = models
        return client

    return client_of


@pytest.fixture(scope="session")
def client(client_of, shared_store):
    return client_of(Project(shared_store.with_name("registry.yaml")))


@pytest.fixture(scope="session")
def serving():
    """`tastebridge serve` in a process of its own, on a free loopback port. Gives the address."""

    @contextlib.contextmanager
    def serving(*arguments, port=0, **options):
        with start_process("serve", "--port", port, *arguments, **options) as server:
            try:
                said = ""
                while not (address := re.search(r"Ready at (\S+)/", said)):
                    said += (line := server.stderr.readline())
                    assert line, said
                yield address[1]
            finally:
                server.terminate()
                assert "Traceback" not in server.communicate(timeout=60)[1]

    return serving


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=["--disable-quic", "--disable-gpu"]) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    """A tab, in which an error of a script fails the test."""
    errors = []
    with browser.new_page() as page:
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []
