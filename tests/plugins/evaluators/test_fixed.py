from pathlib import Path

import numpy as np
import pytest
from helpers import cross_domain, write_csv
from helpers.experiments import fits, write_registry

from tastebridge.core import Project, export_runs, fit, run_experiment
from tastebridge.core.workflows.experiments.run_results import RunResults


@pytest.fixture
def measure(cli):
    """`popular` ranks a, b, c, d. `ann` has rated a in training, and c is her test item."""
    users = ("ann", "bo", "cy", "di")
    write_csv("train.csv", [(user, item) for place, item in enumerate("abcd") for user in users[place:]])
    write_csv("valid.csv", [("ann", "b")])

    def measure(test=(("ann", "c"),), **settings):
        write_csv("test.csv", test)
        evaluator = {"name": "fixed", "test": "test.csv", "k": 1, **settings}
        write_registry({"top": "popular"}, dataset={"target": "train.csv"}, baselines=[], evaluator=evaluator)
        return cli.rows("run")[0]

    return measure


def test_full_and_sampled_ranking(measure):
    assert (measure()["hit@1"], measure()["auc"]) == (0, 0.5)
    assert measure(negatives=1)["hit@1"] == 0.5


def test_withheld_rows_are_no_rivals(measure):
    assert measure(withheld="valid.csv")["hit@1"] == 1


def test_a_training_row_is_not_tested_and_an_unknown_item_is_a_miss(measure):
    assert measure([("ann", "a"), ("ann", "b")])["recall@1"] == 1
    assert measure([("ann", "b"), ("ann", "unseen")])["recall@1"] == 0.5
    assert measure([("ann", "b"), ("ann", "unseen")], negatives=1)["hit@1"] == 0.5


@pytest.mark.parametrize(
    ("text", "hit"),
    [
        ("ann d\nbo c d\n", 1),
        ("ann b d\n", 0),
        ("(ann,c)\tb\td\n", 0),
        ("(ann,c)\td\n(bo,x)\td\n", 1),
        ("user,item\nann,d\nann,b\n", 0),
        ("ann a d\n", 0),
        ("ann c d unseen\n", 1),
    ],
)
def test_a_test_item_is_ranked_among_its_published_negatives(measure, text, hit):
    Path("negatives.txt").write_text(text)
    assert measure(negatives_from="negatives.txt")["hit@1"] == hit


def test_each_test_item_meets_the_negatives_alone_and_they_can_be_sampled(measure):
    Path("negatives.txt").write_text("ann d\n")
    assert measure([("ann", "b"), ("ann", "c")], negatives_from="negatives.txt")["recall@1"] == 1
    Path("negatives.txt").write_text("ann b d\n")
    assert measure(negatives_from="negatives.txt", negatives=1)["hit@1"] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "(ann,c)\td\n(ann,b)\ta\td\n",
        "(ann, b)\ta\td\nbo\tc\td\n(ann, c)\td\n",
        "ann c d\nann b a d\n",
        "ann\td\n(ann,b)\ta\td\n",
        'user,item\n"(ann,b)",a\n"(ann,c)",d\n"(ann,b)",d\n',
    ],
)
def test_each_test_item_may_have_a_list_of_its_own(measure, text):
    """b meets a and d, and is second. c meets only d, and is first. Among a and d, both would be second."""
    Path("negatives.txt").write_text(text)
    found = measure([("ann", "b"), ("ann", "c")], negatives_from="negatives.txt")
    assert (found["hit@1"], found["auc"]) == pytest.approx((1 / 2, 2 / 3))


def test_lists_per_test_item_agree_with_a_plain_count_also_after_an_export():
    generator, planted = np.random.default_rng(0), cross_domain(cold=0)
    rows = [(f"{user},x", item, rating) for user, item, rating in planted.target]
    test = [*rows[::5], ("u0,x", "unseen", 5)]
    write_csv("train.csv", [row for place, row in enumerate(rows) if place % 5])
    write_csv("test.csv", test)
    liked, items = {(user, item) for user, item, rating in test if rating >= 3}, sorted({row[1] for row in rows})
    lists = {
        (user, item): generator.choice([each for each in items if (user, each) not in liked], 9, replace=False).tolist()
        for user, item in sorted(liked)
    }
    Path("negatives.txt").write_text("".join("\t".join([f"({u},{i})", *own]) + "\n" for (u, i), own in lists.items()))
    evaluator = {"name": "fixed", "test": "test.csv", "negatives_from": "negatives.txt", "liked": 3, "k": 3}
    project = write_registry({"m": "bias"}, dataset={"target": "train.csv"}, baselines=[], evaluator=evaluator)
    model, hits = fit("train.csv", method="bias"), []
    for (user, item), own in lists.items():
        hits.append(item != "unseen" and item in model.recommend(user, 3, allow=[item, *own], repeats=True)["item"])
    export_runs(project, run_experiment(project, "test"), "out", only=["splits"])
    copy = Project("out/registry.yaml", threads=1)
    run_experiment(copy, "split-1")
    for store in (project.store, copy.store):
        assert store.runs.trials(1)[0].metrics["hit@3"] == pytest.approx(np.mean(hits))


@pytest.mark.parametrize(
    ("text", "settings", "reason"),
    [
        ("bo c d\n", {}, "no negatives for 2 of the 2 test rows, such as the item 'b' of 'ann'"),
        ("(ann,b)\td\n", {}, "no negatives for 1 of the 2 test rows, such as the item 'c' of 'ann'"),
        ("ANN d\n", {}, "1 id that is no user, such as 'ANN'"),
        ("ann 1 2 d\n", {}, "numbered otherwise"),
        ("(ann,a)\td\n", {}, "made for another split"),
        ("ann a d\nann d a\n", {}, "several lists for 'ann'"),
        ("ann d\n", {"candidates": "tested"}, "give one"),
        ("ann d\n", {"validation": "test.csv"}, "training or test row too"),
        ("ann d\n", {"items": "new"}, "no test item may have training rows"),
    ],
)
def test_files_that_do_not_fit_the_split_are_refused(measure, text, settings, reason):
    Path("negatives.txt").write_text(text)
    with pytest.raises(AssertionError, match=reason):
        measure([("ann", "b"), ("ann", "c")], negatives_from="negatives.txt", **settings)


@pytest.mark.parametrize(("row", "side"), [(("ANN", "c"), "users"), (("ann", "C"), "items")])
def test_a_file_whose_ids_are_spelt_otherwise_is_refused_before_training(measure, row, side):
    with pytest.raises(AssertionError, match=f"none of the {side} of test.csv"):
        measure([row])
    write_csv("valid.csv", [row])
    with pytest.raises(AssertionError, match=f"none of the {side} of valid.csv"):
        measure(validation="valid.csv")


def test_validation_rows_are_no_rivals(measure):
    assert measure(validation="valid.csv")["hit@1"] == 1


def chosen_shift(valid_shift, test_shift, **tuning):
    """The probe predicts the biases plus its shift, so the best one for a file is what its ratings were moved by."""
    planted = cross_domain(cold=0)
    for name, start, shift in (("valid.csv", 0, valid_shift), ("test.csv", 1, test_shift)):
        write_csv(name, [(user, item, rating + shift) for user, item, rating in planted.target[start::8]])
    planted.target[:] = [row for place, row in enumerate(planted.target) if place % 8 > 1]
    model = {"method": "probe", "shift": {"grid": [-1, 0, 1]}, "tuning": tuning}
    evaluator = {"name": "fixed", "test": "test.csv", "validation": "valid.csv", "metrics": "rmse"}
    project = write_registry({"m": model}, planted=planted, baselines=[], evaluator=evaluator)
    (run,) = run_experiment(project, "test", cache=False)
    return RunResults.read(project.store, run).trials[0].summary, len(planted.target)


def test_tuning_follows_the_validation_file_and_never_learns_it():
    summary, training_rows = chosen_shift(1, -1)
    assert summary.startswith("Tuning chose shift=1, ") and "on the validation rows" in summary
    assert [int(rows) for *_, rows in fits("probe")] == [training_rows] * (3 + 1)
    assert chosen_shift(1, 1)[0] == summary
    assert chosen_shift(-1, 1)[0].startswith("Tuning chose shift=-1, ")
    assert chosen_shift(1, 1, hide="rows")[0].startswith("Tuning chose shift=0, ")


def test_tuning_cannot_ask_for_a_validation_file_that_is_not_there(cli):
    write_registry({"m": {"method": "probe", "shift": {"grid": [0, 1]}, "tuning": {"hide": "validation"}}})
    assert "needs the evaluator's `validation`" in cli.error("run")
    assert "needs an experiment" in cli.error("fit", "m", "--dataset", "data", "--method", "m")
    assert not fits("probe")
