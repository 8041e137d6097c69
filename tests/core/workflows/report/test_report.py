import base64
import csv
import html.parser
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import multi_criteria, write_csv
from helpers.experiments import COLD_RMSE, EMCDR, write_registry

from tastebridge.core import run_experiment
from tastebridge.core.cli import metric_table
from tastebridge.core.workflows.experiments.run_results import RunResults
from tastebridge.core.workflows.report.figures import charts_of

AWKWARD = "=_<script>x=1</script>|$\\a$ 映"


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.charts = set(), "", {}
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            image = base64.b64decode(dict(attributes)["src"].removeprefix("data:image/svg+xml;base64,"))
            self.charts[dict(attributes)["alt"]] = "".join(ElementTree.fromstring(image).itertext())

    def handle_data(self, text):
        self.text += text


@pytest.fixture
def awkward(cli):
    """A report on a multi-criteria experiment whose every name is AWKWARD."""
    write_csv("hotels.csv", multi_criteria(20)[0])
    write_registry(
        {AWKWARD: {"method": "multi-criteria", "predictor": "bias", "aggregator": {"name": "ga", "generations": 5}}},
        dataset={"target": {"path": "hotels.csv", "criteria": {AWKWARD: "value", "service": "service"}}},
        evaluator={"name": "holdout", "metrics": "rmse"},
        baselines=["bias"],
        name=AWKWARD,
    )
    cli("run")
    cli("report", "--tables", "tables")


def test_charts_hold_the_stored_figures():
    evaluator = COLD_RMSE | {"fractions": [0.3, 0.1]}
    project = write_registry({"paper": EMCDR}, sweep={"selection.top": [1, 0.5]}, evaluator=evaluator)
    runs = run_experiment(project, "test")
    charts = {chart.title: chart for chart in charts_of([RunResults.read(project.store, run) for run in runs])}
    stored = {
        (row["run"], row["condition"][-3:]): row for row in metric_table(project.store, runs) if row["metric"] == "rmse"
    }
    model, baseline = charts["RMSE by cold fraction, selection.top=1"].lines
    assert (model.x, baseline.label) == ([0.1, 0.3], "bias")
    assert (model.y, model.spread) == tuple([stored[1, at][name] for at in ("0.1", "0.3")] for name in ("mean", "sd"))
    sweep = charts["RMSE by selection.top"].lines[0]
    assert (sweep.x, sweep.y[1]) == ([0.5, 1], pytest.approx(sum(model.y) / 2))
    assert len(charts["Training of mf, first split"].lines) == 2


def test_names_stay_text(awkward):
    page = Page("report.html")
    assert AWKWARD in page.text
    assert not page.tags & {"script", "link"}
    assert set(page.charts) == {"Training of ga, first split", f"Criterion weights of {AWKWARD}, first split"}
    assert AWKWARD in page.charts[f"Criterion weights of {AWKWARD}, first split"]
    for name in ("metrics", "differences", "by-history"):
        with Path(f"tables/{name}.csv").open(encoding="utf-8") as file:
            assert next(csv.DictReader(file))["model"] == f"'{AWKWARD}"
    assert r"| =\_\<script\>x=1\</script\>\|\$\\a\$ 映 | 0." in Path("tables/tables.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_the_page_from_its_one_file(awkward):
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page, requests = browser.new_page(viewport={"width": 400, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("report.html").absolute().as_uri())
        assert page.inner_text("h2") == AWKWARD
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        assert [url for url in requests if not url.startswith("data:")] == [address]


def test_failed_runs_are_reported(cli):
    write_registry({"broken": {"method": "probe", "does": "fail"}})
    cli.error("run")
    cli("report", "test", "-o", "out.html", "--tables", "tables")
    assert "Run 1 (broken): failed; RuntimeError: planted" in Page("out.html").text
    assert "must end in .html" in cli.error("report", "-o", "tastebridge.db")


def test_an_experiment_without_the_named_baseline_keeps_its_own(cli):
    first = {"dataset": "data", "models": "p", "evaluator": COLD_RMSE}
    write_registry(
        {"p": {"method": "probe"}}, top={"experiments": {"one": first, "two": first | {"baselines": "bias"}}}
    )
    cli("run")
    cli("report", "--baseline", "ave", "--tables", "tables")
    with Path("tables/differences.csv").open(encoding="utf-8") as file:
        assert {(row["experiment"], row["baseline"]) for row in csv.DictReader(file)} == {
            ("one", "ave"),
            ("two", "bias"),
        }
    assert "unknown baseline" in cli.error("report", "--baseline", "nobody")
