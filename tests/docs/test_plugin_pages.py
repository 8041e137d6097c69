"""The pages on plugins, hooks and deployments are run, or compared with the code."""

import inspect
import re
from pathlib import Path

import duckdb
import pytest
from helpers.pages import DOCS, blocks, run_commands

from tastebridge import core
from tastebridge.core.base import hooks
from tastebridge.core.base.component import STAGE_OF_HOOK, Component


def test_the_tutorial_works_as_written(cli):
    Path("kernel_mapper.py").write_text(blocks("plugins.md", "python")[0])
    Path("registry.yaml").write_text(blocks("plugins.md", "yaml")[0])
    printed = run_commands(cli, "plugins.md")
    assert "passed" in printed["plugins check kernel"]
    assert printed['recommend music --user "Ada Abe" --explain'].count(" cold ") == 10
    assert blocks("plugins.md", "toml")[0] in Path("tastebridge-nearest/pyproject.toml").read_text()
    runs = {run["model"]: run["id"] for run in cli.rows("runs")}
    errors = {
        model: next(row["mean"] for row in cli.rows("runs", "show", runs[model])["metrics"] if row["metric"] == "rmse")
        for model in ("kernel", "bias")
    }
    assert errors["kernel"] < errors["bias"] - 0.05


def test_the_mapper_that_uses_ratings_keeps_the_contract():
    exec(blocks("plugins.md", "python")[1], names := {"__name__": __name__})
    core.check_component(names["HistoryMapper"])


@pytest.mark.filterwarnings("ignore:OpenBLAS is configured")
def test_another_librarys_model_is_stored_without_a_pickle():
    pytest.importorskip("implicit")
    Path("kept.py").write_text(blocks("plugins.md", "python")[2])
    Path("registry.yaml").write_text("plugins: {files: [kept.py]}")
    project, history = core.Project(), [("source", "Iron Engine (sci-fi)", 5)]
    core.check_component(project.catalog.find("latent model", "kept-als"))
    data, settings = {"source": "demo:books", "target": "demo:music"}, {"method": "emcdr", "latent_model": "kept-als"}
    project.fit("music", data, settings)
    fitted = core.fit(**data, method="emcdr", latent_model=project.catalog.find("latent model", "kept-als")())
    loaded = core.Project().load("music")
    assert list(loaded.with_rated(history).recommend()) == list(fitted.with_rated(history).recommend())


def test_the_page_on_deployments_works_as_written(cli):
    Path("registry.yaml").write_text(blocks("deployments.md", "yaml")[0])
    run_commands(cli, "deployments.md")
    assert len(duckdb.read_parquet("lists.parquet")) == 600 * 10
    assert [row["current"] for row in cli.rows("deploy", "--list")] == [False, True]
    assert len(cli.rows("recommend", "music", "--user", "Ada Abe", "--store", "production.db")) == 10


def test_the_method_that_opens_the_page_on_hooks_keeps_the_contract():
    exec(blocks("hooks.md", "python")[0], names := {"__name__": __name__})
    core.check_component(names["ItemMean"])


def sections():
    return dict(part.split("\n", 1) for part in (DOCS / "hooks.md").read_text().split("\n## ")[1:])


def test_every_hook_has_a_section():
    specified = {name for name, thing in vars(hooks).items() if hasattr(thing, "tastebridge_spec")}
    assert {title.strip("`") for title in sections()} - {"Every component"} == specified


@pytest.mark.parametrize(("title", "base"), [("Every component", Component), *STAGE_OF_HOOK.items()])
def test_every_member_of_a_stage_is_described_with_its_signature(title, base):
    text = sections()[title if base is Component else f"`{title}`"]
    members = {name for name in [*vars(base), *inspect.get_annotations(base)] if not name.startswith("_")}
    for name in members - (set() if base is Component else {"stage"}):
        spelt, member = name, inspect.getattr_static(base, name, None)
        if inspect.isfunction(member) or isinstance(member, classmethod):
            parameters = [p for p in inspect.signature(getattr(base, name)).parameters.values() if p.name != "self"]
            spelt += f"({', '.join('**' * (p.kind == p.VAR_KEYWORD) + p.name for p in parameters)})"
        required = name in getattr(base, "__abstractmethods__", ())
        assert (f"**`{spelt}`**" if required else f"`{spelt}`") in text
    if base is not Component:
        assert set(re.findall(r"^\| \**`(\w+)", text, re.MULTILINE)) <= members
