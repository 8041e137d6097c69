"""Generated ratings with planted tastes, in the shapes that the benchmarks use."""

import shutil
from dataclasses import dataclass, replace

import duckdb
import numpy as np

from tastebridge.core.kernels import spans

CRITERIA = ["value", "service", "rooms", "location"]
_STRENGTHS = (0.4 / np.sqrt(np.arange(1, 17))).astype(np.float32)
_GENRES, _ROWS_PER_BLOCK = 16, 2_000_000


@dataclass(frozen=True)
class Shape:
    """Domains of different seeds have the same users and items, with the same tastes, and other ratings."""

    users: int
    items: int
    ratings: int
    seed: int = 0
    even: bool = False
    """Every user has the same number of ratings."""
    hit: bool = False
    """Everyone rates item 0."""
    criteria: bool = False
    first_user: int = 0

    def scaled(self, times):
        users = round(self.users * times)
        return replace(self, users=users, ratings=round(self.ratings * times), first_user=users * bool(self.first_user))


TINY = Shape(300, 160, 9000)
PAPER = Shape(70_000, 5871, 7_900_000), Shape(70_000, 5871, 11_700_000, seed=1, first_user=70_000)
"""The target and the source of the EMCDR paper's larger pair, which share their items."""


def _planted(first, count, width):
    """Values that depend on the row alone, so that domains agree on them."""
    return np.random.default_rng([width, first]).standard_normal((count, width), np.float32)


def _chosen_pairs(shape, block, generator):
    """Activity and popularity have long tails, and half of a user's choices are from one genre."""
    users, wanted = block.stop - block.start, shape.ratings * block.stop // shape.users
    wanted -= shape.ratings * block.start // shape.users
    activity = np.minimum(generator.lognormal(0, 1, users), shape.items * users / wanted / 3)
    draws = (
        np.full(users, wanted // users) if shape.even else (activity * 1.6 * wanted / activity.sum()).astype(int) + 1
    )
    user = np.repeat(np.arange(users), draws)
    item = (shape.items * generator.random(len(user), np.float32) ** 3).astype(int)
    item = np.where(generator.random(len(user)) < 0.5, item - item % _GENRES + (user + block.start) % _GENRES, item)
    if shape.hit:
        item[np.cumsum(draws) - 1] = 0
    keys = np.sort(user * shape.items + np.minimum(item, shape.items - 1))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    if len(keys) > wanted:
        spare = np.flatnonzero(keys % shape.items >= shape.hit)
        keys = np.delete(keys, generator.choice(spare, len(keys) - wanted, replace=False, shuffle=False))
    return np.divmod(keys, shape.items)


def blocks(shape):
    """Dicts of columns, in order of user and item."""
    width, generator = len(_STRENGTHS), np.random.default_rng(shape.seed)
    traits = _planted(0, shape.items, width + 1)
    all_tastes = _planted(shape.first_user, shape.users, width + 2)
    for block in spans(shape.users, _ROWS_PER_BLOCK * shape.users // shape.ratings):
        user, item = _chosen_pairs(shape, block, generator)
        user += block.start
        tastes, own = all_tastes[user], traits[item]
        stars = np.einsum("ij,ij,j->i", tastes[:, :width], own[:, :width], _STRENGTHS)
        stars += 3.4 + 0.35 * tastes[:, width] + 0.4 * own[:, width]
        columns = {"user": user + shape.first_user, "item": item}
        noise = 0.7
        if shape.criteria:
            parts = _stars(stars[:, None] + generator.standard_normal((len(user), len(CRITERIA)), np.float32))
            weights = np.exp(tastes[:, -len(CRITERIA) :])
            stars, noise = (parts * weights).sum(axis=1) / weights.sum(axis=1), 0.3
        columns["rating"] = _stars(stars + noise * generator.standard_normal(len(user), np.float32))
        yield columns | (dict(zip(CRITERIA, parts.T.copy(), strict=True)) if shape.criteria else {})


def _stars(values):
    return np.clip(values.round(), 1, 5).astype(np.int8)


def columns_of(shape):
    parts = list(blocks(shape))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rows_of(columns, keep):
    return {name: column[keep] for name, column in columns.items()}


def write_csv(path, parts):
    part_path, draft = path.with_suffix(".part"), path.with_suffix(".draft")
    with draft.open("wb") as out, duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        for place, part in enumerate(parts):
            database.register("part", part)
            database.table("part").write_csv(str(part_path), header=not place)
            with part_path.open("rb") as written:
                shutil.copyfileobj(written, out)
    part_path.unlink()
    return draft.replace(path)


def file_of(shape, bench):
    """A CSV file of the shape, made once."""
    bench.generated.mkdir(parents=True, exist_ok=True)
    path = bench.generated / ("-".join(str(int(value)) for value in vars(shape).values()) + ".csv")
    return path if path.exists() else write_csv(path, blocks(shape))
