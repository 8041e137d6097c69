"""fit, predict, recommend, runs and plugins, as a user types them."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cross_domain, write_csv

PLANTED = cross_domain()


@pytest.fixture
def fitted(cli):
    cli("fit", "m", *PLANTED.write(), "--method", "emcdr")


def error_on_hidden(cli, name, planted):
    rows = cli.rows("predict", name, write_csv("pairs.csv", planted.hidden))
    assert [(row["user"], row["item"]) for row in rows] == [row[:2] for row in planted.hidden]
    return np.sqrt(np.mean([(row["rating"] - truth[2]) ** 2 for row, truth in zip(rows, planted.hidden, strict=True)]))


@pytest.mark.parametrize("shared", ["users", "items"])
@pytest.mark.parametrize("mapper", ["linear", "mlp"])
def test_two_files_give_newcomers_ratings_that_beat_the_biases(cli, shared, mapper):
    planted = cross_domain(200, shared=shared)
    cli("fit", "across", *planted.write(), "--method", "emcdr", "--set", f"mapper={mapper}")
    cli("fit", "alone", "--target", "target.csv", "--method", "bias")
    assert error_on_hidden(cli, "across", planted) < 0.9 * error_on_hidden(cli, "alone", planted)


def test_predict_keeps_every_pair_and_says_what_each_answer_rests_on(cli, fitted):
    pairs = "user,item\nu30,t1\nu0,t1\nnobody,t1\nu30,nothing\nu30,t1\n"
    result = cli("predict", "m", "-", "--format", "csv", input=pairs)
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert header == ["user", "item", "rating", "score", "basis"]
    assert [row[4] for row in rows] == ["warm", "cold", "fallback", "fallback", "warm"]
    assert rows[0] == rows[4]
    assert "'nobody'" in result.stderr


def test_ids_that_a_spreadsheet_changed_are_pointed_out(cli):
    cli("fit", "m", "--target", write_csv("t.csv", [("1000", "a", 1), ("7", "b", 2)]), "--method", "bias")
    assert "'1000.0' and '1000'" in cli("predict", "m", write_csv("pairs.csv", [("1000.0", "b")])).stderr


def test_recommend_takes_users_in_three_ways_and_filters_from_files(cli, fitted):
    Path("users.txt").write_text("u0\nu30\n")
    named = cli.rows("recommend", "m", "--user", "u0", "--user", "u30", "-n", 3)
    assert list(named[0]) == ["user", "rank", "item", "rating", "score", "basis"]
    assert named == cli.rows("recommend", "m", "--users", "users.txt", "-n", 3)
    assert named == [row for row in cli.rows("recommend", "m", "--all", "-n", 3) if row["user"] in ("u0", "u30")]
    best = [row["item"] for row in named[:3]]
    Path("allow.txt").write_text("\n".join(best))
    Path("deny.txt").write_text(best[0])
    filtered = cli.rows("recommend", "m", "--user", "u0", "--allow", "allow.txt", "--deny", "deny.txt")
    assert [row["item"] for row in filtered] == best[1:]


def test_exported_text_is_no_formula_and_reads_back(cli):
    ids = ["=1+1", "-5", "@home", 'say "hi", then', "two\nlines", "\x1b[31mred"]
    write_csv("t.csv", [(name, name, 3) for name in ids])
    write_csv("titles.csv", [(name, "+cmd|x") for name in ids], ("item", "title"))
    cli("fit", "m", "--target", "t.csv", "--titles", "titles.csv", "--method", "bias")
    exported = cli("recommend", "m", "--all", "--format", "csv").stdout
    cells = [row[key] for row in csv.DictReader(io.StringIO(exported)) for key in ("user", "item", "title")]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    Path("back.csv").write_text(exported)
    pairs = [(row["user"], row["item"]) for row in cli.rows("predict", "m", "back.csv")]
    assert sorted(pairs) == sorted((user, item) for user in ids for item in ids if user != item)
    assert "\x1b" not in cli("recommend", "m", "--all").stdout


def test_a_run_records_what_is_needed_to_repeat_it(cli):
    settings = ["--method", "emcdr", "--set", "latent_model.factors=4", "--set", "latent_model=bpr", "--seed", 5]
    assert cli("fit", "m", *PLANTED.write(), *settings).stdout == ""
    run = json.loads(cli("runs", "show", 1, "--format", "json").stdout)
    assert (run["status"], run["seed"], run["config"]["dataset"]["target"]["path"]) == ("done", 5, "target.csv")
    latent_model = run["config"]["model"]["latent_model"]
    assert (latent_model["name"], latent_model["factors"], latent_model["epochs"] > 0) == ("bpr", 4, True)
    assert {"tastebridge", "numpy"} <= run["versions"].keys()
    assert "fit" in run["timings"]
    assert run["data_hash"] in cli("runs", "show", 1).stdout


def test_fitting_again_keeps_the_earlier_model_until_its_run_is_deleted(cli, fitted):
    first = cli.rows("recommend", "m", "--user", "u0")
    cli("fit", "m", "--target", "target.csv", "--method", "popular")
    assert cli.rows("recommend", "m@1", "--user", "u0") == first != cli.rows("recommend", "m", "--user", "u0")
    assert "no run 9" in cli.error("runs", "delete", 1, 9)
    assert len(cli.rows("runs")) == 2
    cli("runs", "delete", 1)
    assert len(cli.rows("runs", "list")) == 1
    assert "there is no m@1" in cli.error("recommend", "m@1", "--all")


def test_the_store_is_named_before_or_after_the_command_or_by_a_variable(cli):
    cli("--store", "a.db", "fit", "m", *PLANTED.write(), "--method", "bias")
    assert len(cli.rows("runs", "--store", "a.db")) == len(cli.rows("runs", env={"TASTEBRIDGE_STORE": "a.db"})) == 1
    assert cli.rows("runs") == []


def test_fit_takes_a_registrys_dataset_and_model(cli):
    PLANTED.write()
    Path("registry.yaml").write_text("datasets: {d: {target: target.csv}}\nmodels: {small: {method: mf, factors: 3}}")
    cli("fit", "m", "--dataset", "d", "--method", "small", "--set", "epochs=2")
    model = json.loads(cli("runs", "show", 1, "--format", "json").stdout)["config"]["model"]
    assert (model["method"], model["factors"], model["epochs"]) == ("mf", 3, 2)


def test_plugins_lists_every_stage(cli):
    listed = {(row["stage"], row["name"]) for row in cli.rows("plugins")}
    assert {("mapper", "mlp"), ("method", "emcdr"), ("evaluator", "cold-start"), ("command", "check")} <= listed


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit n", "give --target FILE"),
        ("fit n --target gone.csv", "cannot read gone.csv"),
        ("fit n --target bad.csv", "bad.csv, line 3"),
        ("predict m .", "is a directory"),
        ("fit a@1 --target target.csv", "cannot name a model"),
        ("fit n --target target.csv --method emcdr", "needs one source domain"),
        ("fit n --target target.csv --method emcrd", "did you mean 'emcdr'"),
        ("fit n --target target.csv --method mf --set factor=3", "did you mean 'factors'"),
        ("fit n --target target.csv --set factors", "KEY=VALUE"),
        ("fit n --target target.csv --criteria value", "unknown column 'value'"),
        ("fit n --target target.csv --links bad.csv", "need a --source"),
        ("fit n --target target.csv --dataset shop", "--dataset takes its files"),
        ("fit n --target target.csv --method bias --store target.csv/s.db", "cannot use the store"),
        ("predict mm target.csv", "did you mean 'm'"),
        ("predict m target.csv --store gone.db", "there is no store at gone.db"),
        ("recommend m", "give one of"),
        ("recommend m --all -n 0", "not in the range"),
        ("runs show 99999999999999999999", "there is no run"),
        ("recomend", "No such command"),
    ],
)
def test_a_mistake_is_a_short_message_and_stores_nothing(cli, command, message):
    write_csv("target.csv", [("a", "x", 1), ("b", "y", 2)])
    write_csv("bad.csv", [("a", "x", 1), ("b", "y", "good")])
    cli("fit", "m", "--target", "target.csv", "--method", "bias")
    assert message in cli.error(*command.split())
    assert len(cli.rows("runs")) == 1
