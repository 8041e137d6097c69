"""Item vectors laid out for scoring many at once. A score sums its factors in order, whoever else is scored with it."""

import weakref
from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.kernels import lanes
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.dense import GROUP, group_products, store_group
from tastebridge.core.kernels.layout import LANES, padded

RUN = 4  # Panels scored at once for one user.
TILE = 4  # Panels scored for every user of a block before the next ones, while they are in the nearest cache.
_MARGIN = np.float32(1e-3)


@dataclass(frozen=True)
class ItemPanels:
    """Item vectors in panels of 16, those likely to score high first, so that most users can skip most tiles."""

    panels: Floats
    """Panel x (factors, then bias) x lane."""
    items: Rows
    bounds: Floats
    """Panel x (length, bias) x lane, both a little raised to cover rounding."""
    tile_bounds: Floats
    """The greatest of each in a tile."""

    def score(self, users: Floats) -> Floats:
        """Users x items, without the users' own biases."""
        scores = np.empty((len(users), len(self.items)), np.float32)
        _score_all(users, self.panels, self.items, scores)
        return scores


_CACHE: dict[int, ItemPanels] = {}


def panels_of(items: Floats, users: Floats) -> ItemPanels:
    """Kept for as long as the item matrix, which the factors of folded-in users share with their model's."""
    if (layout := _CACHE.get(id(items))) is None:
        layout = _CACHE[id(items)] = _arranged(items, users)
        weakref.finalize(items, _CACHE.pop, id(items), None)
    return layout


def _arranged(items: Floats, users: Floats) -> ItemPanels:
    count, width = items.shape
    lengths, biases = np.sqrt(np.einsum("ij,ij->i", items[:, :-1], items[:, :-1])), items[:, -1]
    typical_user = np.linalg.norm(users[:1000, :-1], axis=1).mean()
    order = np.argsort(-(lengths * typical_user + biases), kind="stable").astype(np.int32)
    panel_count = -(-count // LANES)
    panels = padded(np.zeros((panel_count, 0), np.float32), width * LANES)
    _fill_panels(items, order, panels.reshape(panel_count, width, LANES))
    bounds = np.pad(np.column_stack([lengths, biases])[order], ((0, panel_count * LANES - count), (0, 0)), "edge")
    bounds += np.abs(bounds) * _MARGIN
    tile_bounds = np.maximum.reduceat(bounds, np.arange(0, count, TILE * LANES))
    return ItemPanels(panels, order, bounds.reshape(-1, LANES, 2).transpose(0, 2, 1).copy(), tile_bounds)


@kernel
def _fill_panels(items: Floats, order: Rows, panels: Floats) -> None:
    """A lane without an item gets NaN as its bias, so that it is never listed."""
    for place in range(len(order)):
        for column in range(items.shape[1]):
            panels[place // LANES, column, place % LANES] = items[np.uint32(order[place]), column]
    for place in range(len(order), len(panels) * LANES):
        panels[place // LANES, items.shape[1] - 1, place % LANES] = np.nan


@inline_kernel
def may_reach(bounds: Floats, first: int, end: int, length: float, score: float) -> bool:
    """By Cauchy-Schwarz, whether an item on these panels could have that score for a user vector of that length."""
    for at in range(first * 2 * LANES, end * 2 * LANES, 2 * LANES):
        best = lanes.multiply_add(lanes.splat(length), lanes.load(bounds, at), lanes.load(bounds, at + LANES))
        if lanes.any_at_least(best, lanes.splat(score)):
            return True
    return False


@inline_kernel
def score_panels(users: Floats, group: Rows, start: int, panels: Floats, panel: int, sums: Floats) -> None:
    """For a group of users, `vectors_at_once` panels from `panel` on. `sums` is panels x GROUP x LANES."""
    width = users.shape[1]
    first, second = panel * width * LANES, min(panel + 1, len(panels) - 1) * width * LANES
    a, b, c = group[start] * width, group[start + 1] * width, group[start + 2] * width
    d, e, f = group[start + 3] * width, group[start + 4] * width, group[start + 5] * width
    biases = lanes.load(panels, first + (width - 1) * LANES), lanes.load(panels, second + (width - 1) * LANES)
    found = group_products(users, (a, b, c, d, e, f), panels, (first, second), (1, LANES), width - 1, biases)
    store_group(sums, 0, LANES, GROUP * LANES, found)


@inline_kernel
def score_run(users: Floats, user: int, panels: Floats, panel: int, sums: Floats) -> None:
    """For one user the four panels from `panel` on, whose sums do not wait for each other."""
    width, last = users.shape[1], len(panels) - 1
    a, b = panel * width * LANES, min(panel + 1, last) * width * LANES
    c, d = min(panel + 2, last) * width * LANES, min(panel + 3, last) * width * LANES
    bias = (width - 1) * LANES
    sum_a, sum_b = lanes.load(panels, a + bias), lanes.load(panels, b + bias)
    sum_c, sum_d = lanes.load(panels, c + bias), lanes.load(panels, d + bias)
    for factor in range(width - 1):
        weight, at = lanes.splat_from(users, user * width + factor), factor * LANES
        sum_a = lanes.multiply_add(weight, lanes.load(panels, a + at), sum_a)
        sum_b = lanes.multiply_add(weight, lanes.load(panels, b + at), sum_b)
        sum_c = lanes.multiply_add(weight, lanes.load(panels, c + at), sum_c)
        sum_d = lanes.multiply_add(weight, lanes.load(panels, d + at), sum_d)
    lanes.store(sums, 0, sum_a)
    lanes.store(sums, LANES, sum_b)
    lanes.store(sums, 2 * LANES, sum_c)
    lanes.store(sums, 3 * LANES, sum_d)


@kernel
def _score_all(users: Floats, panels: Floats, item_order: Rows, scores: Floats) -> None:
    sums = np.zeros(RUN * LANES, np.float32)
    for panel in range(0, len(panels), RUN):
        for user in range(len(users)):
            score_run(users, user, panels, panel, sums)
            for lane in range(min(RUN * LANES, len(item_order) - panel * LANES)):
                scores[user, np.uint32(item_order[np.uint32(panel * LANES + lane)])] = sums[lane]
