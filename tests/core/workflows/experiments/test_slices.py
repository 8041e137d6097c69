import re
from pathlib import Path

import pytest
from helpers import write_csv
from helpers.experiments import fits, write_registry

from tastebridge.core import compare_runs, run_experiment, summarise


@pytest.fixture
def project():
    """All training ratings are 3. User k has k + 1 of them, and gives `near` 3 + k % 2, and `far` 5."""
    train = [(f"u{k}", f"t{item}", 3) for k in range(12) for item in range(k + 1)]
    write_csv("train.csv", [*train, ("other", "near", 3), ("other", "far", 3)])
    write_csv("test.csv", [row for k in range(12) for row in ((f"u{k}", "near", 3 + k % 2), (f"u{k}", "far", 5))])
    people = [(f"u{k}", ("even", "odd")[k % 2], 20 + k, "a|b" if k < 3 else "b") for k in range(11)]
    write_csv("people.csv", [*people, ("stranger", "odd", 99, "a")], ["user", "kind", "age", "tags"])
    write_csv("items.csv", [("near", "close"), ("far", "distant")], ["item", "kind"])

    def project(**experiment):
        dataset = {"target": {"path": "train.csv", "scale": [1, 5], "item_attributes": "items.csv"}}
        evaluator = {"name": "fixed", "test": "test.csv", "metrics": "mae"}
        models = {"three": {"method": "probe"}, "four": {"method": "probe", "shift": 1}}
        return write_registry(models, dataset=dataset, evaluator=evaluator, baselines=[], **experiment)

    return project


def errors(rows):
    return {row["condition"]: (row.get("users"), round(row["mae"], 4)) for row in rows if row["model"] == "three"}


def test_slices_of_the_registry_and_of_the_command_line(project, cli):
    project(slices=["history:2,5", {"by": "kind", "attributes": "people.csv"}, "item.kind"])
    expected = {
        "": (None, 1.25),
        "history=0-1": (1, 1),
        "history=2-4": (3, 1.3333),
        "history=5+": (8, 1.25),
        "kind=even": (6, 1),
        "kind=odd": (5, 1.5),
        "kind blank": (1, 1.5),
        "item.kind=close": (12, 0.5),
        "item.kind=distant": (12, 2),
    }
    assert errors(cli.rows("run")) == errors(cli.rows("results")) == expected
    found = errors(cli.rows("results", "--by", "age:21,24", "--by", "tags", "--attributes", "people.csv"))
    sizes = {"age<21": 1, "21<=age<24": 3, "age>=24": 7, "age blank": 1, "tags=a": 3, "tags=b": 11, "tags blank": 1}
    assert {name: users for name, (users, _) in found.items() if name} == sizes


def test_slices_are_compared(project, cli):
    runs = run_experiment(project := project(), "test")
    table = compare_runs(project, runs, slices=["item.kind", {"by": "kind", "attributes": "people.csv"}])
    assert dict(zip(table["slice"], table["difference"], strict=True)) == pytest.approx(
        {"item.kind=close": 0, "item.kind=distant": -1, "kind=even": 0, "kind=odd": -1, "kind blank": -1}
    )
    assert [row["pairs"] for row in cli.rows("compare", "--by", "history:4")] == [3, 9]
    assert summarise(project, runs, slices="history:4").numbers()["users"] == [None, None, 3, 3, 9, 9]


def test_bad_slices_are_refused_before_any_training(project, cli):
    project(slices="item.knid")
    assert "did you mean 'kind'" in cli.error("run") and not fits("probe")
    project()
    cli("run")
    assert "item.NAME" in cli.error("results", "--by", "kind")
    assert "not number" in cli.error("results", "--by", "item.kind:3")
    assert "valid number" in cli.error("results", "--by", "history:few")
    assert "not both" in cli.error("compare", "--by", "history", "--by-history")
    write_csv("many.csv", [(f"u{k}", k) for k in range(60)], ["user", "age"])
    assert "give ranges" in cli.error("results", "--by", "age", "--attributes", "many.csv")
    Path("test.csv").write_text("user,item,rating\nu1,far,1\n")
    assert "the data has changed" in cli.error("results", "--by", "item.kind")
    assert len(cli.rows("results", "--by", "history:4")) == 6


def test_a_table_for_a_paper_marks_the_best_of_each_condition(project, cli):
    project(seeds=2)
    cli("run")
    lines = cli("results", "--by", "history:4", "--decimals", 2, "--format", "latex").stdout.splitlines()
    assert lines[:3] == [r"\begin{tabular}{llrr}", r"\toprule", r"condition & model & users & mae \\"]
    assert lines[4:6] == [r" & three &  & 1.25 $\pm$ 0.00 \\", r" & four &  & \textbf{0.75 $\pm$ 0.00} \\"]
    assert [re.search("three|four", line)[0] for line in lines if "textbf" in line] == ["four"] * 3


def test_percentages_keep_the_digits_and_leave_errors_alone(cli):
    write_registry({"m": "bias"}, baselines=[], evaluator={"name": "holdout", "metrics": ["rmse", "hit"]})
    cli("run")
    (row,) = cli.rows("results")
    header, line = cli("results", "--percent").stdout.splitlines()
    assert header.split()[:4] == ["model", "rmse", "hit@10", "(%)"]
    assert f"{row['rmse']:.4f} ± {row['rmse_sd']:.4f}  {100 * row['hit@10']:.2f} ± {100 * row['hit@10_sd']:.2f}" in line
