import numpy as np
import pytest
from helpers import CRITERIA, columns, cross_domain, loaded, multi_criteria, write_csv
from helpers.matrices import rmse
from helpers.methods import with_criteria

from tastebridge import core
from tastebridge.core.workflows.tuning import evaluate
from tastebridge.plugins.evaluators.holdout import Holdout

ROWS, WEIGHTS = multi_criteria()
WRAPPER = {"name": "ga", "mode": "wrapper"}
MODELS = [{"method": "auto"}, *({"method": "multi-criteria", "predictor": name} for name in ("user-cf", "mf"))]


def weights_of(model, users=None):
    table = model.weights(users)
    return np.column_stack([table[name] for name in CRITERIA])


@pytest.mark.parametrize("settings", MODELS)
def test_weights_are_the_planted_ones_and_contributions_add_up(settings):
    model = core.fit(columns(ROWS), **settings)
    assert np.abs(weights_of(model, WEIGHTS) - [*WEIGHTS.values()]).mean() < 0.03
    assert weights_of(model, "stranger")[0] == pytest.approx(model.population_weights()["weight"])
    for row in model.recommend(["u0", "u1"], 3, explain=True):
        assert sum(row[f"{name}_contribution"] for name in CRITERIA) == pytest.approx(row["rating"], abs=1e-4)
        assert all(1 <= row[f"{name}_rating"] <= 5 for name in CRITERIA)


@pytest.mark.parametrize("settings", [*MODELS, {"method": "multi-criteria", "aggregator": WRAPPER}])
def test_a_test_rows_own_criteria_never_reach_its_prediction(settings):
    def errors(rows):
        data, _ = loaded(target=columns(rows))
        test = data.target.items == data.target.users % 30
        return evaluate(
            core.Project().method(settings), core.Fold(data, core.Split(~test, test)), Holdout(), core.Context()
        ).overall()

    _, labels = loaded(target=columns(ROWS))
    tested = {(user, labels.items.names[row % 30]) for row, user in enumerate(labels.users.names)}
    changed = [(*row[:3], *(6 - stars for stars in row[3:])) if row[:2] in tested else row for row in ROWS]
    assert changed != ROWS
    assert errors(changed) == errors(ROWS)


@pytest.mark.parametrize("predictor", ["user-cf", "mf"])
def test_a_wrapper_cannot_see_the_rating_that_it_predicts(predictor):
    """`value` is the overall rating itself, but pure noise; only a leak makes it look more useful than a constant."""
    generator = np.random.default_rng(0)
    rows = [(*row[:2], noise, noise, 3.0, 3.0) for row in ROWS if (noise := float(generator.integers(1, 6)))]
    model = core.fit(columns(rows), method="multi-criteria", predictor=predictor, aggregator=WRAPPER)
    assert model.population_weights()["weight"][0] < 0.5
    assert core.fit(columns(rows), method="multi-criteria").population_weights()["weight"][0] > 0.99


def test_each_criterion_has_its_own_scale():
    same = core.fit(columns(ROWS), method="multi-criteria", aggregator="exact")
    stretched = core.fit(
        columns([(*row[:5], row[5] * 25 - 25) for row in ROWS]), method="multi-criteria", aggregator="exact"
    )
    assert weights_of(stretched) == pytest.approx(weights_of(same), abs=0.03)
    first, second = (model.predict([("u0", "h1")], explain=True)["rooms_rating"][0] for model in (same, stretched))
    assert second == pytest.approx(first * 25 - 25, abs=0.1)


@pytest.mark.parametrize("settings", [{"predictor": "emcdr", "method": "multi-criteria"}, {}])
def test_a_user_of_another_domain_gets_a_rating_per_criterion(settings):
    planted = cross_domain()
    model = core.fit(columns(with_criteria(planted.target)), columns(planted.source), **settings)
    found, actual = model.predict([row[:2] for row in planted.hidden], explain=True), [row[2] for row in planted.hidden]
    assert set(found["basis"]) == {"cold"}
    assert rmse(found["rating"], actual) < 0.9 * np.std(actual)
    assert np.corrcoef(found["service_rating"], actual)[0, 1] > 0.4


@pytest.mark.parametrize("method", ["multi-criteria", "auto"])
def test_the_command_line_shows_weights_for_known_and_new_users(cli, method):
    header = ("user", "item", "overall", *CRITERIA)
    known = write_csv("known.csv", [row for row in ROWS if row[0] != "u7"], header)
    cli("fit", "m", "--target", known, "--criteria", ",".join(CRITERIA), "--method", method)
    assert list(cli.rows("weights", "m")[0]) == ["user", *CRITERIA]
    assert all(row["low"] < row["weight"] < row["high"] for row in cli.rows("weights", "m", "--population"))
    (row,) = cli.rows("weights", "m", "--history", write_csv("new.csv", [r for r in ROWS if r[0] == "u7"], header))
    assert [row[name] for name in CRITERIA] == pytest.approx(WEIGHTS["u7"], abs=0.08)


def test_without_criteria_the_message_says_how_to_give_them(cli):
    options = cross_domain().write()
    assert "--criteria" in cli.error("fit", "m", *options, "--method", "multi-criteria")
    cli("fit", "m", *options, "--method", "bias")
    assert "--criteria" in cli.error("weights", "m")


@pytest.mark.parametrize("respelt", [lambda row, stars: stars - 1, lambda row, stars: 8 if row == 7 else stars])
def test_a_nearby_scale_or_one_slip_hardly_moves_the_weights(respelt):
    changed = [(*row[:5], respelt(place, row[5])) for place, row in enumerate(ROWS)]
    first, second = (core.fit(columns(rows), method="multi-criteria").population_weights() for rows in (ROWS, changed))
    assert second["weight"] == pytest.approx(first["weight"], abs=0.03)


def test_a_sources_criteria_on_another_scale_do_not_skew_a_history_without_them():
    planted = cross_domain()
    source = [(*row[:3], *(20 * stars for stars in row[3:])) for row in with_criteria(planted.source)]
    model = core.fit(
        columns(with_criteria(planted.target)), columns(source), method="multi-criteria", predictor="joint"
    )
    folded = model.with_rated([(None, item, stars) for user, item, stars in planted.source if user == "u0"])
    stored, fresh = model.recommend("u0", 40), folded.recommend(n=40)
    assert np.mean(fresh["rating"]) == pytest.approx(np.mean(stored["rating"]), abs=0.15)


@pytest.mark.parametrize("method", ["multi-criteria", "auto"])
def test_a_historys_criteria_need_their_scale_and_an_overall_rating(method):
    model = core.fit(columns(ROWS), method=method)
    with pytest.raises(core.TastebridgeError, match="outside the scale of 'value'"):
        model.with_history({"item": ["h1"], "rating": [3], "value": [50]})
    with pytest.raises(core.TastebridgeError, match="which column is the rating"):
        model.with_history({"item": ["h1"], "value": [5]})
