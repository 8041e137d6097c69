import re

import numpy as np
import pytest
from helpers import CRITERIA, columns, multi_criteria, write_csv

from tastebridge import core

ROWS, WEIGHTS = multi_criteria()
BLANKED = [(*row[:5], None if row[0] == "u1" or place % 6 == 0 else row[5]) for place, row in enumerate(ROWS)]
QUICK = {"method": "multi-criteria", "predictor": "bias", "aggregator": "exact"}


@pytest.mark.parametrize("method", ["auto", "multi-criteria"])
def test_a_weight_comes_with_its_ratings_and_there_is_none_without_any(method):
    model = core.fit(columns(BLANKED), method=method)
    table = model.weights(["u0", "u1", "nobody"], intervals=True)
    assert table["ratings"] == [18, 18, 15, 18, 18, 0, 0, 0, 0]
    assert table["everyone"][:3] == pytest.approx(model.population_weights()["weight"], abs=0.005)
    assert table["weight"][:3] == pytest.approx([model.weights("u0")[name][0] for name in CRITERIA], abs=0.005)
    for row in table:
        assert (row["ratings"] == 0) == ([row[key] for key in ("weight", "low", "high", "differs")] == [None] * 4)


def test_differs_says_on_which_side_of_everyone_the_planted_weight_is():
    said = {"higher": [], "lower": [], "no": []}
    for row in core.fit(columns(ROWS), **QUICK).weights(intervals=True):
        said[row["differs"]].append(WEIGHTS[row["user"]][CRITERIA.index(row["criterion"])] - row["everyone"])
    assert max(said["lower"]) < 0 < min(said["higher"])
    assert np.abs(said["no"]).max() < 0.12


def test_a_history_gets_the_intervals_that_its_user_had_in_the_fit():
    model = core.fit(columns(BLANKED), **QUICK)
    again = model.with_history(columns([row for row in BLANKED if row[0] in ("u0", "u1")]))
    assert again.weights(intervals=True) == model.weights(["u0", "u1"], intervals=True)
    assert model.with_rated([(None, "h1", 5)]).weights(intervals=True)["weight"] == [None] * 3


def test_the_command_prints_two_decimals(cli):
    cli("fit", "hotels", "--target", write_csv("hotels.csv", BLANKED), "--criteria", ",".join(CRITERIA))
    line = cli("weights", "hotels", "--user", "u1").stdout.splitlines()[1]
    assert re.fullmatch(r"u1 +(\d\.\d\d[* ] \(\d\.\d\d-\d\.\d\d\) n=18 +){2}not rated", line)
    printed = cli("criteria", "hotels", "--item", "h1")
    assert "association" in printed.stderr
    assert not re.search(r"\.\d{3}", printed.stdout + cli("weights", "hotels", "--intervals").stdout)


def test_an_aggregator_without_intervals_gives_none():
    table = core.fit(columns(ROWS), **QUICK | {"aggregator": "equal"}).weights("u0", intervals=True)
    assert (table["weight"], table["ratings"], table["low"]) == ([0.33] * 3, [18] * 3, [None] * 3)


def reviews(mean_count=10, users=1500, generosity=0.4, stars=False, blanks=0):
    """Rows, and what the average user would give each of 400 items on each criterion."""
    generator = np.random.default_rng(0)
    merits, habits = generator.normal(3.7, 0.5, (400, 3)), generator.normal(0, generosity, (users, 1))
    noise = 0.8 * np.exp(generator.normal(0, 0.2, (400, 1)))
    items = np.arange(400).repeat(np.minimum(generator.geometric(1 / mean_count, 400), users // 2))
    raters = np.concatenate([generator.choice(users, count, replace=False) for count in np.bincount(items)])

    def given(raters, items):
        values = merits[items] + habits[raters] + noise[items] * generator.normal(size=(len(items), 3))
        return values.round().clip(1, 5) if stars else values

    criteria = given(raters, items)
    overall = criteria @ [0.5, 0.3, 0.2]
    criteria[:, 1:][generator.random((len(items), 2)) < blanks] = np.nan
    rows = list(zip(map(str, raters), map(str, items), overall, *criteria.T, strict=True))
    return rows, given(np.tile(np.arange(users), 400), np.arange(400).repeat(users)).reshape(400, -1, 3).mean(axis=1)


@pytest.mark.parametrize(
    "case",
    [{}, {"mean_count": 2}, {"mean_count": 80}, {"stars": True}, {"blanks": 0.5}, {"generosity": 1, "mean_count": 3}],
    ids=str,
)
def test_95_percent_of_items_planted_ratings_are_in_their_intervals(case):
    rows, truth = reviews(**case)
    table = [row for row in core.fit(columns(rows), **QUICK).item_criteria() if row["ratings"]]
    inside = [row["low"] <= truth[int(row["item"]), CRITERIA.index(row["criterion"])] <= row["high"] for row in table]
    assert 0.93 < np.mean(inside) < 0.985


def test_an_item_is_not_marked_down_for_having_harsh_raters():
    rows, _ = reviews(mean_count=30, users=200, generosity=0.8)
    means = {user: np.mean([row[3] for row in rows if row[0] == user]) for user in {row[0] for row in rows}}
    rows += [(user, "judged", *[means[user]] * 4) for user in sorted(means, key=means.get)[:30]]
    row = next(iter(core.fit(columns(rows), **QUICK).item_criteria("judged")))
    assert np.mean([each[3] for each in rows[-30:]]) < row["typical"] - 0.8
    assert row["rating"] == pytest.approx(row["typical"], abs=0.15)


def test_the_gain_is_what_the_overall_rating_gains_when_a_criterion_is_raised_to_the_top():
    """Rooms is on a scale of its own, and is left blank in a third of the rows."""
    generator, weights = np.random.default_rng(0), np.array([0.5, 0.3, 0.2])
    items = np.tile(np.arange(12), 300)
    criteria = (generator.uniform(1.5, 4.5, (12, 3))[items] + generator.normal(0, 0.5, (3600, 3))).round().clip(1, 5)
    criteria[generator.random(3600) < 1 / 3, 2] = np.nan

    def overall(criteria):
        return np.nansum(criteria * weights, axis=1) / (~np.isnan(criteria) @ weights)

    shown = criteria * [1, 1, 25] - [0, 0, 25]
    rows = list(zip(map(str, np.arange(3600) // 12), map(str, items), overall(criteria), *shown.T, strict=True))
    rows += [("high", "other", 5, 5, 5, 100), ("low", "other", 1, 1, 1, 0)]
    model = core.fit(columns(rows), **QUICK)
    for item in range(12):
        own, table = criteria[items == item], model.item_criteria(item)
        raised = [np.where((np.arange(3) == place) & ~np.isnan(own), 5, own) for place in range(3)]
        gains = dict(zip(CRITERIA, [(overall(each) - overall(own)).mean() for each in raised], strict=True))
        assert table["gain"] == pytest.approx([gains[name] for name in table["criterion"]], abs=0.03)
        assert table["gain"] == sorted(table["gain"], reverse=True)


def test_a_criterion_that_nobody_rated_for_an_item_is_blank_and_last():
    model = core.fit(columns([(*row[:3], None if row[1] == "h1" else row[3], *row[4:]) for row in ROWS]), **QUICK)
    last = list(model.item_criteria("h1"))[-1]
    assert (last["criterion"], last["ratings"], last["rating"], last["gain"]) == ("value", 0, None, None)
    with pytest.raises(core.TastebridgeError, match="no item 'h99'"):
        model.item_criteria("h99")
