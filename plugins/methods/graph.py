"""Ranking from the graph of who rated what in every domain.

A score is a weighted sum of features. Fitting stores a few neighbours and a short vector for each item, so a list
costs the same however many ratings there were, and memory is linear in the catalogue.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Config,
    Context,
    Dataset,
    Factors,
    Floats,
    Method,
    Ratings,
    Rows,
    Side,
    require_memory,
    spans,
    stable_order,
    starts_of,
)
from tastebridge.plugins.methods.parts.embedding import unit_rows
from tastebridge.plugins.methods.parts.evidence import (
    edges_of,
    head_regression,
    likes_and_dislikes,
    nearest_items,
    one_step,
    stand_ins,
)
from tastebridge.plugins.methods.parts.pruning import cut_of, pruned_product
from tastebridge.plugins.methods.parts.spaces import BROAD, learn_spaces, new_item_vectors, user_vectors
from tastebridge.plugins.methods.parts.sparse import (
    column_sums,
    product,
    product_entries,
    product_rows,
    rows_scaled,
    side_by_side,
    some_rows,
    stacked,
)
from tastebridge.plugins.methods.parts.warmth import warmth_of, weighed

# Feature: its weight for a cold user or item, and for a warm one.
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
_MOST_EDGES, _EDGES_PER_ITEM = 3_000_000, 100
_PAIRS_PER_JOB = 1 << 16


class GraphConfig(Config):
    neighbours: int = Field(200, ge=1, le=10_000, description="Target items kept one step from each item")
    rank: int = Field(64, ge=BROAD, le=1024, description="Of the target's space; the joint one has half as many again")
    head: int = Field(4096, ge=0, le=30_000, description="The most rated target items that are regressed on each other")


class Graph(Method):
    name = "graph"
    config: GraphConfig
    state_version = 2

    @property
    def predicts_ratings(self) -> bool:
        return False

    @property
    def uses_sources(self) -> bool:
        return True

    def fit(self, data: Dataset, context: Context) -> None:
        config, self.shared, self.weights = self.config, data.shared, np.array([*WEIGHTS.values()], np.float32).T.copy()
        rows = sum(sum(ratings.shape) for ratings in data.domains)
        require_memory(rows * config.rank * 24 + config.head**2 * 8, "'graph'", "lower its rank or head")
        self.domains = [ratings.with_values(ratings.values) for ratings in data.domains]
        self.thresholds = [ratings.dislike_threshold for ratings in data.domains]
        edges = [*map(edges_of, self._sampled(context.child("sample")), self.thresholds)]
        graph, source = self._joined(edges)
        transposed = graph.by("items")
        self.steps = one_step(graph, transposed, data.target.item_count, config.neighbours, context)
        self.regression = head_regression(edges[0], config.head, context)
        self.spaces = learn_spaces(graph, transposed, edges[0], source, config.rank, context)
        self.warmth = warmth_of(data)
        self.products: dict[str, Factors] = {}
        self._place_items(
            data, self.spaces["walk"][: data.target.item_count], self.spaces["target"], self.spaces["scales"]
        )
        self.nearest = nearest_items(self.steps, np.exp(self.items["popularity"]), context)
        self._place_users(context)

        # Each of these features is scaled so that it is about 1 for a typical pair.
        probes = context.child("probes").rng().choice(np.flatnonzero(edges[0].counts("users")), 32)
        regressed = product_rows(rows_scaled(some_rows(edges[0], probes), 0.5), self.regression, context)
        tastes = self.products["taste"].score_all(probes) * self.items["reach"]
        head = np.count_nonzero(self.regression.counts("users"))
        self.units = [
            float(np.sqrt(np.square(values).sum() / len(probes) / max(count, 1))) or 1.0
            for values, count in ((regressed, head), (tastes, tastes.shape[1]))
        ]

    def upgrade(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 placed users by their dislikes too, and lacked the last two features."""
        old, context = self.copy_with(), Context()
        old.restore(state)
        old.weights = np.column_stack([old.weights, *[*WEIGHTS.values()][-2:]]).astype(np.float32)
        old.items["times rated"] = np.log1p(old.domains[0].counts("items"), dtype=np.float32)
        old.thresholds = [
            -np.inf if part.values is None else low for part, low in zip(old.domains, old.thresholds, strict=True)
        ]
        old.nearest = nearest_items(old.steps, np.exp(old.items["popularity"]), context)
        old._place_users(context)
        return old.state()

    def _sampled(self, context: Context) -> list[Ratings]:
        """Past a few million ratings, more users hardly change what is near an item."""
        budget = max(_MOST_EDGES, _EDGES_PER_ITEM * sum(ratings.item_count for ratings in self.domains))
        if (share := budget / sum(map(len, self.domains))) >= 1:
            return self.domains
        return [
            some_rows(ratings, np.flatnonzero(context.rng().random(ratings.user_count) < share))
            for ratings in self.domains
        ]

    def _joined(self, edges: Sequence[Ratings]) -> tuple[Ratings, Ratings | None]:
        """All the domains as one graph with the target's users and items first; with shared users, also the sources."""
        if len(edges) == 1:
            return edges[0], None
        return (side_by_side(edges), side_by_side(edges[1:])) if self.shared == "users" else (stacked(edges), None)

    def _histories(self, users: Rows) -> tuple[list[Ratings], Ratings]:
        """What these users like in each domain, and what they dislike in the target."""
        domains = self.domains if self.shared == "users" else self.domains[:1]
        parts = [
            likes_and_dislikes(some_rows(ratings, users), threshold)
            for ratings, threshold in zip(domains, self.thresholds, strict=False)
        ]
        return [likes for likes, _ in parts], parts[0][1]

    def _place_items(self, data: Dataset, walk: Floats, target: Floats, scales: Floats) -> None:
        edges = edges_of(data.target, self.thresholds[0])
        popularity = column_sums(edges) + 1
        if self.shared == "users":
            in_source = Dataset(self.domains[0], tuple(self.domains[1:])).in_source
            across = column_sums(edges.take(np.repeat(in_source, edges.counts("users"))))
        else:
            sources = map(edges_of, data.sources, self.thresholds[1:])
            across = sum(map(column_sums, sources), np.zeros_like(popularity))
        self.items = {
            "popularity": np.log(popularity),
            "across": np.log1p(across),
            "times rated": np.log1p(data.target.counts("items"), dtype=np.float32),
            "rarity": 0.3 * (len(self.domains[0]) + self.domains[0].item_count) / popularity,
            "reach": np.linalg.norm(target, axis=1) / np.square(scales),
        }
        vectors = {"walk": walk, "broad": unit_rows(target[:, :BROAD]), "taste": unit_rows(target)}
        self.products = {
            name: Factors.of(self.products[name].users[:, :-1] if self.products else matrix[:1], matrix)
            for name, matrix in vectors.items()
        }

    def _place_users(self, context: Context) -> None:
        count = self.domains[0].user_count
        vectors = {
            name: np.zeros((count, factors.items.shape[1]), np.float32) for name, factors in self.products.items()
        }

        def place(span: slice) -> None:
            edges = self._histories(np.arange(span.start, span.stop))[0]
            history, source = self._joined(edges)
            walk, taste = user_vectors(self.spaces, history, edges[0], source, replace(context, threads=1))
            for name, part in (("walk", walk), ("broad", taste[:, :BROAD]), ("taste", taste)):
                vectors[name][span, :-1] = part

        context.map(place, spans(count, 2048))
        self.products = {name: factors.with_vectors("users", vectors[name]) for name, factors in self.products.items()}

    def features(self, users: Rows, items: Rows | None, context: Context) -> list[Floats]:
        """In the order of WEIGHTS, for pairs; without `items`, arrays that broadcast to users x every item."""
        asking, counts = (users, None) if items is None else np.unique(users, return_counts=True)
        edges, dislikes = self._histories(asking)
        history = side_by_side(edges)
        walks = (
            (rows_scaled(history, 1), self.steps),
            (rows_scaled(edges[0], 0.5), self.regression),
            (dislikes, self.nearest),
        )
        if items is None or counts is None:
            step, regressed, near = (product_rows(*walk, context) for walk in walks)
            walk, broad, taste = (factors.score_all(users) for factors in self.products.values())
            of_items = self.items
        else:
            order = stable_order(users)
            wanted = Ratings(starts_of(counts), items[order].astype(np.int32), self.steps.item_count)
            step, regressed, near = np.empty((3, len(users)), np.float32)
            step[order], regressed[order], near[order] = (product_entries(*walk, wanted) for walk in walks)
            walk, broad, taste = (factors.predict(users, items, context) for factors in self.products.values())
            of_items = {name: column[items] for name, column in self.items.items()}
        regressed = np.maximum(regressed / np.float32(self.units[0]), 0)
        return [
            np.ones(1, np.float32),
            of_items["popularity"],
            of_items["across"],
            np.log(1 + step * of_items["rarity"]),
            np.log(1 + step * 100),
            np.log(1 + regressed),
            np.log(1 + regressed / 10),
            walk,
            broad,
            taste,
            np.log(1 + np.maximum(taste * (of_items["reach"] / np.float32(self.units[1])), 0)),
            -np.log(1 + near),
            of_items["times rated"],
        ]

    def warmth_at(self, users: Rows, items: Rows | None) -> Floats:
        if self.shared == "users":
            return self.warmth[users, None] if items is None else self.warmth[users]
        return self.warmth if items is None else self.warmth[items]

    def _weighed(self, users: Rows, items: Rows | None, context: Context) -> Floats:
        features = self.features(users, items, context)
        return weighed(features, self.weights, self.warmth_at(users, items), features[3].shape)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        order, scores = stable_order(users), np.empty(len(users), np.float32)

        def score(span: slice) -> None:
            scores[order[span]] = self._weighed(users[order[span]], items[order[span]], replace(context, threads=1))

        context.map(score, spans(len(users), _PAIRS_PER_JOB))
        return scores

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return self._weighed(users, None, context)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Graph":
        folded = self.copy_with(warmth=warmth_of(history) if side == self.shared else self.warmth)
        if side == "users":
            folded.domains = list(history.domains)
            folded._place_users(context)
            return folded
        edges = [*map(edges_of, self.domains, self.thresholds)]
        new = [*map(edges_of, history.domains, self.thresholds)]
        graph, joined = self._joined(edges)[0], stacked(new)
        onward = joined.with_values(joined.rated / (graph.counts("users") + joined.counts("users"))[joined.users])
        steps = pruned_product(rows_scaled(graph.by("items"), 1), onward, self.config.neighbours, context)
        folded.steps = steps.take(steps.rated >= cut_of(self.steps, self.config.neighbours)[steps.users])
        shares = stand_ins(edges[0], new[0], context)
        folded.regression = product(self.regression, shares)
        folded.nearest = product(self.nearest, stand_ins(graph, joined, context) if history.sources else shares)
        walk = unit_rows(new_item_vectors(graph, self.spaces["walk"], joined, context))
        target = new_item_vectors(edges[0], self.spaces["target"], new[0], context)
        folded._place_items(history, walk, target, (column_sums(new[0]) + 2) ** np.float32(-0.3))
        return folded
