"""What the cross-domain methods make of planted tastes."""

import functools
import itertools

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded
from helpers.matrices import rmse

from tastebridge import core
from tastebridge.core.workflows.tuning import evaluate
from tastebridge.plugins.evaluators.cold_start import ColdStart

SIZE = {"count": 400, "width": 80, "cold": 80}


@functools.cache
def data(shared="users", **options):
    return cross_domain(**SIZE, shared=shared, **options)


@functools.cache
def model_of(method, shared="users", **options):
    return core.fit(**data(shared, **options).spec(), method=method)


def error(model, rows):
    return rmse(model.predict_ids(*list(zip(*rows, strict=True))[:2])["rating"], [row[2] for row in rows])


def hits(model, planted):
    liked = {row[:2] for row in planted.hidden if row[2] >= 4}
    return sum((row["user"], row["item"]) in liked for row in model.recommend(planted.cold))


@pytest.mark.parametrize("shared", ["users", "items"])
@pytest.mark.parametrize("method", ["emcdr", "joint", "auto"])
def test_cold_ratings_beat_the_biases(method, shared):
    hidden = data(shared).hidden
    assert error(model_of(method, shared), hidden) < 0.8 * error(model_of("bias", shared), hidden)


@pytest.mark.parametrize(("latent_model", "mapper"), list(itertools.product(["mf", "bpr"], ["linear", "mlp"])))
def test_the_papers_four_models_beat_popularity(latent_model, mapper):
    demo, _ = loaded(target="demo:music", source="demo:books")
    evaluator, source_model = ColdStart(liked=4), {"name": latent_model, "factors": 12}
    fold = core.Fold(demo, next(evaluator.splits(demo, core.Context())))
    paper = {"method": "emcdr", "latent_model": latent_model, "source_model": source_model, "mapper": mapper}
    found, popular = (
        evaluate(core.Project().method(model), fold, evaluator, core.Context()) for model in (paper, "popular")
    )
    assert found.overall()["ndcg@10"] > 1.2 * popular.overall()["ndcg@10"]


@pytest.mark.parametrize("method", ["graph", "auto"])
def test_cold_lists_beat_popularity(method):
    assert hits(model_of(method), data()) > 1.3 * hits(model_of("popular"), data())


def test_auto_reports_that_a_source_helped():
    assert "the source helped lists and ratings" in model_of("auto").predictor.method.summary()


@pytest.mark.parametrize("shared", ["users", "items"])
def test_with_a_source_of_noise_auto_says_so_and_is_no_worse_than_the_biases(shared):
    auto, bias = (model_of(method, shared, noise_source=True) for method in ("auto", "bias"))
    hidden = data(shared, noise_source=True).hidden
    assert "did not help" in auto.predictor.method.summary()
    assert error(auto, hidden) <= error(bias, hidden) + 1e-6


def test_with_a_source_of_noise_or_a_tiny_overlap_lists_are_as_good_as_popularity():
    noisy = data(noise_source=True)
    assert hits(model_of("auto", noise_source=True), noisy) >= hits(model_of("popular", noise_source=True), noisy)
    few = [row for row in data().source if int(row[0][1:]) < SIZE["cold"] + 5]
    model = core.fit(columns(data().target), columns(few))
    assert "too few users are shared to learn from (5)" in model.predictor.method.summary()
    assert hits(model, data()) >= hits(model_of("popular"), data())


@pytest.mark.parametrize("method", ["joint", "auto"])
def test_intervals_cover_about_their_share(method):
    found = model_of(method).predict([row[:2] for row in data().hidden], interval=0.8)
    assert (
        0.74
        < np.mean([row["low"] <= actual[2] <= row["high"] for row, actual in zip(found, data().hidden, strict=True)])
        < 0.88
    )


@pytest.mark.parametrize("method", ["joint", "auto"])
def test_several_sources_add_up(method):
    """Each source knows half of the cold users, and a third has no ratings."""
    halves = [
        [row for row in data().source if int(row[0][1:]) % 2 == half or row[0] not in data().cold] for half in (0, 1)
    ]
    sources = [*map(columns, halves), columns([row[:2] for row in halves[0]])]
    one, all_three = (core.fit(columns(data().target), given, method=method) for given in (sources[:1], sources))
    assert error(all_three, data().hidden) < 0.85 * error(one, data().hidden)


def test_auto_does_not_promote_what_a_user_keeps_trying_and_dislikes():
    generator = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"i{item}", 5.0 if item % 2 == user % 2 else 1.0)
        for user in range(200)
        for item in range(60)
        if generator.random() < (0.15 if item % 2 == user % 2 else 0.4)
    ]
    lists = core.fit(columns(rows)).recommend(n=5)
    assert np.mean([int(row["user"][1:]) % 2 == int(row["item"][1:]) % 2 for row in lists]) > 0.98


@pytest.mark.parametrize("shared", ["users", "items"])
@pytest.mark.parametrize("method", ["emcdr", "joint", "auto"])
def test_newcomers_fold_in_about_as_well_as_if_they_had_been_trained_on(method, shared):
    planted, place = data(shared), ["users", "items"].index(shared)
    new, old = ([row for row in planted.source if (row[place] in planted.cold) == wanted] for wanted in (True, False))
    model = core.fit(columns(planted.target), columns(old), shared=shared, method=method)
    folded = model.with_history(columns(new), side=shared)
    assert error(folded, planted.hidden) < 1.12 * error(model_of(method, shared), planted.hidden)
    assert set(folded.recommend(n=2)["basis"]) == {"cold"}

    given, asked = planted.hidden[::2], planted.hidden[1::2]
    colder, warmer = (model.with_history(columns(rows), side=shared) for rows in (new[::8], new[::8] + given))
    assert error(warmer, asked) < 0.9 * error(colder, asked)


@pytest.mark.parametrize("method", ["graph", "auto"])
def test_new_items_are_scored_like_cold_ones(method):
    planted, model = data("items"), model_of(method, "items")
    folded = model.with_history(columns([row for row in planted.source if row[1] in planted.cold]), side="items")
    pairs = list(itertools.product([f"t{user}" for user in range(20)], planted.cold))
    assert np.corrcoef(folded.predict(pairs)["score"], model.predict(pairs)["score"])[0, 1] > 0.75


@pytest.mark.parametrize("method", ["graph", "auto"])
def test_a_list_is_the_same_alone_in_a_batch_and_from_the_same_history(method):
    model = model_of(method)
    alone = model.recommend("u3")
    assert [row for row in model.recommend() if row["user"] == "u3"] == list(alone)
    assert model.predict_ids(alone["user"], alone["item"])["score"] == alone["score"]
    again = model.with_rated([(None, item, rating) for user, item, rating in data().source if user == "u3"])
    assert len(set(again.recommend()["item"]) & set(alone["item"])) >= 8


def test_where_most_ratings_are_the_top_mark_predictions_keep_their_level():
    generator = np.random.default_rng(0)
    stars = generator.choice([1, 3, 4, 5], 9000, p=[0.08, 0.09, 0.16, 0.67])
    rows = [(f"u{row // 3}", f"i{generator.integers(500)}", float(star)) for row, star in enumerate(stars)]
    predicted = core.fit(columns(rows), method="joint").predict([(f"u{row}", f"i{row % 500}") for row in range(3000)])
    assert np.mean(predicted["rating"]) == pytest.approx(stars.mean(), abs=0.05)
