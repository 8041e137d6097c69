import sys
from pathlib import Path

import pytest

from tastebridge.core.base.catalog import installed_catalog

GOOD = """
import click
from tastebridge.core import Config, Mapper, hookimpl

class Settings(Config):
    size: int = 3

class Mine(Mapper):
    name = "mine"
    config: Settings
    def fit(self, source, target, context): pass
    def map(self, source): return source

@hookimpl
def tastebridge_mappers():
    return [Mine]

@hookimpl
def tastebridge_commands():
    return [click.Command("hello", callback=lambda: print("Hello"))]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one plugin module where Python finds it, as pip would."""
    site, modules = tmp_path / "site", []
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def install(name, source):
        modules.append(module := name.replace("-", "_"))
        (site / f"{module}.py").write_text(source)
        (record := site / f"{module}-1.2.dist-info").mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (record / "entry_points.txt").write_text(f"[tastebridge]\n{name}-point = {module}\n")
        installed_catalog.cache_clear()

    yield install
    installed_catalog.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)


def origins(cli, name):
    return [row["origin"] for row in cli.rows("plugins") if row["name"] == name]


def test_a_package_is_found_by_its_entry_point(cli, install):
    install("good-one", GOOD)
    row = {"stage": "mapper", "name": "mine", "origin": "good-one", "version": "1.2", "settings": "size=3"}
    assert row in cli.rows("plugins")
    assert cli("hello").stdout == "Hello\n"


def test_nested_settings_are_listed_as_set_spells_them(cli):
    settings = {row["name"]: row["settings"] for row in cli.rows("plugins") if row["stage"] == "method"}
    auto, joint = ([each.partition("=")[0] for each in settings[name].split()] for name in ("auto", "joint"))
    assert auto[: len(joint)] == [f"joint.{key}" for key in joint]
    assert settings["tuned"].startswith("model tuning.budget=null tuning.folds=3 ")


def test_a_file_is_found_beside_the_registry_that_names_it(cli):
    Path("project").mkdir()
    Path("project/single.py").write_text(GOOD)
    Path("project/registry.yaml").write_text("plugins: {files: single.py}")
    assert "single.py" in cli("plugins", "--registry", "project/registry.yaml").stdout
    assert cli("--registry", "project/registry.yaml", "hello").stdout == "Hello\n"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("import click", "import no_such_library", "No module named 'no_such_library'"),
        ("import click", "raise SystemExit(3)", "SystemExit"),
        ("import click", "def (", "SyntaxError"),
        ("tastebridge_mappers", "tastebridge_mapper", "did you mean 'tastebridge_mappers'"),
        ("@hookimpl\n", "", "no function marked @hookimpl"),
        ("@hookimpl\ndef tastebridge_mappers", "def tastebridge_mappers", "tastebridge_mappers is not marked"),
        ("return [Mine]", "return Mine", "must return a list"),
        ("return [Mine]", "[Mine]", "must return a list"),
        ("return [Mine]", "return [Mine()]", "not a subclass of Mapper"),
        ('name = "mine"', "", "Mine has no `name`"),
        ("def map(", "def transform(", "Mine does not define map"),
        ("class Settings(Config)", "class Settings", "config of Mine is not a subclass of Config"),
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_keep_working(cli, install, old, new, complaint):
    install("bad-one", GOOD.replace(old, new))
    install("good-one", GOOD)
    warnings = cli("plugins").stderr
    assert "from bad-one is left out" in warnings and complaint in warnings
    assert origins(cli, "mine") == ["good-one"]


@pytest.mark.parametrize(("old", "new", "stage"), [("mine", "linear", "mapper"), ("hello", "fit", "command")])
def test_a_used_name_stays_with_its_holder(cli, install, old, new, stage):
    install("a-rival", GOOD.replace(old, new))
    assert f"{stage} '{new}' from a-rival is left out: tastebridge has that name" in cli("plugins").stderr
    assert "a-rival" not in origins(cli, new)


@pytest.mark.parametrize("name", ["good-one", "good-one-point"])
def test_a_disabled_plugin_is_not_even_imported(cli, install, name):
    install("good-one", GOOD)
    Path("registry.yaml").write_text(f"plugins: {{disable: [{name}]}}")
    assert origins(cli, "mine") == []
    assert "hello" not in cli("--help").stdout
    assert "No such command" in cli.error("hello")
    assert "good_one" not in sys.modules


def test_a_misspelt_name_to_disable_is_reported(cli, install):
    install("good-one", GOOD)
    Path("registry.yaml").write_text("plugins: {disable: [god-one]}")
    assert "did you mean 'good-one'" in cli("plugins").stderr
