import pytest
from helpers import write_csv
from helpers.experiments import write_registry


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
