import re
from pathlib import Path

import pytest
from helpers import cross_domain, write_csv

from tastebridge.core import Project


def current(cli):
    return [row["version"] for row in cli.rows("deploy", "--list") if row["current"]]


def items(cli, *arguments, name="music"):
    return [row["item"] for row in cli.rows("recommend", name, "-n", 99, *arguments)]


def test_each_deploy_is_a_new_current_version_that_answers_to_the_name(cli, describe):
    for model in ("popular", "small"):
        describe(model=model)
        cli("deploy", "music")
    cli("fit", "plain", "--dataset", "shop", "--method", "small")
    assert [(row["method"], row["current"]) for row in cli.rows("deploy", "--list")] == [
        ("popular", False),
        ("emcdr", True),
    ]
    assert items(cli, "--user", "u0") == items(cli, "--user", "u0", name="plain")
    assert items(cli, "--user", "u0") != items(cli, "--user", "u0", name="music@1")


def test_a_rollback_skips_a_version_that_was_rolled_back(cli, describe):
    describe(model="bias")
    for step, version in [((), 1), ((), 2), (("--rollback",), 1), ((), 3), (("--rollback",), 1), (("--to", 2), 2)]:
        cli("deploy", "music", *step)
        assert current(cli) == [version]
    cli("deploy", "music", "--to", 1)
    assert "none to return to" in cli.error("deploy", "music", "--rollback")
    assert "the versions of 'music' are 1, 2, 3" in cli.error("deploy", "music", "--to", 10**30)
    assert "without a version" in cli.error("deploy", "music@2", "--rollback")
    assert current(cli) == [1]


def test_mistakes_are_named_and_make_no_store(cli, describe):
    describe()
    assert "did you mean 'music'" in cli.error("deploy", "musik")
    assert "the registry has music" in cli.error("deploy")
    assert "no store" in cli.error("deploy", "music", "--rollback")
    assert cli.rows("deploy", "--list") == []
    assert not Path("tastebridge.db").exists()


def test_fit_cannot_replace_a_deployment(cli, describe):
    describe(model="bias")
    cli("deploy", "music")
    assert "is a deployment" in cli.error("fit", "music", "--dataset", "shop", "--method", "popular")
    assert current(cli) == [1]


def test_an_earlier_fit_goes_live_only_when_asked_for_by_number(cli, describe):
    describe(model="bias", deny=["t1"])
    cli("fit", "music", "--dataset", "shop", "--method", "popular")
    cli("deploy", "music")
    assert "none to return to" in cli.error("deploy", "music", "--rollback")
    cli("deploy", "music", "--to", 1)
    assert "a deployment's current version" in cli.error("runs", "delete", 1)
    assert current(cli) == [1]


def test_default_filters_hold_everywhere_and_a_call_only_narrows_them(cli, describe):
    Path("stock.csv").write_text("item\nt1\nt2\nt3\nt4\n")
    Path("wanted.txt").write_text("t1\nt2\nt9\n")
    write_csv("history.csv", [("s1", 5)], ("item", "rating"))
    describe(allow="stock.csv", deny=["t2"])
    cli("deploy", "music")
    Path("stock.csv").unlink()
    for whom in (("--user", "u0"), ("--user", "stranger"), ("--history", "history.csv"), ("--all",)):
        assert set(items(cli, *whom)) == {"t1", "t3", "t4"}
    assert items(cli, "--user", "u0", "--allow", "wanted.txt") == ["t1"]
    assert set(Project().load("music").recommend("u0", deny="t1")["item"]) == {"t3", "t4"}


@pytest.mark.parametrize("filters", [{"allow": []}, {"allow": ["nonesuch"]}, {"allow": ["t1"], "deny": ["t1"]}])
def test_filters_that_leave_nothing_are_refused(cli, describe, filters):
    describe(**filters)
    assert "leave none of its 40 items" in cli.error("deploy", "music", "--accept-unknown")
    assert current(cli) == []


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        (True, r"rmse is .* for 'bias' \(cold-start\)"),
        ("ave", "for 'ave'"),
        ({"metric": "mae", "evaluator": {"name": "cold-start", "repeats": 1}}, "mae is .* for 'bias'"),
        ({"metric": "ndcg@5", "baseline": "ave"}, "ndcg@5 is"),
        ({"baseline": "ave", "evaluator": {"name": "cold-start", "metrics": "recall", "k": 5}}, "recall@5 is"),
    ],
)
def test_a_model_that_beats_the_baseline_passes_and_is_trained_on_everything(cli, describe, gate, said):
    describe(gate=gate)
    assert re.search(f"Passed the gate: .*{said}", cli("deploy", "music").stderr)
    cli("fit", "plain", "--dataset", "shop", "--method", "small")
    assert cli.rows("recommend", "music", "--all") == cli.rows("recommend", "plain", "--all")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"model": "bias", "gate": True}, "for 'bias' (holdout)"),
        ({"model": "popular", "gate": True}, "refused the new version: ndcg@10"),
        ({"gate": {"margin": 2}}, "by more than 2"),
        ({"gate": {"margin": 0.02}, "planted": cross_domain(noise_source=True)}, "the gate refused"),
        ({"gate": {"baseline": "popular", "metric": "rmse"}}, "a baseline that predict them"),
        ({"model": "auto", "gate": True, "planted": cross_domain(noise_source=True)}, "the source did not help"),
        ({"gate": {"evaluator": {"name": "cold-start", "fractions": [0.1] * 99, "repeats": 999}}}, "limit of 100,000"),
        ({"gate": {"metric": "rsme"}}, "rmse"),
    ],
)
def test_a_refused_version_changes_nothing(cli, describe, keys, said):
    describe(model="bias", gate=False)
    cli("deploy", "music")
    describe(**keys)
    assert said in cli.error("deploy", "music")
    assert len(cli.rows("deploy", "--list")) == 1 and current(cli) == [1]


def test_a_baseline_that_only_ranks_is_met_on_lists(cli, describe):
    describe(model="auto", gate="popular")
    assert "ndcg@10 is" in cli("deploy", "music").stderr


def test_the_gate_can_test_on_a_file(cli, describe):
    write_csv("test.csv", cross_domain().hidden)
    describe(gate={"evaluator": {"name": "fixed", "test": "test.csv"}})
    assert "(fixed)" in cli("deploy", "music").stderr


def test_a_deleted_version_is_skipped_and_its_number_is_not_used_again(cli, describe):
    describe(model="bias")
    for _ in range(4):
        cli("deploy", "music")
    cli("runs", "delete", 2, 3)
    cli("deploy", "music", "--rollback")
    assert current(cli) == [1]
    cli("runs", "delete", 4)
    cli("deploy", "music")
    assert current(cli) == [5]
