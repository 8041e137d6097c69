"""The commands and code of the README and the main pages run as written, and every link leads somewhere."""

import re
import runpy
from pathlib import Path

import pytest
import yaml
from helpers import multi_criteria
from helpers.pages import DOCS, blocks, run_commands

from tastebridge import core

ROOT = DOCS.parent
PAGES = sorted([ROOT / "README.md", *DOCS.glob("*.md"), *ROOT.glob("examples/*/README.md")])


def test_the_readme_shows_what_its_commands_print(cli):
    printed = run_commands(cli, "../README.md")
    shown = "".join(blocks("../README.md", "console"))
    for command, output in printed.items():
        if output:
            assert output.splitlines()[0].split() == shown.partition(command + "\n")[2].splitlines()[0].split()
    assert "synthwave" in next(output for command, output in printed.items() if "--explain" in command)


def test_the_page_on_commands(cli):
    Path("history.csv").write_text(blocks("commands.md", "csv")[0])
    printed = list(run_commands(cli, "commands.md").values())
    assert printed[3].count("\n") == 1 + 600 * 10
    assert printed[-1].count(" cold ") == 10


def test_the_page_on_fresh_events(cli, capsys):
    Path("today.csv").write_text(blocks("events.md", "csv")[0])
    printed = list(run_commands(cli, "events.md").values())
    assert printed[2].count(" warm ") == 3 and "you viewed it" in printed[2] and Path("old-events.parquet").exists()
    exec(blocks("events.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("1 0 [")


def test_the_page_on_forgetting(cli):
    assert list(run_commands(cli, "forgetting.md").values())[-1].count(" fallback") == 3


def test_the_page_on_criteria(cli):
    assert "service_contribution" in list(run_commands(cli, "multi-criteria.md").values())[-1]
    Path("registry.yaml").write_text(blocks("multi-criteria.md", "yaml")[0])
    assert list(core.Project().registry.models) == ["paper", "factored", "cross-domain"]


def test_the_page_on_several_domains(cli, capsys):
    exec(blocks("domains.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("['books', 'music']")
    assert [output.count("\n") for output in run_commands(cli, "domains.md").values()] == [0, 4, 4]
    Path("registry.yaml").write_text(blocks("domains.md", "yaml")[0])
    assert "Amber Bells (jazz)" not in core.deploy(core.Project(), "everything").recommend(domain="music")["item"]


def test_the_page_on_python(capsys):
    exec(blocks("python.md", "python")[0], {})
    assert "(synthwave)" in capsys.readouterr().out.splitlines()[0]


def test_the_kernel_of_the_api_reference(capsys):
    Path("example.py").write_text(blocks("api.md", "python")[0])
    runpy.run_path("example.py")
    assert capsys.readouterr().out == "[5. 0. 2.]\n"


def test_the_multi_criteria_papers_registry_runs_on_generated_data_in_its_layout(cli):
    example = (ROOT / "examples/multi-criteria-paper/registry.yaml").read_text()
    path = Path(yaml.safe_load(example)["datasets"]["yahoo"]["target"]["path"])
    path.parent.mkdir(parents=True)
    rows = [
        (user[1:], *(3 * stars - 2 for stars in (*criteria, criteria[0], overall)), item[1:], 1)
        for user, item, overall, *criteria in multi_criteria(40, 26, each=24)[0]
    ]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    Path("registry.yaml").write_text(example)
    assert {"wrapper", "filter", "equal", "single"} < {row["model"] for row in cli.rows("run") if row["f1@30"]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_page_on_the_papers_as_printed(cli):
    Path("registry.yaml").write_text(blocks("as-printed.md", "yaml")[0])
    project, pair = core.Project(), {"source": "demo:books", "target": "demo:music"}
    hotels = {"target": {"path": "demo:hotels", "criteria": ["value", "service", "rooms", "location"]}}
    for name in project.registry.models:
        project.fit(name, hotels if name == "hwang" else pair, name)
        assert len(project.load(name).recommend("Ada Abe")) == 10
