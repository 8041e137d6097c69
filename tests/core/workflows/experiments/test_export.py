import csv
import math
import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import CRITERIA, cross_domain, multi_criteria, write_csv
from helpers.experiments import EMCDR, SMALL_AUTO, write_registry

from tastebridge.core import Context, Project, export_runs, run_experiment
from tastebridge.core.workflows.experiments.stored_plan import retrained, same_plan

ODD_USERS = {
    "u10": "=cmd|' /C calc'!A0",
    "u11": "007",
    "u12": "7",
    "u13": 'a,"b"',
    "u14": "-1",
    "u15": "Ñandú",
    "u16": "NA",
}


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rated(**more):
    planted = cross_domain(cold=10, **more)
    for rows in (planted.source, planted.target):
        rows[:] = [(ODD_USERS.get(user, user), item, rating) for user, item, rating in rows]
    planted.write()
    return {"source": "source.csv", "target": "target.csv", "shared": planted.shared}


def logged():
    """Views, purchases and repeats in both domains. Users arrive over time, and some only ever look."""
    generator = np.random.default_rng(0)
    for domain in ("source", "target"):
        rows = [
            (f"u{user}", f"{domain}{generator.integers(15) * 2 + user % 2}", kind, 1.7e9 + 86400 * day)
            for user in range(80)
            for kind in generator.choice(["view", "buy"], 3 if user % 4 == 0 else 14).tolist()
            for day in [int(generator.integers(user, 100))]
        ]
        write_csv(f"{domain}.csv", rows, ["user", "item", "event", "time"])
    return {"source": "source.csv", "target": "target.csv", "goal": "buy"}


def described():
    rated()
    rows = [
        (f"t{k}", "abc"[k % 3], f"x{k % 4}|y{k % 5}", k - 20 if k % 7 else "", f"[-{k}, 0.1, 1]") for k in range(44)
    ]
    write_csv("items.csv", rows, ["item", "genre", "tags", "price", "vector"])
    return {"target": {"path": "target.csv", "scale": [0, 6], "item_attributes": "items.csv"}}


def with_criteria():
    write_csv("hotels.csv", multi_criteria()[0])
    return {"target": {"path": "hotels.csv", "criteria": list(CRITERIA)}, "min_ratings": 2}


def published():
    planted = cross_domain(cold=0)
    write_csv("test.csv", planted.target[::16])
    write_csv("valid.csv", planted.target[1::16])
    write_csv("target.csv", [row for place, row in enumerate(planted.target) if place % 16 > 1])
    Path("negatives.txt").write_text("".join(f"u{user} t1 t2 t3 t{4 + user % 30}\n" for user in range(120)))
    return {"target": "target.csv"}


TUNED = {"method": "probe", "shift": {"grid": [0, 0.1]}}
CASES = {
    "cold users": (rated, EMCDR, {"name": "cold-start", "repeats": 2, "liked": 4}),
    "shared items": (lambda: rated(shared="items"), EMCDR, {"name": "cold-start", "repeats": 1}),
    "new items": (described, SMALL_AUTO, {"name": "cold-start", "repeats": 1, "k": 3}),
    "given": (rated, TUNED, {"name": "given-n", "given": [2, 5], "folds": 2, "negatives": 5}),
    "criteria": (
        with_criteria,
        {"method": "multi-criteria", "predictor": "bias", "aggregator": "exact"},
        {"name": "k-fold", "folds": 2, "candidates": "tested", "liked": 4},
    ),
    "later": (logged, SMALL_AUTO, {"name": "later", "cuts": 2}),
    "next": (logged, SMALL_AUTO, {"name": "next"}),
    "random events": (logged, {"method": "graph"}, {"name": "cold-start", "repeats": 1}),
    "published": (
        published,
        {"method": "mf", "factors": {"grid": [2, 3]}, "epochs": 10},
        {"name": "fixed", "test": "test.csv", "validation": "valid.csv", "negatives_from": "negatives.txt", "k": 2},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_exported_split_is_read_back_and_gives_the_same_figures_and_model(case):
    dataset, model, evaluator = CASES[case]
    seeds = 1 if model is SMALL_AUTO else 2
    project = write_registry({"m": model}, dataset=dataset(), evaluator=evaluator, baselines="popular", seeds=seeds)
    runs = run_experiment(project, "test")
    export_runs(project, runs, "out", only=["splits"])
    *_, last = retrained(project, runs[0], same_plan(project, runs[0], "tested"))
    for original in Path().glob("*.csv"):
        original.unlink()
    copy, again = Project("out/registry.yaml", threads=1), {}
    for split in copy.registry.experiments:
        for run in run_experiment(copy, split):
            assert run.config["role"]["baseline"] == (run.model == "popular")
            for trial in copy.store.runs.trials(run.id):
                again[split, run.model, run.config["fit_seeds"][trial.split]] = trial.metrics
    trials = read("out/trials.csv")
    assert len(trials) == len(again) >= 2 * seeds
    for row in trials:
        found = again[row["split"], row["model"], int(row["seed"])]
        assert {name: float(row[name]) for name in found} == pytest.approx(found, abs=1e-6)

    # Only an experiment has the validation rows, so `fit` gets what they chose.
    trial = [row for row in trials if row["model"] == "m"][-1]
    chosen = model | {"factors": int(trial["summary"].partition("=")[2][0])} if case == "published" else "m"
    fitted = copy.fit("again", trial["split"], chosen, seed=int(trial["seed"]))
    users = np.arange(last.predictor.data.target.user_count, dtype=np.int32)
    scores = (each.predictor.score_all(users, Context()) for each in (fitted, last))
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_a_tuned_model_is_exported_with_its_folder_only_if_it_names_a_file():
    Path("shift.txt").write_text("0.5")
    project = write_registry({"plain-tuned": TUNED, "filed": TUNED | {"file": "shift.txt"}}, baselines=[])
    export_runs(project, run_experiment(project, "test"), "out", only="splits")
    models = yaml.safe_load(Path("out/registry.yaml").read_text())["models"]
    assert str(Path.cwd()) not in str(models["plain-tuned"])
    assert {run.status for run in run_experiment(Project("out/registry.yaml", threads=1), "split-1")} == {"done"}


def test_the_files_add_up_to_the_stored_figures_and_fit_gives_the_same_model(cli):
    evaluator = {"name": "cold-start", "repeats": 2, "fractions": 0.6, "liked": 4, "k": 5}
    write_registry({"m": EMCDR}, dataset=rated(), evaluator=evaluator, baselines=["popular", "ave"])
    cli("run")
    cli("export-runs", "-o", "out")
    for trial in read("out/trials.csv"):
        folder, liked, listed = Path("out", trial["folder"]), defaultdict(set), defaultdict(list)
        for row in read(f"out/{trial['split']}/test.csv"):
            if float(row["rating"]) >= 4:
                liked[row["user"]].add(row["item"])
        for row in read(folder / "lists.csv"):
            listed[row["user"]].append(row["item"] in liked.get(row["user"], ()))
            assert (int(row["rank"]), row["relevant"]) == (len(listed[row["user"]]), str(int(listed[row["user"]][-1])))
        gains = 1 / np.log2(np.arange(5) + 2)
        ndcg = {user: gains @ listed[user] / gains[: len(items)].sum() for user, items in liked.items()}
        assert statistics.fmean(ndcg.values()) == pytest.approx(float(trial["ndcg@5"]))
        users = read(folder / "users.csv")
        assert {row["user"]: float(row["ndcg@5"]) for row in users if row["ndcg@5"]} == pytest.approx(ndcg)
        assert (folder / "predictions.csv").exists() == (trial["model"] != "popular")

    trial = read("out/trials.csv")[1]
    rows, users = (read(f"out/{trial['folder']}/{name}.csv") for name in ("predictions", "users"))
    squares = [(float(row["rating"]) - float(row["predicted"])) ** 2 for row in rows]
    assert math.sqrt(statistics.fmean(squares)) == pytest.approx(float(trial["rmse"]))
    by_user = np.average([float(row["rmse"]) ** 2 for row in users], weights=[int(row["rmse_weight"]) for row in users])
    assert math.sqrt(by_user) == pytest.approx(float(trial["rmse"]))
    assert not trial["seed"].isdecimal()  # A spreadsheet keeps only 15 digits of a number.
    there = ("--registry", "out/registry.yaml")
    cli(*there, "fit", "again", "--dataset", trial["split"], "--method", "m", "--seed", trial["seed"])
    predicted = cli.rows(*there, "predict", "again", f"out/{trial['split']}/test.csv")
    assert [row["rating"] for row in predicted] == pytest.approx([float(row["predicted"]) for row in rows], abs=1e-6)


def test_ids_are_as_given_and_none_is_a_formula_or_enters_the_store(cli):
    write_registry({"m": "bias"}, dataset=rated(), evaluator={"name": "k-fold", "folds": 2}, baselines=[])
    cli("run")
    cli("export-runs", "test", "-o", "out")
    expected = {"'" * (name[0] in "=-") + name for name in ODD_USERS.values()}
    assert {row["user"] for row in read("out/source-1.csv")} >= expected
    for path in (
        "split-1/train",
        "split-1/test",
        *(f"run-1/trial-1/{name}" for name in ("users", "lists", "predictions")),
    ):
        users = {row["user"] for row in read(f"out/{path}.csv")}
        assert users >= expected and not any(user[0] in "=-" for user in users)
    assert not any(b"calc" in file.read_bytes() for file in Path().glob("tastebridge.db*"))
    assert Path("out").stat().st_mode & 0o077 == 0


def test_nothing_is_written_unless_all_is_right(cli):
    Path("shift.txt").write_text("0")
    write_registry({"m": {"method": "probe", "file": "shift.txt"}}, baselines=[])
    cli("run")
    Path("full").mkdir()
    Path("full/notes.txt").write_text("mine")
    assert "is not empty" in cli.error("export-runs", "-o", "full")
    Path("shift.txt").write_text("1")
    assert "no longer gives its stored figures: rmse in trial 1 was" in cli.error("export-runs", "-o", "out")
    assert not Path("out").exists() and not list(Path().glob(".tastebridge-*"))
    cli("export-runs", "-o", "some", "--only", "users")
    assert {path.name for path in Path("some").rglob("*.*")} == {"trials.csv", "users.csv"}
    cross_domain(seed=1).write()
    assert "the data has changed" in cli.error("export-runs", "-o", "out")


def test_a_split_with_a_history_is_written_but_not_passed_off_as_a_published_one(cli):
    write_registry({"m": "graph"}, dataset=logged(), evaluator={"name": "next", "fold_in": True}, baselines=[])
    cli("run")
    assert "has no experiment for 1 of the splits" in cli("export-runs", "-o", "out").stderr
    assert len(read("out/split-1/history.csv")) > len(read("out/split-1/train.csv"))
    assert not Project("out/registry.yaml").registry.experiments
