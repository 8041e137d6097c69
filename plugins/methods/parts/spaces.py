"""The two vector spaces of `graph`: one of all the domains together, and one of the target, which sources map into."""

from typing import Any

import numpy as np

from tastebridge.core import Context, Floats, Ratings
from tastebridge.plugins.methods.parts.embedding import embed, unit_rows
from tastebridge.plugins.methods.parts.sparse import row_sums, times

_DAMPING = 0.8
_MAP_RIDGE = 5
_TARGET_RATINGS_AT_HALF = 3
BROAD = 16
"""The leading directions of the target's space, which tell broad tastes."""

Spaces = dict[str, Any]
"""For each of `walk`, `target` and, with shared users, `source`: a row per item, which a history adds up."""


def learn_spaces(
    graph: Ratings, transposed: Ratings, target: Ratings, source: Ratings | None, rank: int, context: Context
) -> Spaces:
    # A direction's weight is its total over a damped random walk of any length. The first is only popularity.
    walk = embed(graph, transposed, rank * 3 // 2 + 1, 0.5, context)
    strengths = walk.strengths[1:] / (walk.strengths[0] + 1e-12)
    damped = np.sqrt(strengths / (1 - _DAMPING * strengths))
    own = embed(target, transposed if graph is target else target.by("items"), rank, 0.3, context)
    spaces: Spaces = {
        "walk": unit_rows(walk.vectors[:, 1:] * damped),
        "target": own.vectors * own.scales[:, None],
        "scales": own.scales,
    }
    if source is not None:
        theirs = embed(source, source.by("items"), rank, 0.3, context)
        spaces["source"] = theirs.vectors * theirs.scales[:, None] * np.sqrt(theirs.strengths)
        both = (source.counts("users") > 0) & (target.counts("users") > 0)
        inputs, outputs = (
            unit_rows(times(edges, spaces[name], context)[both])
            for edges, name in ((source, "source"), (target, "target"))
        )
        centre, aim = (side.sum(axis=0) / max(len(side), 1) for side in (inputs, outputs))
        inputs -= centre
        spaces["map"] = np.linalg.solve(
            inputs.T @ inputs + _MAP_RIDGE * np.eye(rank, dtype=np.float32), inputs.T @ outputs
        )
        spaces["offset"] = aim - centre @ spaces["map"]
    return spaces


def user_vectors(
    spaces: Spaces, history: Ratings, target: Ratings, source: Ratings | None, context: Context
) -> tuple[Floats, Floats]:
    """In the walk's space and in the target's, where a user's own ratings take over from their mapped ones."""
    own = unit_rows(times(target, spaces["target"], context))
    if source is not None:
        mapped = unit_rows(unit_rows(times(source, spaces["source"], context)) @ spaces["map"] + spaces["offset"])
        borrowed = (source.counts("users") > 0) * np.float32(_TARGET_RATINGS_AT_HALF)
        own = unit_rows(own * target.counts("users")[:, None].astype(np.float32) + mapped * borrowed[:, None])
    return unit_rows(times(history, spaces["walk"], context)), own


def new_item_vectors(edges: Ratings, known: Floats, new: Ratings, context: Context) -> Floats:
    """What a space would hold for new columns: the mean over their users, stretched as the known items' means are."""
    people = times(edges, known, context) / np.maximum(row_sums(edges), np.float32(1e-9))[:, None]
    means = [
        times(by_item, people, context) / (row_sums(by_item)[:, None] + 2)
        for by_item in (edges.by("items"), new.by("items"))
    ]
    stretch: Floats = (means[0] * known).sum(axis=0) / (np.square(means[0]).sum(axis=0) + 1e-12)
    return means[1] * stretch
