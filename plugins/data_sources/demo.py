"""Generated ratings with planted tastes, for trying things out. No real person or work is in them."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from tastebridge.core import Context, DataSource, Floats, TastebridgeError
from tastebridge.core.cli import unknown
from tastebridge.plugins.data_sources.shop_log import product_table, shop_log

# A taste for a book genre is planted as a taste for the music genre at the same position.
_GENRES = {
    "books": ("sci-fi", "crime", "romance", "history", "horror", "travel"),
    "music": ("synthwave", "jazz", "soul", "baroque", "metal", "folk"),
}
_NOUNS = {
    "books": "Orchard Harbour Letter Engine Garden Witness Voyage Tower River Mirror Island Winter",
    "music": "Tides Nights Echoes Roads Lights Waves Hours Skies Fires Dreams Bells Strings",
    "hotels": "Lodge Inn Court Palace House Suites",
}
_ADJECTIVES = "Silent Amber Distant Hollow Golden Restless Paper Neon Velvet Iron Northern Wild Faded Secret Blue"
_FIRST_NAMES = "Ada Ben Chen Dara Emil Farah Gus Hana Ivo Jun Kira Leo Mina Noor Omar Pia Quinn Rui Sana Tom"
_LAST_NAMES = (
    "Abe Berg Costa Diaz Eze Fox Gill Holm Ito Jain Kaya Lund Moss Novak Okafor Park Quist Roy Silva Toth "
    "Ueda Vega Wolf Xu Young Zhou Adler Bose Cruz Dahl"
)
_CRITERIA = ("value", "service", "rooms", "location")


class Demo(DataSource):
    """`demo:NAME` is one of the generated tables."""

    name = "demo"
    tables = ("books", "music", "hotels", "orders", "products")

    def read(self, location: str, context: Context) -> list[Any]:
        import pyarrow as pa

        return [pa.record_batch(demo_table(location))]

    def sample(self, folder: Path) -> str:
        return "hotels"


def _names(first: str, second: str) -> list[str]:
    return [f"{a} {b}" for b, a in itertools.product(second.split(), first.split())]


def demo_table(name: str) -> dict[str, Any]:
    """The columns of one of `Demo.tables`. Every fifth reader has rated no music."""
    people = _names(_FIRST_NAMES, _LAST_NAMES)
    if name == "orders":
        return shop_log(people, _ADJECTIVES.split())
    if name == "products":
        return product_table(_ADJECTIVES.split())
    if name not in _NOUNS:
        raise TastebridgeError(unknown("demo table", name, Demo.tables))
    generator = np.random.default_rng([2017, list(_NOUNS).index(name)])
    titles = _names(_ADJECTIVES, _NOUNS[name])
    if name == "hotels":
        return _hotels(people, titles, generator)

    traits = np.random.default_rng(2017)
    tastes, generosity = traits.normal(size=(len(people), 6)), traits.normal(0, 0.35, len(people))
    genres, quality = np.arange(len(titles)) % 6, generator.normal(0, 0.35, len(titles))
    chosen = _choose(tastes[:, genres] + quality, 35, generator)
    if name == "music":
        chosen[::5] = False
    users, items = np.nonzero(chosen)
    ratings = 2.9 + 0.65 * tastes[users, genres[items]] + generosity[users] + quality[items]
    return {
        "user": [people[user] for user in users],
        "item": [f"{titles[item]} ({_GENRES[name][genres[item]]})" for item in items],
        "rating": _stars(ratings, 0.45, generator),
    }


def _hotels(people: list[str], hotels: list[str], generator: np.random.Generator) -> dict[str, Any]:
    weights = generator.dirichlet([1.0, 0.8, 0.5, 0.3], len(people))
    merits = generator.normal(3.2, 0.9, (len(hotels), len(_CRITERIA)))
    users, items = np.nonzero(_choose(weights @ merits.T, 30, generator))
    criteria = _stars(merits[items] + generator.normal(0, 0.3, (len(people), 1))[users], 0.45, generator)
    return {
        "user": [people[user] for user in users],
        "item": [hotels[item] for item in items],
        "overall": _stars((weights[users] * criteria).sum(axis=1), 0.2, generator),
        **dict(zip(_CRITERIA, criteria.T, strict=True)),
    }


def _choose(appeal: Floats, most: int, generator: np.random.Generator) -> Any:
    """People mostly rate what appeals to them."""
    places = np.argsort(np.argsort(-appeal - generator.gumbel(size=appeal.shape)))
    return places < generator.integers(most // 3, most + 1, (len(appeal), 1))


def _stars(ratings: Floats, noise: float, generator: np.random.Generator) -> Floats:
    stars: Floats = np.clip(np.round(ratings + generator.normal(0, noise, ratings.shape)), 1, 5)
    return stars
