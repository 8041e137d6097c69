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


def test_a_source_that_goes_on_for_years_after_the_target_still_helps():
    planted, generator = cross_domain(400, 80, cold=80), np.random.default_rng(0)
    target, source = (
        table([(*row, START + generator.uniform(0, days * DAY)) for row in rows], "rating", "time")
        for rows, days in ((planted.target, 100), (planted.source, 5000))
    )
    assert "the source helped lists and ratings" in core.fit(target, source, **QUICK).predictor.method.summary()
