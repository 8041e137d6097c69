"""A generated shop log: half a year of views, carts and purchases, with planted patterns for a model to find.

- Tastes: each shopper favours some departments.
- Trends: a third of the products have a craze of a few weeks.
- New items: a fifth of the products go on sale during the half year.
- New shoppers: a tenth of them first come in the last month.
- Follow-on purchases: a product is often followed by the next one of its department.
- Repeat purchases: the pantry's products are bought again.
- Intent: what was put in the cart is often bought on the next visit.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tastebridge.core import Floats

DEPARTMENTS = ("Coffee", "Tent", "Lamp", "Kettle", "Jacket", "Puzzle")
_PANTRY = 0
_DAYS, _DAY, _START = 180, 86_400, 1_704_067_200  # From 1 January 2024.
_CRAZE_DAYS, _CRAZE_HEIGHT = 10, 12
_VISITS, _VIEWS_A_VISIT = 7, 2
_CHANCE = {"is new": 0.1, "follow on": 0.4, "repeat": 0.25, "cart": 0.6, "buy now": 0.55, "buy later": 0.6}


def product_table(adjectives: list[str]) -> dict[str, Any]:
    """The columns `item`, `department` and `price`. Tastes follow the department; the price has no planted effect."""
    products = _product_names(adjectives)
    prices = np.random.default_rng(2025).integers(5, 100, len(products))
    return {"item": products, "department": list(DEPARTMENTS) * len(adjectives), "price": prices.tolist()}


def shop_log(people: list[str], adjectives: list[str]) -> dict[str, Any]:
    """The columns `user`, `item`, `event` and `time`, in order of time."""
    generator = np.random.default_rng(2024)
    products = _product_names(adjectives)
    demand = _daily_demand(len(products), generator)
    rows = sorted(
        (time, person, products[product], event)
        for person in people
        for time, product, event in _events_of_one_shopper(demand, generator)
    )
    times, users, items, events = map(list, zip(*rows, strict=True))
    return {"user": users, "item": items, "event": events, "time": times}


def _product_names(adjectives: list[str]) -> list[str]:
    return [f"{adjective} {department}" for adjective in adjectives for department in DEPARTMENTS]


def _daily_demand(count: int, generator: np.random.Generator) -> Floats:
    """Days x products. It is 0 before a product goes on sale."""
    days = np.arange(_DAYS)[:, None]
    peaks = np.where(generator.random(count) < 1 / 3, generator.uniform(0, _DAYS, count), -np.inf)
    launches = np.where(generator.random(count) < 1 / 5, generator.uniform(0, _DAYS, count), 0)
    crazes = _CRAZE_HEIGHT * np.exp(-(((days - peaks) / _CRAZE_DAYS) ** 2))
    demand: Floats = generator.lognormal(0, 0.4, count) * (1 + crazes) * (days >= launches)
    return demand


def _events_of_one_shopper(demand: Floats, generator: np.random.Generator) -> Iterator[tuple[int, int, str]]:
    """(time, product, event). Product `p` is in department `p % 6`, where `p + 6` follows it."""
    count, step = demand.shape[1], len(DEPARTMENTS)
    taste = np.resize(generator.dirichlet([0.5] * step), count) + 0.01
    bought: list[int] = []
    cart: list[int] = []

    def happens(what: str) -> bool:
        return generator.random() < _CHANCE[what]

    days = np.unique(generator.integers(_DAYS, size=1 + generator.poisson(_VISITS)))
    for day in (days[days >= _DAYS - 30] if happens("is new") else days).tolist():
        events = [(product, "purchase") for product in cart if happens("buy later")]
        pantry = [product for product in bought if product % step == _PANTRY]
        events += [(pantry[-1], "purchase")] if pantry and happens("repeat") else []
        chances = taste * demand[day]
        viewed = generator.choice(count, _VIEWS_A_VISIT, replace=False, p=chances / chances.sum()).tolist()
        if bought and demand[day, follower := (bought[-1] + step) % count] and happens("follow on"):
            viewed[0] = follower
        cart = []
        for product in dict.fromkeys(viewed):
            events.append((product, "view"))
            if product not in bought and (product, "purchase") not in events and happens("cart"):
                events.append((product, "cart"))
                if happens("buy now"):
                    events.append((product, "purchase"))
                else:
                    cart.append(product)
        bought += [product for product, event in events if event == "purchase"]
        arrival = _START + day * _DAY + int(generator.integers(_DAY - 3600))
        yield from ((arrival + 60 * place, product, event) for place, (product, event) in enumerate(events))
