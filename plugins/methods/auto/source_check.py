"""Whether the sources tell `auto` anything about the lists of cold users or items."""

from collections.abc import Callable

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Ratings, Rows
from tastebridge.plugins.methods.auto.inner_split import SIGNIFICANT, InnerSplit
from tastebridge.plugins.methods.graph.method import Graph


def standard_errors(gains: Floats) -> float:
    """How many of its standard errors the mean lies above 0."""
    return float(gains.mean() / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-12)) if len(gains) > 2 else 0.0


def cold_likes(split: InnerSplit, graph: Graph, context: Context) -> Ratings:
    """The hidden users' or items' pairs that are no dislikes."""
    test = split.test
    asked = split.cold_rows if test.values is None else split.cold_rows & (test.values >= graph.thresholds[0])
    if graph.shared == "items":
        # Nearly every user has rated a hidden item, and each costs a walk through the graph.
        asked = asked & (context.child("asked").rng().random(test.user_count) < split.effort)[test.users]
    return test.take(asked).by(graph.shared)


def beats_strangers(
    likes: Ratings, score: Callable[[Rows, Rows, Context], Floats], shared: str, context: Context
) -> bool:
    """Whether liked pairs score higher, beyond chance, than with another cold user or item in the cold one's place.

    `likes` has the shared side in the users' place.
    """
    owners, places, counts = np.unique(likes.users, return_inverse=True, return_counts=True)
    if len(owners) < 3:
        return False
    order, strangers = context.child("strangers").rng().permutation(len(owners)), np.empty_like(owners)
    strangers[order] = owners[np.roll(order, 1)]
    own, strange = (
        score(*((rows, likes.items) if shared == "users" else (likes.items, rows)), context)
        for rows in (likes.users, strangers[places])
    )
    # Each user counts once, as each gets one list. An item counts as often as it was wanted.
    return (
        standard_errors(np.bincount(places, own - strange) / (counts if shared == "users" else np.sqrt(counts)))
        > SIGNIFICANT
    )


def helping_sources(split: InnerSplit, graph: Graph, likes: Ratings, context: Context) -> list[bool]:
    """For each source, whether the hidden users or items beat strangers when they are known by that source alone."""
    shared, found = graph.shared, []
    for source in split.training.sources:
        kept = split.hidden & (source.events.counts(shared) > 0)
        domains = [
            _of(domain.with_values(domain.values).by(shared), kept, domain is source).by(shared)
            for domain in split.training.domains
        ]
        own_likes = _of(likes, kept, True)
        if len(own_likes):
            folded = graph.fold_in(Dataset(domains[0], tuple(domains[1:]), shared), shared, context)
        found.append(bool(len(own_likes)) and beats_strangers(own_likes, folded.score, shared, context))
    return found


def _of(ratings: Ratings, users: np.ndarray, has_rows: bool) -> Ratings:
    return ratings.take(users[ratings.users] & has_rows).without_unused(users, np.ones(ratings.item_count, bool))
