"""The demo's shop log holds the patterns that it claims."""

import pandas as pd
import pytest

from tastebridge.plugins.data_sources.demo import demo_table


@pytest.fixture(scope="module")
def log():
    frame = pd.DataFrame(demo_table("orders"))
    return frame.assign(day=(frame["time"] - frame["time"].min()) // 86_400)


def test_some_products_are_new_and_some_have_a_craze(log):
    assert (log.groupby("item")["day"].min() > 60).sum() >= 5
    fortnights = pd.crosstab(log["item"], log["day"] // 14)
    assert (fortnights.max(axis=1) > 5 * fortnights.median(axis=1).clip(lower=5)).sum() >= 10


def test_purchases_are_repeated_and_followed_by_the_next_product(log):
    bought = log[log["event"] == "purchase"]
    again = bought[bought.duplicated(["user", "item"])]
    assert len(again) > 100
    assert again["item"].str.endswith("Coffee").all()
    pairs = pd.crosstab(bought.groupby("user")["item"].shift(), bought["item"])
    kinds = ("Tent", "Lamp", "Kettle", "Jacket", "Puzzle")
    forward = sum(pairs.loc[f"Silent {kind}", f"Amber {kind}"] for kind in kinds)
    assert forward > 3 * sum(pairs.loc[f"Amber {kind}", f"Silent {kind}"] for kind in kinds)
