"""What `auto` makes of planted trends, order, event types and repeats."""

import functools

import numpy as np
import pytest
from helpers import columns, cross_domain

from tastebridge import core
from tastebridge.plugins.methods.auto import candidates

START, DAY = 1_700_000_000, 86_400
QUICK = {"sequence": {"factors": 16, "negatives": 32, "epochs": 4}, "graph": {"rank": 16}}


def table(rows, *names):
    return {"data": dict(zip(("user", "item", *names), map(list, zip(*rows, strict=True)), strict=True))}


@functools.cache
def fashions():
    """Over 100 days, item d comes out on day d, and is picked for about a week. The first ones sell most."""
    generator, rows = np.random.default_rng(0), []
    for day in range(100):
        for user in generator.integers(500, size=100 if day < 20 else 40):
            rows.append(
                (
                    f"u{user}",
                    f"i{max(day - int(generator.exponential(3)), 0)}",
                    START + (day + generator.random()) * DAY,
                )
            )
    return rows


def share_recent(model):
    return np.mean([int(item[1:]) >= 88 for item in model.recommend([f"u{user}" for user in range(50)], n=3)["item"]])


def test_lists_hold_what_is_selling_now_and_say_so():
    model = core.fit(table(fashions(), "time"), **QUICK)
    assert share_recent(model) > 0.9
    assert "trends" in model.predictor.method.summary().partition("helped")[0]
    assert any("rising this week" in text for text in model.recommend("u1", explain=True)["because"])
    assert share_recent(core.fit(table([row[:2] for row in fashions()]), **QUICK)) < 0.3


@pytest.mark.parametrize("wild", [START + 500 * DAY, 4_000_000_000, 200_000_000])
def test_one_wild_time_leaves_the_trends(wild):
    assert share_recent(core.fit(table([*fashions(), ("u1", "i0", wild)], "time"), **QUICK)) > 0.9


def test_a_placeholder_date_in_many_rows_leaves_the_trends():
    placeholders = [(f"v{user}", "i0", 4_070_908_800) for user in range(200)]
    assert share_recent(core.fit(table([*fashions(), *placeholders], "time"), **QUICK)) > 0.9


def test_a_source_that_goes_on_for_years_leaves_the_targets_trends():
    source = [(f"u{row % 500}", f"s{row % 37}", START + row * DAY / 2) for row in range(3000)]
    assert share_recent(core.fit(table(fashions(), "time"), table(source, "time"), **QUICK)) > 0.9


@pytest.mark.filterwarnings("error")
def test_a_source_with_dates_may_share_items_with_a_target_that_has_an_order():
    target = [(f"u{row % 70}", f"i{row % 31}", row) for row in range(200)] + [("once", "i0", 0)]
    source = [(f"s{row % 50}", f"i{row % 37}", START + row * DAY) for row in range(300)]
    model = core.fit(table(target, "time"), table(source, "time"), shared="items", **QUICK)
    assert len(model.recommend("u1")) == 10


def test_one_user_with_most_of_the_events_leaves_the_trends():
    robot = [("robot", f"i{step % 4}", START + 99 * DAY + step) for step in range(50_000)]
    model = core.fit(table([*fashions(), *robot], "time"), **QUICK)
    assert share_recent(model) > 0.9
    assert "trends" in model.predictor.method.summary().partition("helped")[0]


def test_equal_times_are_no_times():
    timed, plain = (
        core.fit(table([(*row[:2], START) for row in fashions()], "time") | more, **QUICK)
        for more in ({}, {"columns": {"time": None}, "implicit": True})
    )
    assert timed.recommend()["item"] == plain.recommend()["item"]


def test_the_next_item_follows_the_last_when_times_are_only_an_order():
    generator, rows = np.random.default_rng(0), []
    for user in range(800):
        item = generator.integers(60)
        for position in range(6):
            item = (item + 1) % 60 if generator.random() < 0.7 else generator.integers(60)
            rows.append((f"u{user}", f"i{item}", position))
    model = core.fit(table(rows, "time"), **QUICK)
    assert "order" in model.predictor.method.summary().partition("helped")[0]
    assert "trends" not in model.predictor.method.summary()
    for first, last in ((10, 30), (30, 10)):
        (best,) = model.with_rated([(None, f"i{first}", None), (None, f"i{last}", None)]).recommend(n=1, explain=True)
        assert best["item"] == f"i{last + 1}" and best["because"].startswith(f"after i{last}")


def test_what_is_in_the_cart_is_offered_before_what_was_only_viewed():
    generator, rows = np.random.default_rng(0), []
    for user in range(700):
        viewed = [f"i{item}" for item in generator.choice(80, 10, replace=False)]
        rows += [(f"u{user}", item, "view") for item in viewed] + [(f"u{user}", item, "cart") for item in viewed[:3]]
        rows += [(f"u{user}", item, "buy") for item in viewed[:2]]
    lists = core.fit(table(rows, "event"), goal="buy", **QUICK).recommend(n=1, explain=True)
    left_in_cart = {row[:2] for row in rows if row[2] == "cart"} - {row[:2] for row in rows if row[2] == "buy"}
    assert np.mean([(row["user"], row["item"]) in left_in_cart for row in lists]) > 0.95
    assert np.mean(["in your cart" in text for text in lists["because"]]) > 0.95


def test_with_repeats_what_people_come_back_to_leads_and_what_they_buy_once_does_not():
    generator, rows = np.random.default_rng(0), []
    for user in range(600):
        coffee = f"coffee{generator.integers(20)}"
        rows += [(f"u{user}", coffee, START + day * DAY) for day in generator.uniform(0, 100, 6)]
        rows += [
            (f"u{user}", f"kettle{item}", START + generator.uniform(0, 100) * DAY)
            for item in generator.choice(20, 3, replace=False)
        ]
    model, had = core.fit(table(rows, "time"), **QUICK), {row[:2] for row in rows}
    again = [
        (row["rank"], row["item"][0]) for row in model.recommend(n=5, repeats=True) if (row["user"], row["item"]) in had
    ]
    assert again.count((1, "c")) > 570 and sum(kind == "k" for _, kind in again) < 30
    assert had.isdisjoint((row["user"], row["item"]) for row in model.recommend(n=5))


def test_each_source_is_judged_by_name():
    good, noise = (cross_domain(400, 80, cold=80, noise_source=noisy) for noisy in (False, True))
    sources = [columns(good.source) | {"name": "books"}, columns(noise.source) | {"name": "films"}]
    summary = core.fit(columns(good.target), sources, **QUICK).predictor.method.summary()
    assert "Taken alone, 'books' helped their lists. Taken alone, 'films' did not." in summary


@functools.cache
def large_catalogue():
    planted = cross_domain(900, 1500, cold=100, each=25)
    return planted, core.fit(**planted.spec(), **QUICK)


def test_lists_from_candidates_are_nearly_as_good_as_from_scoring_everything(monkeypatch):
    model = large_catalogue()[1]
    users = [f"u{user}" for user in range(0, 900, 9)]
    rows = model.labels.users.rows(users)
    assert model.predictor.method.shortlist(rows, 10, model.allowed(), False, core.Context()).lengths.max() < 500
    short = model.recommend(users)
    monkeypatch.setattr(candidates, "SCORED_WHOLE", 10_000)
    whole = model.recommend(users)
    # Scores are log probabilities, so this is 1% of the chance of a pick. Near ties may swap.
    assert 0 <= np.mean(whole["score"]) - np.mean(short["score"]) < 0.01


@pytest.mark.parametrize("n", [10, 300, 5000])
def test_long_and_filtered_lists_are_full(n):
    planted, model = large_catalogue()
    allowed = set(model.labels.items.names[::2])
    open_items = allowed - {item for user, item, _ in planted.target if user == "u500"}
    listed = model.recommend("u500", n=n, allow=sorted(allowed))["item"]
    assert len(set(listed)) == len(listed) == min(n, len(open_items)) and set(listed) <= open_items


def test_a_copy_of_an_item_with_its_times_scores_as_the_item_does():
    model = core.fit(table(fashions(), "time"), **QUICK)
    users = sorted({row[0] for row in fashions()} - {row[0] for row in fashions() if row[1] in ("i95", "i5")})
    copies = table([(user, f"new {item}", time) for user, item, time in fashions() if item in ("i95", "i5")], "time")
    new = model.with_history(copies, side="items")
    ours, theirs = (
        np.array([np.mean(each.predict_ids(users, [prefix + item] * len(users))["score"]) for item in ("i95", "i5")])
        for each, prefix in ((new, "new "), (model, ""))
    )
    assert np.abs(ours - theirs).max() < 0.15 * (theirs[0] - theirs[1])


def test_a_cart_of_yesterday_counts_for_more_than_one_of_last_spring():
    model = core.fit("demo:orders", goal="purchase", **QUICK)

    def score(cart_date):
        history = {"item": ["Iron Lamp", "Neon Tent"], "event": ["cart", "view"], "time": [cart_date, "2024-06-27"]}
        return model.with_history(history).predict_ids(["new"], ["Iron Lamp"])["score"][0]

    assert score("2024-06-26") > score("2024-03-01") + 0.5


def test_a_source_whose_events_are_mostly_later_than_the_targets_is_not_cut_away():
    planted, generator = cross_domain(400, 80, cold=80), np.random.default_rng(0)
    target, source = (
        table([(*row, START + generator.uniform(0, days * DAY)) for row in rows], "rating", "time")
        for rows, days in ((planted.target, 100), (planted.source, 5000))
    )
    assert "the source helped lists and ratings" in core.fit(target, source, **QUICK).predictor.method.summary()
