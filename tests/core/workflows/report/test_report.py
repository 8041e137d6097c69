import base64
import csv
import html.parser
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import multi_criteria, write_csv
from helpers.experiments import COLD_RMSE, EMCDR, write_registry
from scipy.stats import ttest_1samp

from tastebridge.core import run_experiment, verdict
from tastebridge.core.cli import metric_table
from tastebridge.core.workflows.experiments.run_results import RunResults
from tastebridge.core.workflows.report.accuracy import interval_of, rankings_of
from tastebridge.core.workflows.report.charts import Chart, Line
from tastebridge.core.workflows.report.figures import charts_of
from tastebridge.core.workflows.report.styles import model_colours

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
    scores = [RunResults.read(project.store, run) for run in runs]
    charts = {chart.title: chart for chart in charts_of(scores, model_colours(scores))}
    stored = {
        (row["run"], row["condition"][-3:]): row for row in metric_table(project.store, runs) if row["metric"] == "rmse"
    }
    model, baseline = charts["RMSE by cold fraction, selection.top=1"].lines
    assert (model.x, baseline.label) == ([0.1, 0.3], "bias (baseline)")
    assert (model.y, model.spread) == tuple([stored[1, at][name] for at in ("0.1", "0.3")] for name in ("mean", "sd"))
    sweep = charts["RMSE by selection.top"].lines[0]
    assert (sweep.x, sweep.y[1]) == ([0.5, 1], pytest.approx(sum(model.y) / 2))
    assert len(charts["Training of mf, first split"].lines) == 2
    (ranking,) = rankings_of(scores, model_colours(scores))
    for words in (ranking.note, charts["RMSE by selection.top"].note, verdict(project.store, runs)):
        assert "averaged over fraction=0.3, 0.1" in words


def test_the_chart_of_accuracy_is_in_order_and_marks_the_best_and_the_baselines():
    models = {"off": {"method": "probe", "shift": 3}, "good": {"method": "joint"}}
    evaluator = COLD_RMSE | {"repeats": 1, "metrics": ["rmse", "ndcg"]}
    project = write_registry(models, evaluator=evaluator, baselines=["ave"])
    scores = [RunResults.read(project.store, run) for run in run_experiment(project, "test")]
    errors, lists = rankings_of(scores, model_colours(scores))
    assert [(each.model, each.marks) for each in errors.estimates] == [
        ("good", ["best"]),
        ("ave", ["baseline"]),
        ("off", []),
    ]
    assert lists.estimates[0].value == max(each.value for each in lists.estimates)
    assert "averaged" not in errors.note
    assert all(0 <= errors.percent(end) <= 100 for each in errors.estimates for end in each.interval)
    (trial,) = scores[1].trials.values()
    per_user = trial.measures.per_user["ndcg@10"]
    values = per_user.values[per_user.weights > 0].astype(float)
    assert interval_of(scores[1], "ndcg@10") == pytest.approx(ttest_1samp(values, 0).confidence_interval(), abs=1e-5)


def test_long_values_of_a_sweep_stay_apart_on_the_axis():
    values = [f"{'a' * 30}{digit}{'z' * 30}" for digit in range(3)]
    chart = Chart("title", "x", "y", [Line("model", "model-0", values, np.arange(3.0))])
    assert chart.key == dict(zip(values, (1, 2, 3), strict=True))
    assert "aaa" not in base64.b64decode(chart.address().partition(",")[2]).decode()


def test_seeds_and_slices_are_shown(cli):
    evaluator = {"name": "k-fold", "folds": 2, "metrics": "rmse"}
    write_registry({"p": {"method": "probe", "does": "vary"}}, evaluator=evaluator, seeds=3, slices="history:24")
    cli("run")
    cli("report", "--tables", "tables")
    assert {"Splits 2", "Seeds per split 3"} <= set(
        re.findall(r"(?:Splits|Seeds per split) \d", Page("report.html").text)
    )
    assert "over 2 splits and 3 seeds" in Page("report.html").text
    sliced = [row for row in cli.rows("results") if row["model"] == "p" and "history" in row["condition"]]
    cells = " | ".join(f"{row['rmse']:.4f} ± {row['rmse_sd']:.4f}" for row in sliced)
    assert len(sliced) == 2
    assert f"| p | {cells} |" in Path("tables/tables.md").read_text(encoding="utf-8")


def test_the_latex_tables_have_errors_first_and_the_best_of_each_column_in_bold(cli):
    models = {"top": "popular", "off": {"method": "probe", "shift": 3}, "good": {"method": "probe"}}
    write_registry(models, evaluator=COLD_RMSE | {"metrics": ["rmse", "hit"]}, baselines=[])
    cli("run")
    cli("report", "--tables", "tables")
    header, top, off, good = (
        line.split(" & ") for line in Path("tables/tables.tex").read_text().splitlines()[6:11] if " & " in line
    )
    stored = cli.rows("results")[2]
    assert header[:3] == ["model", "rmse", "hit@10"]
    assert good[:2] == ["good", rf"\textbf{{{stored['rmse']:.4f} $\pm$ {stored['rmse_sd']:.4f}}}"]
    assert top[1] == "" and off[1][0].isdigit()
    assert r"\subsection*{Differences from the baseline}" in Path("tables/tables.tex").read_text()
    assert list(cli.rows("results", "--metric", "hit", "--metric", "rmse")[0])[4::2] == ["hit@10", "rmse"]


def test_names_stay_text(awkward):
    page = Page("report.html")
    assert AWKWARD in page.text
    assert not page.tags & {"script", "link"}
    assert set(page.charts) == {"Training of ga, first split", f"Criterion weights of {AWKWARD}, first split"}
    assert f"{AWKWARD} (aggregator)" in page.text
    for name in ("metrics", "differences", "by-history"):
        with Path(f"tables/{name}.csv").open(encoding="utf-8") as file:
            assert next(csv.DictReader(file))["model"] == f"'{AWKWARD}"
    assert r"| =\_\<script\>x=1\</script\>\|\$\\a\$ 映 | 0." in Path("tables/tables.md").read_text(encoding="utf-8")
    latex = Path("tables/tables.tex").read_text(encoding="utf-8")
    assert r"\section*{=\_\textless{}script" in latex and "<script>" not in latex and "$\\a$" not in latex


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
