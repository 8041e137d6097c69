import json
from pathlib import Path

import pytest
from helpers import CRITERIA, loaded, multi_criteria, write_csv

from tastebridge import core
from tastebridge.core.base.packing import fingerprint

HEADER = ("user", "item", "rating", *CRITERIA, "time")
ROWS = [(*row, 1_600_000_000 + position) for position, row in enumerate(multi_criteria(20, 10, each=6)[0])]
PARTS = ["parts/a.csv", "parts/b.csv", "parts/c.csv"]


@pytest.fixture(autouse=True)
def _files():
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    write_csv("whole.csv", ROWS, HEADER)
    for position, path in enumerate(PARTS):
        write_csv(path, ROWS[position::3], HEADER)


def test_parts_and_their_folder_are_the_whole_file():
    def read(*paths):
        return fingerprint(loaded(target=[{"path": path, "criteria": CRITERIA} for path in paths]))

    assert read(*PARTS) == read("parts") == read("whole.csv")


def test_several_targets_on_the_command_line_in_the_registry_and_in_python(cli):
    experiments = {"e": {"dataset": "d", "models": "bias", "evaluator": {"name": "holdout", "metrics": "rmse"}}}
    Path("registry.yaml").write_text(json.dumps({"datasets": {"d": {"target": PARTS}}, "experiments": experiments}))
    expected = core.fit("whole.csv", method="bias").recommend()["item"]
    assert core.fit(PARTS, method="bias", criteria=CRITERIA).recommend()["item"] == expected
    write_csv("titles.csv", [("h1", "Ritz")], ("item", "title"))
    several = [*(f"--target={path}" for path in PARTS), "--criteria", "value,rooms", "--titles", "titles.csv"]
    for options in (several, ["--target", "parts"], ["--dataset", "d"]):
        cli("fit", "m", *options, "--method", "bias")
        assert [row["item"] for row in cli.rows("recommend", "m", "--all")] == expected
    cli("run")
    cli("run", "--replay", 4)
    cli("report")
    assert "a.csv + b.csv + c.csv" in Path("report.html").read_text()


@pytest.mark.parametrize(("width", "said"), [(2, "only one has ratings"), (3, "only one has times")])
def test_parts_that_differ_are_refused(width, said):
    write_csv("other.csv", [row[:width] for row in ROWS])
    with pytest.raises(core.TastebridgeError, match=f"whole.csv and other.csv .* {said}"):
        loaded(target=["whole.csv", "other.csv"])
