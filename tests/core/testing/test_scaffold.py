import runpy
import sys
import tomllib
from pathlib import Path

import pytest

from tastebridge.core.cli import PLUGIN_KINDS


@pytest.mark.parametrize("kind", PLUGIN_KINDS)
def test_a_new_package_loads_and_passes_its_own_test(cli, kind, monkeypatch, tmp_path):
    cli("plugins", "new", kind, "my-own")
    folder = tmp_path / "tastebridge-my-own"
    project = tomllib.loads((folder / "pyproject.toml").read_text())
    module = project["project"]["entry-points"]["tastebridge"]["my-own"]
    assert project["tool"]["setuptools"]["py-modules"] == [module]

    monkeypatch.syspath_prepend(folder)
    written = runpy.run_path(folder / "tests" / f"test_{module}.py")
    del sys.modules[module]
    (test,) = [thing for name, thing in written.items() if name.startswith("test_")]
    test(*[tmp_path] * test.__code__.co_argcount)

    Path("registry.yaml").write_text(f"plugins: {{files: {folder.name}/{module}.py}}")
    assert [row["stage"] for row in cli.rows("plugins") if row["name"] == "my-own"] == [kind.replace("-", " ")]


@pytest.mark.parametrize("name", ["My Map", "../up", "1st", 'a"b', "a-", ""])
def test_a_name_that_cannot_be_a_module_is_refused(cli, name):
    assert "cannot name a plugin" in cli.error("plugins", "new", "mapper", name)
    assert not any(Path().iterdir())


def test_nothing_in_use_is_overwritten(cli):
    assert "tastebridge already has a mapper called 'linear'" in cli.error("plugins", "new", "mapper", "linear")
    Path("README.md").write_text("mine")
    assert "not empty" in cli.error("plugins", "new", "mapper", "other", "--folder", ".")
    assert Path("README.md").read_text() == "mine"
