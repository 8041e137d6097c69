"""The `graph` method."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, Floats, Mask, Method, Rows, Side
from tastebridge.core.kernels import SparseMatrix, require_memory
from tastebridge.core.scoring import Erasure, FreshCounts
from tastebridge.plugins.methods.graph.neighbours import head_regression, nearest_items, one_step, stand_ins
from tastebridge.plugins.methods.graph.similarity import ItemSimilarity
from tastebridge.plugins.methods.graph.spaces import TASTE_ITEM_POWER, Spaces, new_item_vectors
from tastebridge.plugins.methods.shared.coldness import between, coldness_of
from tastebridge.plugins.methods.shared.compact import Neighbours, Vectors
from tastebridge.plugins.methods.shared.embedding import EXTRA_DEGREE, unit_rows
from tastebridge.plugins.methods.shared.history import edges_of, history_of
from tastebridge.plugins.methods.shared.pairs import (
    Pairs,
    dot_products,
    mean_directions,
    neighbour_sums,
    score_pairs,
    score_rows,
)
from tastebridge.plugins.methods.shared.pruned_product import least_kept, pruned_product

# Each feature's weight for a cold user or item, and for a warm one. Tuned on validation parts of the public datasets.
WEIGHTS = {
    "constant": (0, 0),
    "popularity": (0.4, 0.85),
    "popularity across domains": (0.2, 0),
    "step, against popularity": (1.0, 0.6),
    "step": (0.5, 0.3),
    "regression": (0.1, 0.2),
    "regression, strong": (0.1, 0.9),
    "walk": (1.5, 2.2),
    "broad taste": (1.2, 1.5),
    "taste": (0.1, 0.9),
    "taste, with popularity": (0.7, 0.1),
    "not near a dislike": (0.5, 0.5),
    "times rated": (0, 0),
}
BROAD = 16
"""The leading directions of the target's space, which tell broad tastes."""
RARITY_SCALE = 0.3
"""An item's rarity is this over its share of the target's events."""
_ITEMS_AT_USUAL_SAMPLE = 30_000


class GraphConfig(Config):
    neighbours: int = Field(200, ge=1, le=10_000, description="Target items kept one step from each item")
    rank: int = Field(64, ge=BROAD, le=1024, description="Of the target's space; the joint one has half as many again")
    head: int = Field(4096, ge=0, le=30_000, description="The most rated target items that are regressed on each other")
    sample: int = Field(
        3_000_000, ge=10_000, description="The most interactions to learn about 30,000 items from; more items get more"
    )

    def share_of(self, edge_count: int, item_count: int) -> float:
        """The share of the users to learn from. Past a few million ratings, more hardly change what is near an item."""
        return min(self.sample * max(item_count / _ITEMS_AT_USUAL_SAMPLE, 1) / max(edge_count, 1), 1)


class Graph(Method):
    """Ranks by a weighted sum of features of the graph that links users to the items that they met, in any domain.

    score(u, j) = sum_f weight_f(coldness) * feature_f(u, j). The features are popularity, one step of a random walk
    (P3, Cooper et al., 2014), EASE (Steck, 2019) and cosines of singular vectors. Each is a function of the user's
    history and of a few neighbours and a short vector per item, so memory is linear in the catalogue.
    """

    name = "graph"
    config: GraphConfig
    state_version = 2

    history: SparseMatrix
    """Users x the items of every domain, as `history_of` gives them. With shared items it is the target's."""
    source_histories: list[SparseMatrix]
    """With shared items, the sources' users x items."""
    items: dict[str, Floats]
    """What is counted of each item that can be recommended."""
    walk: Vectors
    taste: Vectors
    """Those items' vectors in the two spaces."""
    steps: Neighbours
    regression: Neighbours
    nearest: Neighbours | None
    """None where the target has no dislikes."""
    stand_ins: SparseMatrix
    """After new items are folded in: known items x new items, the weights by which the former stand for the latter."""

    @property
    def predicts_ratings(self) -> bool:
        return False

    @property
    def uses_sources(self) -> bool:
        return True

    def fit(self, data: Dataset, context: Context) -> None:
        self.train(data, None, context)

    def train(self, data: Dataset, walk: Vectors | None, context: Context) -> None:
        """`walk` may bring the vectors of every domain's items, which are the same whichever is the target."""
        config, self.shared = self.config, data.shared
        self.weights = np.array([*WEIGHTS.values()], np.float32).T.copy()
        rows = sum(sum(ratings.shape) for ratings in data.domains)
        require_memory(rows * config.rank * 24 + config.head**2 * 8, "'graph'", "lower its rank or head")
        self.thresholds = [ratings.dislike_threshold for ratings in data.domains]
        self.coldness = coldness_of(data)
        histories = self._take_users(data)
        edges = [*map(edges_of, _sampled(histories, config, context.child("sample")))]
        graph = (SparseMatrix.side_by_side if self.shared == "users" else SparseMatrix.stacked)(edges)
        transposed, item_count = graph.transposed(), data.target.item_count
        steps = one_step(graph, transposed, item_count, config.neighbours, context)
        self.steps = Neighbours.of(steps)
        self.regression = Neighbours.of(head_regression(edges[0], config.head, context))
        self.spaces = Spaces.learn(graph, transposed, edges[0], config.rank, walk, context)
        self._take_items(data, histories, self.spaces.walk, self.spaces.target, _reach(edges[0].column_sums()))
        self.nearest = self._nearest(steps, context)
        self.units = self._units(edges[0], context.child("probes"))

    def with_few_more_events(self, data: Dataset) -> "Graph":
        """In place of a fit on nearly the same data: its users and counts, with these vectors and neighbours."""
        graph = self.copy_with(coldness=coldness_of(data))
        histories = graph._take_users(data)
        graph._take_items(data, histories, self.walk, self.taste, self.items["reach"])
        return graph

    def _nearest(self, steps: SparseMatrix, context: Context) -> Neighbours | None:
        if self.thresholds[0] == -np.inf:
            return None
        return Neighbours.of(nearest_items(steps, np.exp(self.items["popularity"]), context))

    def _take_users(self, data: Dataset) -> list[SparseMatrix]:
        """Keep the users' histories, and give them by domain."""
        histories = [*map(history_of, data.domains, self.thresholds)]
        self.history = SparseMatrix.side_by_side(histories) if self.shared == "users" else histories[0]
        self.source_histories = [] if self.shared == "users" else histories[1:]
        return histories

    def _take_items(
        self, data: Dataset, histories: Sequence[SparseMatrix], walk: Vectors, taste: Vectors, reach: Floats
    ) -> None:
        """Keep what is known of the target's items."""
        target, *sources = map(edges_of, histories)
        popularity, known = target.column_sums() + 1, len(self.spaces.target)
        if self.shared == "users":
            in_source = np.bincount(self.history.rows, self.history.columns >= known, self.history.height) > 0
            across = target.take(in_source.repeat(target.lengths)).column_sums()
        else:
            across = sum((source.column_sums() for source in sources), np.zeros_like(popularity))
        self.items = {
            "popularity": np.log(popularity),
            "across": np.log1p(across),
            "times rated": np.log1p(data.target.counts("items"), dtype=np.float32),
            "rarity": np.float32(RARITY_SCALE * (np.count_nonzero(self.history.columns < known) + known)) / popularity,
            "reach": reach,
            "length": taste.lengths() + np.float32(1e-12),
            "broad length": taste.lengths(BROAD) + np.float32(1e-12),
        }
        self.walk, self.taste = walk, taste

    def _units(self, target: SparseMatrix, context: Context) -> list[float]:
        """The root mean squares of the regression and of the taste with popularity, which then are about 1."""
        probes = context.rng().choice(np.flatnonzero(target.lengths), 32)
        users = probes.astype(np.int32)
        everything = np.tile(np.arange(target.width), (len(probes), 1))
        regressed = neighbour_sums(target, self.regression, Pairs.of_matrix(users, everything), 0.5)
        tastes = self.spaces.tastes(self.history, users) @ self.spaces.target[:].T * self.items["reach"]
        return [
            float(np.sqrt(np.square(values).sum() / len(probes) / max(count, 1))) or 1.0
            for values, count in ((regressed, np.count_nonzero(self.regression.lengths)), (tastes, target.width))
        ]

    def features(self, pairs: Pairs) -> list[Floats]:
        """A value for each pair, in the order of WEIGHTS."""
        history, known = self.history, self.items
        step = neighbour_sums(history, self.steps, pairs, 1)
        regressed = np.maximum(neighbour_sums(history, self.regression, pairs, 0.5) / np.float32(self.units[0]), 0)
        walks = mean_directions(history, pairs.users, self.spaces.walk)[0]
        tastes = self.spaces.tastes(history, pairs.users)
        taste = dot_products(tastes, self.taste, pairs)
        zeros = np.zeros(len(pairs), np.float32)
        return [
            zeros + 1,
            pairs.of_items(known["popularity"]),
            pairs.of_items(known["across"]),
            np.log(1 + step * pairs.of_items(known["rarity"])),
            np.log(1 + step * 100),
            np.log(1 + regressed),
            np.log(1 + regressed / 10),
            dot_products(walks, self.walk, pairs),
            dot_products(tastes[:, :BROAD], self.taste, pairs) / pairs.of_items(known["broad length"]),
            taste / pairs.of_items(known["length"]),
            np.log(1 + np.maximum(taste * pairs.of_items(known["reach"]) / np.float32(self.units[1]), 0)),
            -np.log(1 + neighbour_sums(history, self.nearest, pairs, dislikes=True)) if self.nearest else zeros,
            pairs.of_items(known["times rated"]),
        ]

    def item_features(self) -> dict[str, Floats]:
        """Those of the features that are the same for every user, for every item."""
        known = self.items
        popularity = {"popularity": known["popularity"], "popularity across domains": known["across"]}
        return {"constant": np.ones_like(known["across"]), **popularity, "times rated": known["times rated"]}

    def coldness_at(self, pairs: Pairs) -> Floats:
        return pairs.of_users(self.coldness) if self.shared == "users" else self.coldness[pairs.items]

    def _score(self, pairs: Pairs) -> Floats:
        coldness, scores = self.coldness_at(pairs), np.zeros(len(pairs), np.float32)
        for feature, weights in zip(self.features(pairs), self.weights.T, strict=True):
            scores += feature * between(weights, coldness)
        return scores

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        return score_pairs(self._score, users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return score_rows(self._score, users, item_count, context)

    def vectors_of(self, side: Side) -> Floats:
        if side == "items":
            return self.walk[: len(self.taste)]
        return mean_directions(self.history, np.arange(self.history.height, dtype=np.int32), self.spaces.walk)[0]

    def similar_to(self, item: int, n: int, allowed: Mask, context: Context) -> SparseMatrix | None:
        return None if self.has_new_items else self._similarity.to(item, n, allowed)

    @property
    def has_new_items(self) -> bool:
        """They have vectors, but no neighbours among themselves."""
        return "stand_ins" in vars(self)

    @cached_property
    def _similarity(self) -> ItemSimilarity:
        return self.item_similarity()

    def item_similarity(self) -> ItemSimilarity:
        counts = np.expm1(self.items["popularity"]) + np.expm1(self.items["across"]) * (self.shared == "items")
        return ItemSimilarity(self.spaces.walk, self.steps, self.regression, counts)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Graph":
        folded = self.copy_with(coldness=coldness_of(history) if side == self.shared else self.coldness)
        if side == "users":
            folded._take_users(history)
            return folded

        histories = [*map(history_of, history.domains, self.thresholds)]
        graph, new = (SparseMatrix.stacked([*map(edges_of, parts)]) for parts in (self._all_histories, histories))
        onward = new.with_values(new.values / (graph.lengths + new.lengths)[new.rows])
        steps = pruned_product(graph.transposed().over_row_sums(1), onward, self.config.neighbours, context)
        least = least_kept(self.steps.unpacked(), self.config.neighbours)
        folded.steps = Neighbours.of(steps.take(steps.values >= least[steps.rows]))
        target, new_target = self.target_edges(), edges_of(histories[0])
        shares = folded.stand_ins = stand_ins(target, new_target, context)
        folded.regression = self.regression @ shares
        folded.nearest = self.nearest and self.nearest @ (stand_ins(graph, new, context) if history.sources else shares)
        walk = unit_rows(new_item_vectors(graph, self.spaces.walk[:], new, context))
        taste = new_item_vectors(target, self.spaces.target[:], new_target, context)
        folded._take_items(
            history, histories, Vectors.exact(walk), Vectors.exact(taste), _reach(new_target.column_sums())
        )
        return folded

    def without_users(self, erasure: Erasure) -> "Graph":
        return erasure.inside(
            self,
            history=erasure.rows(self.history),
            source_histories=[erasure.rows(each, place) for place, each in enumerate(self.source_histories, start=1)],
            coldness=erasure.rows(self.coldness) if self.shared == "users" else self.coldness,
        )

    def with_fresh_events(self, fresh: FreshCounts) -> "Graph":
        """The counts then cover the new items too."""
        counts = {name: fresh.padded(self.items[name]) for name in ("popularity", "times rated", "across")}
        for name, goals_only in (("popularity", False), ("times rated", True)):
            counts[name] = np.log1p(fresh.added_to(np.expm1(counts[name]), None, goals_only=goals_only))
        return self.copy_with(items=self.items | counts, _similarity=self._similarity)

    @property
    def _all_histories(self) -> list[SparseMatrix]:
        return [self.history, *self.source_histories]

    def target_edges(self) -> SparseMatrix:
        return edges_of(self.history.take_columns(np.arange(self.history.width) < len(self.spaces.target)))

    def upgrade(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 kept each user's vectors, had ratings for its matrices, and lacked the last two features."""
        spaces, domains = state["spaces"], state["domains"]
        vectors: dict[str, Any] = {
            name: Vectors.exact(spaces[name]) for name in spaces.keys() & {"walk", "target", "source"}
        }
        graph = self.copy_with(
            shared=state["shared"],
            weights=np.column_stack([state["weights"], *[*WEIGHTS.values()][-2:]]).astype(np.float32),
            thresholds=[
                -np.inf if part.values is None else low for part, low in zip(domains, state["thresholds"], strict=True)
            ],
            coldness=1 - state["warmth"],
            steps=Neighbours.of(steps := state["steps"].sparse(state["steps"].values)),
            regression=Neighbours.of(state["regression"].sparse(state["regression"].values)),
            spaces=Spaces(**{name: part for name, part in spaces.items() if name != "scales"} | vectors),
            units=state["units"],
        )
        data = Dataset(domains[0], tuple(domains[1:]), state["shared"])
        degrees = spaces["scales"] ** np.float32(-1 / TASTE_ITEM_POWER) - EXTRA_DEGREE
        graph._take_items(data, graph._take_users(data), vectors["walk"], vectors["target"], _reach(degrees))
        graph.nearest = graph._nearest(steps, Context())
        return graph.state()


def _reach(degrees: Floats) -> Floats:
    """The spaces scale popular items down by the degrees that they were learnt with, and this undoes it."""
    reach: Floats = (degrees + EXTRA_DEGREE) ** np.float32(2 * TASTE_ITEM_POWER)
    return reach


def _sampled(histories: list[SparseMatrix], config: GraphConfig, context: Context) -> list[SparseMatrix]:
    share = config.share_of(sum(map(len, histories)), sum(history.width for history in histories))
    sample = [history.some_rows(share, context.rng()) for history in histories]
    return sample if len(sample[0]) else histories  # A tiny target may be missed beside a huge source.
