"""Small generated datasets whose right answers are known."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tastebridge.core.base.config import validate
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.spec import DatasetSpec

HEADER = ("user", "item", "rating")
CRITERIA = ("value", "service", "rooms")


@dataclass(frozen=True)
class Planted:
    source: list
    """Rows of (user, item, rating)."""
    target: list
    hidden: list
    """The target rows of the `cold` users or items. They are in neither table."""
    cold: list
    shared: str

    def spec(self):
        """A dataset entry, as `Project.fit` takes it; `core.fit(**spec)` takes it too."""
        return {"target": columns(self.target), "source": columns(self.source), "shared": self.shared}

    def write(self, folder="."):
        """Save source.csv and target.csv, and return the options of `fit` that name them."""
        source, target = (write_csv(Path(folder) / f"{name}.csv", getattr(self, name)) for name in ("source", "target"))
        return ["--source", str(source), "--target", str(target), "--shared", self.shared]


def cross_domain(count=120, width=40, *, cold=20, each=16, shared="users", noise_source=False, seed=0):
    """`count` shared entities (u0, u1...), with `each` ratings of 1 to 5 among a domain's `width` (s0... or t0...).

    One taste vector drives an entity's ratings in both domains, and which things it rates. The first `cold` entities
    have no target rows. With shared items the two id columns change places.
    """
    generator = np.random.default_rng(seed)
    tastes = generator.normal(size=(count, 2))

    def domain(prefix, tastes):
        appeal = tastes @ generator.normal(0, 0.6, (2, width)) + generator.normal(0, 0.3, width)
        chosen = np.argsort(-appeal - 2 * generator.gumbel(size=appeal.shape))[:, :each]
        stars = np.clip(np.round(2.7 + appeal + generator.normal(0, 0.3, appeal.shape)), 1, 5)
        step = 1 if shared == "users" else -1
        return [
            (*(f"u{row}", f"{prefix}{column}")[::step], float(stars[row, column]))
            for row in range(count)
            for column in chosen[row]
        ]

    target = domain("t", tastes)
    source = domain("s", generator.normal(size=tastes.shape) if noise_source else tastes)
    split = cold * min(each, width)
    return Planted(source, target[split:], target[:split], [f"u{row}" for row in range(cold)], shared)


def multi_criteria(users=60, items=30, *, each=18, seed=0):
    """Rows of (user, item, rating, *CRITERIA), and the weights by which each user's rating follows the criteria."""
    generator = np.random.default_rng(seed)
    weights = generator.dirichlet([0.7] * len(CRITERIA), users)
    merits = generator.normal(3, 1, (items, len(CRITERIA)))
    rows = []
    for user in range(users):
        for item in generator.choice(items, each, replace=False):
            criteria = np.clip(np.round(merits[item] + generator.normal(0, 0.5, len(CRITERIA))), 1, 5)
            rows.append((f"u{user}", f"h{item}", round(float(weights[user] @ criteria), 2), *criteria.tolist()))
    return rows, {f"u{user}": weights[user] for user in range(users)}


def _header(rows):
    return (*HEADER, *CRITERIA)[: len(rows[0])]


def columns(rows, header=None):
    """Rows as a file entry that holds its table in memory. Any of CRITERIA among the columns are its criteria."""
    header = header or _header(rows)
    entry = {"data": {name: list(cells) for name, cells in zip(header, zip(*rows, strict=True), strict=True)}}
    criteria = [name for name in header if name in CRITERIA]
    return entry | {"criteria": criteria} if criteria else entry


def write_csv(path, rows, header=None):
    """By default the header is user, item, rating and CRITERIA, as far as the rows go."""
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header or _header(rows), *rows])
    return Path(path)


def loaded(**spec):
    """The `(Dataset, Labels)` of a dataset entry: `loaded(**cross_domain().spec())`, `loaded(target=columns(rows))`."""
    return load_dataset(validate(DatasetSpec, spec))


def several_domains(count=90, width=30, *, each=10, shared="users", seed=0):
    """The rows of `books`, `films` and `music`, with one taste across them. In domain k, uk, u1k, u2k... are cold.

    The unshared ids are 0, 1... in every domain, so that a mix-up of domains shows.
    """
    generator = np.random.default_rng(seed)
    tastes, domains = generator.normal(size=(count, 2)), {}
    for place, name in enumerate(("books", "films", "music")):
        appeal = tastes @ generator.normal(0, 0.6, (2, width + place))
        chosen = np.argsort(-appeal - generator.gumbel(size=appeal.shape))[:, :each]
        stars = np.clip(np.round(2.7 + appeal + generator.normal(0, 0.3, appeal.shape)), 1, 5)
        domains[name] = [
            (*(f"u{row}", str(column))[:: 1 if shared == "users" else -1], float(stars[row, column]))
            for row in range(count)
            if row % 10 != place
            for column in chosen[row]
        ]
    return domains
