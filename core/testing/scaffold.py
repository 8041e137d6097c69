"""Writes an installable package around one working component or command."""

import re
from pathlib import Path
from string import Template

from tastebridge.core.base.catalog import COMMAND, Catalog
from tastebridge.core.base.component import STAGE_OF_HOOK
from tastebridge.core.base.errors import TastebridgeError

PLUGIN_KINDS = [base.stage.replace(" ", "-") for base in STAGE_OF_HOOK.values()] + [COMMAND]
_TEMPLATES = Path(__file__).parent / "templates"


def write_plugin_package(catalog: Catalog, kind: str, name: str, folder: Path | None = None) -> Path:
    """`kind` is one of PLUGIN_KINDS, and `name` is what a registry will call the component."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 50:
        raise TastebridgeError(f"{name!r} cannot name a plugin: use up to 50 of a-z, 0-9 and '-', as in my-map")
    stage = kind.replace("-", " ")
    if holder := catalog.entries.get((stage, name)):
        raise TastebridgeError(f"{holder.origin.name} already has a {stage} called '{name}'")
    folder = folder or Path(f"tastebridge-{name}")
    if folder.exists() and any(folder.iterdir()):
        raise TastebridgeError(f"{folder} is not empty: name another folder with --folder")
    module = f"tastebridge_{name.replace('-', '_')}"
    # The stage in the class's name keeps it apart from the names that the module imports.
    words = {"name": name, "stage": stage, "module": module, "Class": f"{name}-{kind}".title().replace("-", "")}
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{module}.py": kind,
        f"tests/test_{module}.py": "command-test" if kind == COMMAND else "component-test",
    }
    for path, template in files.items():
        text = Template((_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")).substitute(words)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return folder
