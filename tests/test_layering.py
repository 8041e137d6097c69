"""Who may import whom, and what a quick command may load."""

import ast
import graphlib
import json
import re
from pathlib import Path

import pytest
from helpers import cross_domain, run_process

from tastebridge import core
from tastebridge.core.base.catalog import builtin_catalog

ROOT = Path(core.__file__).parents[1]
PUBLIC = (core, core.kernels, core.scoring, core.cli, core.testing, core.workflows.tuning)
SLOW_LIBRARIES = {
    "dask",
    "duckdb",
    "fastapi",
    "matplotlib",
    "numba",
    "optuna",
    "pandas",
    "pyarrow",
    "scipy",
    "sqlite_utils",
}


def names_used(source):
    """The dotted name of everything that the source imports, or reaches through `core.`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "core":
            yield f"tastebridge.core.{node.attr}"


def offences(folder, is_allowed):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    used = ((file, name) for file in files for name in names_used(file.read_text(encoding="utf-8")))
    return [f"{file}: {name}" for file, name in used if name.startswith("tastebridge") and not is_allowed(name)]


def test_every_form_of_import_is_seen():
    source = "import tastebridge.plugins.a\ndef later():\n    from tastebridge import plugins\n    core.store.Store"
    assert set(names_used(source)) == {"tastebridge.plugins.a", "tastebridge.plugins", "tastebridge.core.store"}


def test_no_modules_import_each_other_in_a_circle():
    files = [file for folder in ("core", "plugins") for file in (ROOT / folder).rglob("*.py")]
    modules = {
        ".".join(("tastebridge", *file.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__"): file
        for file in files
    }
    imports = {
        module: {
            name if name in modules else name.rpartition(".")[0]
            for name in names_used(file.read_text(encoding="utf-8"))
        }
        for module, file in modules.items()
    }
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) >= len(modules)


def test_core_exports_at_most_60_names_and_the_manual_shows_every_public_one():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    shown = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]*`", manual, re.DOTALL))))
    assert len(core.__all__) <= 60
    assert {name for package in PUBLIC for name in package.__all__} - shown == set()


def test_plugins_use_only_what_core_exports():
    public = {"tastebridge.core", *(f"{package.__name__}.{name}" for package in PUBLIC for name in package.__all__)}
    assert offences("plugins", lambda name: name in public or name.startswith("tastebridge.plugins")) == []


def test_plugin_folders_use_only_each_others_registered_components():
    components = [entry.provided for (stage, _), entry in builtin_catalog().entries.items() if stage != "command"]
    classes = [*components, *(component.config_class() for component in components)]
    registered = {f"{kind.__module__}.{kind.__name__}" for kind in classes}
    for marker in (ROOT / "plugins").glob("*/**/__init__.py"):
        folder = marker.parent.relative_to(ROOT).parts
        if folder == ("plugins", "methods") or len(folder) > 3:
            continue
        # auto is a blend of other methods, and weighs their intermediate results.
        own = folder[:2] if folder[-1] == "auto" else folder
        allowed = ("tastebridge.core", "tastebridge.plugins.methods.shared.", f"tastebridge.{'.'.join(own)}.")
        assert offences(Path(*folder), lambda name, ok=allowed: name in registered or name.startswith(ok)) == []


@pytest.mark.parametrize("command", ["--help", "runs", "plugins"])
def test_quick_commands_load_no_slow_library(cli, command):
    cli("fit", "m", *cross_domain(30, 10).write(), "--method", "bias")
    before = "import atexit, json, sys; atexit.register(lambda: print(json.dumps([*sys.modules])))"
    result = run_process(command, before=before)
    assert (result.returncode, result.stderr) == (0, "")
    assert SLOW_LIBRARIES & set(json.loads(result.stdout.splitlines()[-1])) == set()


def test_core_names_components_only_among_its_defaults():
    names = {name for stage, name in builtin_catalog().entries if stage in ("method", "evaluator", "metric")} | {"ga"}
    names -= {"diversity"}  # It is also a field of a query.
    found = [
        f"{file}: {node.value}"
        for file in sorted((ROOT / "core").rglob("*.py"))
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if file.name != "defaults.py" and isinstance(node, ast.Constant) and str(node.value).split("@")[0] in names
    ]
    assert found == []


def test_no_message_or_comment_of_core_quotes_a_built_in_component():
    names = "|".join(re.escape(name) for stage, name in builtin_catalog().entries if stage != "command")
    found = {
        (file.name, name)
        for file in (ROOT / "core").rglob("*.py")
        for name in re.findall(rf"`({names})(?:@\d+)?`", file.read_text(encoding="utf-8"))
    }
    assert found == set()
