"""Lists under dislikes, odd values and counts, and what newcomers get."""

import functools

import numpy as np
import pytest
from helpers import columns, cross_domain, multi_criteria

from tastebridge import core

RANKERS = pytest.mark.parametrize("method", ["graph", "auto"])
PAIRS = 40


@functools.cache
def sequels():
    """Whoever tries film `aN` tries its sequel `bN` too, and mostly rates both alike."""
    generator, rows = np.random.default_rng(0), []
    for user in range(500):
        for pair in np.flatnonzero(generator.random(PAIRS) < np.where(np.arange(PAIRS) % 4 == user % 4, 0.4, 0.06)):
            opinion = generator.normal(3.7, 1)
            rows += [
                (f"u{user}", f"{part}{pair}", float(np.clip(round(opinion + generator.normal(0, 0.5)), 1, 5)))
                for part in "ab"[: 1 + (generator.random() < 0.8)]
            ]
    return rows


@functools.cache
def model_of(method):
    return core.fit(columns(sequels()), method=method)


@RANKERS
def test_a_dislike_does_not_lift_the_sequel(method):
    def place(history, pair):
        return model_of(method).with_rated(history).recommend(n=99, deny=[f"a{pair}"])["item"].index(f"b{pair}")

    lifted = 0
    for pair in range(PAIRS):
        liked = [(None, f"a{(pair + step) % PAIRS}", 5) for step in (4, 8, 9)]
        lifted += place([*liked, (None, f"a{pair}", 1)], pair) < place(liked, pair)
        assert place([*liked, (None, f"a{pair}", 5)], pair) < place(liked, pair) + 1
    assert lifted <= PAIRS / 10


@pytest.mark.parametrize("method", ["graph", "auto", "mf", "bpr", "user-cf"])
def test_a_dislike_is_never_a_reason(method):
    history = [(None, "a0", 1), (None, "a4", 2), (None, "a1", 5), (None, "a5", 5)]
    because = model_of(method).with_rated(history).recommend(n=70, explain=True)["because"]
    assert {reason for text in because for reason in text.split("; ") if reason} == {"a1", "a5"}


@RANKERS
@pytest.mark.parametrize("counts", ["plays", "grades"])
def test_counts_give_the_lists_of_implicit_feedback(method, counts):
    generator = np.random.default_rng(0)
    draw = {"plays": lambda: np.ceil(generator.lognormal(4, 1.5)), "grades": lambda: min(generator.geometric(0.6), 3)}
    entry = columns([(*row[:2], float(draw[counts]())) for row in sequels()])
    counted, implicit = (core.fit(given, method=method).recommend() for given in (entry, entry | {"implicit": True}))
    assert counted["item"] == implicit["item"]


def test_one_odd_rating_changes_little_and_a_far_one_stops_the_load():
    user, item, _ = sequels()[0]
    clean = model_of("auto").recommend()
    odd = core.fit(columns([(user, item, 8.0), *sequels()[1:]])).recommend()
    pairs = [set(zip(lists["user"], lists["item"], strict=True)) for lists in (clean, odd)]
    assert len(pairs[0] & pairs[1]) > 0.9 * len(clean)

    far = columns([(user, item, 10.0), *sequels()[1:]])
    with pytest.raises(core.TastebridgeError, match=r"row 1: '10'.* far from the other ratings, 1 to 5.*`scale`"):
        core.fit(far, method="bias")
    assert len(core.fit(far | {"scale": [1, 10]}, method="bias").recommend(user)) == 10


def test_one_odd_overall_rating_leaves_the_criteria_on_their_scale():
    rows = [(*row[:2], float(round(row[2])), *row[3:]) for row in multi_criteria()[0]]
    odd = [(*rows[0][:2], 8.0, *rows[0][3:]), *rows[1:]]
    pairs, settings = [row[:2] for row in rows[100:]], {"method": "multi-criteria", "aggregator": "equal"}
    clean, changed = (core.fit(columns(given), **settings).predict(pairs)["rating"] for given in (rows, odd))
    assert changed == pytest.approx(clean, abs=0.01)


@RANKERS
def test_a_copy_of_an_item_scores_as_the_item_does(method):
    model = model_of(method)
    for film in ("a0", "b7"):
        copy = [(user, "copy", rating) for user, item, rating in sequels() if item == film]
        users = sorted({row[0] for row in sequels()} - {row[0] for row in copy})
        theirs = np.array(model.predict_ids(users, [film] * len(users))["score"])
        ours = model.with_history(columns(copy), side="items").predict_ids(users, ["copy"] * len(users))["score"]
        assert np.sqrt(np.mean(np.square(ours - theirs))) < 0.25 * theirs.std()


def test_with_an_unrelated_source_cold_users_get_the_popular_list():
    planted = cross_domain(400, 80, cold=80, noise_source=True)
    auto, popular = (core.fit(**planted.spec(), method=name).recommend(planted.cold) for name in ("auto", "popular"))
    assert auto["item"] == popular["item"]


@pytest.mark.parametrize("method", ["joint", "auto"])
def test_busy_raters_of_one_value_leave_cold_intervals_as_wide_as_they_must_be(method):
    planted = cross_domain(600, 150, cold=120, each=25)
    source, target = (
        [*rows, *((f"constant{user}", f"{prefix}{item}", 5.0) for user in range(30) for item in range(150))]
        for rows, prefix in ((planted.source, "s"), (planted.target, "t"))
    )
    model = core.fit(columns(target), columns(source), method=method)
    found = model.predict([row[:2] for row in planted.hidden], interval=0.8)
    inside = [row["low"] <= actual[2] <= row["high"] for row, actual in zip(found, planted.hidden, strict=True)]
    assert 0.76 < np.mean(inside) < 0.92
