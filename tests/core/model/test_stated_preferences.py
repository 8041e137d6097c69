from typing import ClassVar

import numpy as np
import pytest
from helpers import CRITERIA, columns, multi_criteria, write_csv

from tastebridge import core
from tastebridge.core.stages.stated_preferences import StatedPreferences

ROWS, _ = multi_criteria(120, 60, each=20)
ROWS += [("high", "h0", 5, 5, 5, 5), ("low", "h0", 1, 1, 1, 1)]  # Both ends of the scale.
MERITS = {
    item: dict(zip(CRITERIA, np.mean([row[3:] for row in ROWS if row[1] == item], axis=0), strict=True))
    for item in {row[1] for row in ROWS}
}
HISTORY = [{"item": row[1], "rating": row[2]} for row in ROWS[:6]]


class ItemMeans(core.Method):
    """As a third party might write it: no weight for service, no population, and no histories."""

    name = "item-means"
    shares: ClassVar = [0.5, 0, 0.5]

    def fit(self, data, context):
        target, self.user_count = data.target, data.target.user_count
        sums = [np.bincount(target.items, target.criteria[name]) for name in CRITERIA]
        self.means = np.column_stack(sums) / target.counts("items")[:, None]

    def predict(self, users, items, context):
        return self.means[items] @ self.shares

    def criterion_weights(self):
        return {name: np.full(self.user_count, share) for name, share in zip(CRITERIA, self.shares, strict=True)}

    def criterion_ratings(self, users, items, context):
        return self.means[items], self.means[items] * self.shares


@pytest.fixture(scope="module", params=["auto", "multi-criteria"])
def model(request):
    return core.fit(columns(ROWS), method=request.param)


def merit(table, name):
    return np.mean([MERITS[item][name] for item in table["item"]])


@pytest.mark.parametrize("who", [{"users": "u3"}, {"history": HISTORY}, {"users": "nobody"}, {}])
def test_the_list_follows_what_is_preferred(model, who):
    lists = {name: model.recommend(n=5, prefer={name: 1}, **who) for name in CRITERIA}
    for name in CRITERIA:
        assert merit(lists[name], name) > np.quantile([each[name] for each in MERITS.values()], 0.8)
        assert max(CRITERIA, key=lambda preferred: merit(lists[preferred], name)) == name


def test_more_weight_moves_the_list_further(model):
    lists = [model.recommend(None, 8, prefer={"service": weight, "value": 1}) for weight in (0.1, 1, 10)]
    assert merit(lists[0], "service") < merit(lists[1], "service") < merit(lists[2], "service")
    assert merit(lists[0], "value") > merit(lists[1], "value") > merit(lists[2], "value")


def test_three_quarters_of_the_weights_are_the_stated_ones(model):
    learnt = np.array([model.weights("u3")[name][0] for name in CRITERIA])
    weights = 0.75 * np.array([0.25, 0.75, 0]) + 0.25 * learnt
    for row in model.recommend("u3", 30, prefer={"service": 3, "value": 1}, explain=True):
        ratings = [row[f"{name}_rating"] for name in CRITERIA]
        assert sum(row[f"{name}_contribution"] for name in CRITERIA) == pytest.approx(row["rating"], abs=1e-4)
        if min(ratings) > 1 and max(ratings) < 5:
            assert row["rating"] == pytest.approx(weights @ ratings, abs=0.02)


def test_only_ratios_count_and_saying_nothing_changes_nothing(model):
    def listed(prefer):
        return model.recommend("u3", prefer=prefer).columns

    assert listed({"service": 3, "value": 1}) == listed({"Service": 0.75, "value": 0.25, "rooms": 0})
    assert listed({}) == listed(dict.fromkeys(CRITERIA, 0)) == listed(None)
    assert listed({"service": 0, "value": 0})["item"] == listed({"rooms": 1})["item"]


def test_a_list_is_the_same_however_it_is_asked_for(model):
    prefer = {"rooms": 2, "value": 1}
    alone = model.recommend("u3", 5, prefer=prefer)
    assert not {row[1] for row in ROWS if row[0] == "u3"} & set(alone["item"])
    assert model.recommend(["u3", "nobody", "u4"], 5, prefer=prefer)["item"][:5] == alone["item"]
    assert model.recommend("u3", 4, deny=alone["item"][:1], prefer=prefer)["item"] == alone["item"][1:]
    assert model.recommend("u3", candidates=alone["item"][::-1], prefer=prefer)["score"] == pytest.approx(
        alone["score"], abs=1e-5
    )
    by_rating = model.recommend("u3", 40, prefer=prefer, by="rating")["rating"]
    assert by_rating == sorted(by_rating, reverse=True)
    assert len(model.recommend("u3", allow=[], prefer=prefer, explain=True)) == 0


def test_a_stranger_is_not_a_user_who_is_called_new():
    model = core.fit(columns([("new" if row[0] == "u0" else row[0], *row[1:]) for row in ROWS]), method="auto")
    table = model.recommend(n=100, prefer={"service": 1}, explain=True)
    assert (len(table), set(table["basis"])) == (60, {"fallback"})
    weights = 0.75 * np.array([0, 1, 0]) + 0.25 * np.array(model.population_weights()["weight"])
    assert table["rating"] == pytest.approx(weights @ [table[f"{name}_rating"] for name in CRITERIA], abs=1e-4)


def test_a_third_partys_method_follows_a_criterion_that_it_gives_no_weight_and_has_on_another_scale():
    percent = [(*row[:4], 25 * (row[4] - 1), row[5]) for row in ROWS]
    table = core.fit(columns(percent), method=ItemMeans()).recommend("u3", 5, prefer={"service": 1})
    expected = [np.dot([*MERITS[item].values()], [0.125, 0.75, 0.125]) for item in table["item"]]
    assert table["rating"] == pytest.approx(expected, abs=1e-4)
    assert merit(table, "service") > np.quantile([each["service"] for each in MERITS.values()], 0.75)


@pytest.mark.parametrize(
    ("prefer", "message"),
    [
        ({"servce": 1}, "did you mean 'service'"),
        ({"service": -1}, "must be a number from 0"),
        ({"service": float("nan")}, "must be a number from 0"),
        ({"service": "3"}, "must be a number from 0"),
        ({"service": 1, "Service": 2}, "given twice"),
        ("service", "a weight by criterion"),
    ],
)
def test_mistakes_are_named(model, prefer, message):
    with pytest.raises(core.TastebridgeError, match=message):
        model.recommend("u3", prefer=prefer)


def test_the_command_line(cli):
    cli("fit", "hotels", "--target", write_csv("hotels.csv", ROWS), "--criteria", ",".join(CRITERIA))
    model, prefer = core.Project().load("hotels"), ["--prefer", "service=3", "--prefer", "value=1"]
    for options, users in (([], None), (["--user", "u3"], "u3"), (["--all"], model.user_ids(None))):
        expected = model.recommend(users, prefer={"service": 3, "value": 1})
        assert cli.rows("recommend", "hotels", *options, *prefer) == list(expected)
    assert "CRITERION=WEIGHT" in cli.error("recommend", "hotels", "--prefer", "service")
    assert "given twice" in cli.error("recommend", "hotels", *prefer, "--prefer", "value=2")
    cli("fit", "plain", "--target", "hotels.csv", "--criteria", ",".join(CRITERIA), "--method", "bias")
    assert "has no criteria" in cli.error("recommend", "plain", *prefer)


@pytest.mark.parametrize("who", [{"users": ["u3", "nobody", "u4"]}, {"history": HISTORY}, {}])
@pytest.mark.parametrize("prefer", [{"service": 3, "value": 1}, {"rooms": 0}])
def test_a_shortlist_gives_the_lists_that_scoring_every_item_does(model, monkeypatch, who, prefer):
    def listed():
        return model.recommend(n=3, prefer=prefer, deny=["h1", "h2"], **who)

    whole, shortlisted, best = listed(), [], StatedPreferences.best_for_strangers
    monkeypatch.setattr("tastebridge.core.stages.pipeline._PREFERRED", 4)
    monkeypatch.setattr("tastebridge.core.stages.pipeline._PREFERRED_PER_PLACE", 1)
    monkeypatch.setattr(StatedPreferences, "best_for_strangers", lambda *given: shortlisted.append(1) or best(*given))
    short = listed()
    assert short["item"] == whole["item"] and short["score"] == pytest.approx(whole["score"], abs=1e-5)
    assert shortlisted or ("history" in who and model.predictor.method.name == "multi-criteria")
