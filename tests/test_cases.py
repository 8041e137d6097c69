"""Faults that users of other recommenders have met, each tried on every method that it applies to.

Those about measuring, comparing and caching are with the experiments' tests, and those about neighbours, the genetic
algorithm's fitness and new histories with their components'.
"""

import functools
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import CRITERIA, columns, cross_domain, loaded, write_csv
from helpers.methods import answers, every_method, fit_if_accepted, settings_of, with_criteria

from tastebridge import core
from tastebridge.core.base.catalog import installed_catalog
from tastebridge.core.base.packing import fingerprint, pack, unpack

PLANTED = cross_domain(50, 20, cold=8, each=9)
ODD_IDS = ("7", "007", "NA")
ITEMS = [*(f"t{item}" for item in range(20)), "1", *ODD_IDS]
TARGET = with_criteria(
    [
        *PLANTED.target,
        *((user, item, 1 + place) for place, user in enumerate(ODD_IDS) for item in ("t0", ODD_IDS[place])),
        *(("rated everything", item, 1 + place % 5) for place, item in enumerate(ITEMS)),
        *(("one value", item, 3) for item in ITEMS[:6]),
        ("b", "t1", 4),
        ("c", "1", 0),
    ]
)
TARGET.append(("u20", "1", 4, None, 2, None))
# The source's scale is -10 to 10.
SOURCE = [(user, item, 5 * rating - 15) for user, item, rating in [*PLANTED.source, ("a", "s1", 2), ("b", "1", 5)]]


@functools.cache
def awkward(method):
    """One model of each method, on ratings that hold many of the cases at once."""
    return fit_if_accepted(method, {"target": columns(TARGET), "source": columns(SOURCE)})


def reloaded(model):
    return unpack(pack(model), installed_catalog())


@every_method
def test_every_id_comes_back_as_given_also_after_reloading(method):
    for model in (awkward(method), reloaded(awkward(method))):
        lists = model.recommend(n=len(ITEMS))
        assert set(lists["user"]) == {row[0] for row in TARGET + SOURCE} - {"rated everything"}
        assert set(lists["item"]) == set(ITEMS)
        cold = "cold" if model.predictor.method.uses_sources else "fallback"
        assert model.predict_ids(["a", "b", "c"], ["t2"] * 3)["basis"] == [cold, "warm", "warm"]


@every_method
def test_item_1_in_both_catalogues_is_two_items(method):
    assert "1" in awkward(method).recommend("b", len(ITEMS))["item"]
    assert "1" not in awkward(method).recommend("c", len(ITEMS))["item"]


@every_method
def test_7_007_and_na_are_three_ids(method):
    for name in ODD_IDS:
        assert set(awkward(method).recommend(name, allow=ODD_IDS)["item"]) == set(ODD_IDS) - {name}


@every_method
def test_ratings_are_on_the_targets_scale_whatever_the_sources(method):
    lists = awkward(method).recommend(n=len(ITEMS))
    assert 0 <= min(lists["rating"]) <= max(lists["rating"]) <= 5
    cold = [row["rating"] for row in lists if row["user"] in PLANTED.cold]
    assert np.mean(cold) == pytest.approx(np.mean([row[2] for row in TARGET]), abs=0.6)


@every_method
def test_one_shared_item_or_one_value_throughout_divides_nothing_by_zero(method):
    with np.errstate(all="raise", under="ignore"):
        lists = awkward(method).recommend(["one value", "b", "c", "u20"], 3)
    assert len(lists) == 12
    assert all(math.isfinite(number) for number in lists["rating"] + lists["score"])


@every_method
def test_a_user_who_has_rated_everything_gets_an_empty_list_and_the_batch_goes_on(method):
    assert awkward(method).recommend(["b", "rated everything", "c"], 2)["user"] == ["b", "b", "c", "c"]


@every_method
def test_three_items_one_denied_top_10_gives_two_rows(method):
    lists = awkward(method).recommend(["a", "b", "nobody"], 10, allow=["t1", "t2", "t3"], deny="t3")
    expected = [("a", "t1"), ("a", "t2"), ("b", "t2"), ("nobody", "t1"), ("nobody", "t2")]
    assert sorted(zip(lists["user"], lists["item"], strict=True)) == expected
    assert lists["rank"] == [1, 2, 1, 1, 2]
    assert lists["basis"][3:] == ["fallback"] * 2


@every_method
def test_a_catalogue_of_three_items_and_a_single_rating_value(method):
    target = with_criteria([("a", "x", 3), ("b", "x", 3), ("b", "y", 3), ("c", "z", 3), ("d", "z", 3)])
    source = [(user, item, 2) for user in "abcde" for item in "pq"]
    model = fit_if_accepted(method, {"target": columns(target), "source": columns(source)})
    lists = model.recommend(["e", "nobody", "a"], 10, deny="z")
    assert Counter(lists["user"]) == {"e": 2, "nobody": 2, "a": 1}
    assert set(lists["rating"]) == {3}


@every_method
def test_a_stored_model_answers_the_same_without_its_rating_files(method):
    expected = answers(awkward(method))
    files = write_csv("target.csv", TARGET), write_csv("source.csv", SOURCE)
    core.Project().fit(
        "m", {"target": {"path": files[0], "criteria": CRITERIA}, "source": files[1]}, settings_of(method)
    )
    for file in files:
        file.unlink()
    assert answers(core.Project().load("m")) == expected


def test_swapped_columns_stop_the_fit_with_counts_and_a_suggestion(cli):
    options = PLANTED.write()
    write_csv("target.csv", [(item, user, rating) for user, item, rating in PLANTED.target])
    message = cli.error("fit", "m", *options)
    assert "source.csv (50 users) and target.csv (20 users) have no users in common" in message
    assert "target.csv has 42 of them as items: are its user and item columns swapped?" in message
    assert not Path("tastebridge.db").exists()


@pytest.mark.parametrize(
    "rows", [[("u", "i", 2), ("u", "i", 5)], [("u", "i", 5, 200), ("u", "i", 2, 100)]], ids=["by position", "by time"]
)
def test_the_latest_of_a_repeated_pair_counts_and_is_reported(rows, caplog):
    data, _ = loaded(target=columns(rows, ("user", "item", "rating", "time")[: len(rows[0])]))
    assert data.target.values.tolist() == [5]
    assert "1 row repeats a user and item" in caplog.text


def test_zero_is_a_rating_and_a_blank_criterion_is_missing():
    file = write_csv("t.csv", [("u", "i", 0, 0, "", 2), ("u", "j", 4, "", 1, 2)])
    target = loaded(target={"path": file, "criteria": CRITERIA})[0].target
    assert (target.values.tolist(), target.scale) == ([0, 4], (0, 4))
    np.testing.assert_array_equal(target.criteria["value"], [0, np.nan])


def test_each_domain_and_criterion_has_its_own_scale_and_a_99_is_refused_with_its_line():
    rows = [("u", "i", 0.5, 80), ("u", "j", 5, 99)]
    target = {"path": "t.csv", "scale": [0.5, 5], "criteria": ["value"], "criterion_scales": {"value": [0, 100]}}
    source = {"data": [("u", "s", -7)], "scale": [-10, 10]}
    write_csv("t.csv", rows)
    data, _ = loaded(target=target, source=source)
    assert (data.target.scale, data.sources[0].scale) == ((0.5, 5), (-10, 10))
    assert data.target.criterion_scales == {"value": (0, 100)}
    write_csv("t.csv", [*rows, ("v", "j", 99, 1)])
    with pytest.raises(core.TastebridgeError, match=r"t\.csv, line 4: '99' in column 'rating' is outside the scale"):
        loaded(target=target, source=source)


@pytest.mark.parametrize(
    "settings",
    [
        "--method mf --set learning_rate=1000",
        "--method mf --set learning_rate=1000 --set validation=0",
        "--method bpr --set learning_rate=1e9",
        "--method emcdr --set mapper=mlp --set mapper.learning_rate=1e30",
    ],
)
def test_diverging_training_is_a_failed_run_with_its_cause_and_no_model(cli, settings):
    assert "diverged" in cli.error("fit", "m", *PLANTED.write(), *settings.split())
    [run] = core.Project().store.runs.all()
    assert run.status == "failed"
    assert "diverged" in run.error
    assert "unknown model 'm'" in cli.error("recommend", "m", "--all")


def test_50000_users_by_50000_items_overflow_no_pair_key():
    count = 50_000
    # In 32 bits, user * count + item is negative from user 42,950 on.
    users = np.tile(np.arange(count), 2)
    items = np.concatenate([np.arange(count), (np.arange(count) + 7) % count])
    model = core.fit({"user": users, "item": items, "rating": 1 + users % 5}, method="bias")
    assert len(model.predictor.data.target) == 2 * count
    assert sorted(model.recommend("49999", allow=["49999", "6", "5", "49998"])["item"]) == ["49998", "5"]
    transposed = model.predictor.data.target.by("items")
    assert fingerprint(transposed.by("items")) == fingerprint(model.predictor.data.target)
