"""What the graph of who rated what says about a user and an item: the features that `graph` weighs."""

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows, starts_of
from tastebridge.plugins.methods.parts.pruning import pruned_product
from tastebridge.plugins.methods.parts.sparse import column_sums, product_rows, rows_scaled

LIKED_ABOVE = 0.45  # Of the way up the scale: 3 of 5 stars is liked, 2 is not.
_DISLIKED_WEIGHT = 0.5
_LONGEST_WALKED = 500
_FEWEST_IN_HEAD, _HEAD_PENALTY, _HEAD_NEIGHBOURS = 2, 6, 400


def like_threshold(ratings: Ratings) -> float:
    low, high = (0, 0) if ratings.values is None else ratings.scale
    return low + LIKED_ABOVE * (high - low)


def edges_of(ratings: Ratings, threshold: float) -> Ratings:
    """A disliked item still shows an interest in its kind, but less."""
    liked = np.ones(len(ratings), bool) if ratings.values is None else ratings.values >= threshold
    return ratings.with_values(np.where(liked, np.float32(1), np.float32(_DISLIKED_WEIGHT)))


def convictions(edges: Ratings) -> Floats:
    """How far to follow each user's history: fully if half of it is liked, and not at all if none is."""
    liked = np.bincount(edges.users, edges.rated == 1, edges.user_count)
    return np.minimum(2 * liked / np.maximum(edges.counts("users"), 1), 1).astype(np.float32)


def one_step(graph: Ratings, transposed: Ratings, item_count: int, keep: int, context: Context) -> Ratings:
    """The chance of walking from an item, through one of its users, to each of the first `item_count` items."""
    onward, lengths = rows_scaled(graph, 1), np.repeat(graph.counts("users"), graph.counts("users"))
    # A long history is sampled, since the cost is the square of its length.
    thinning = np.maximum(lengths / np.float32(_LONGEST_WALKED), 1)
    walked = (graph.items < item_count) & (context.rng().random(len(graph), np.float32) * thinning < 1)
    onward = onward.with_values(onward.rated * thinning).take(walked)
    return pruned_product(
        rows_scaled(transposed, 1), Ratings(onward.starts, onward.items, item_count, onward.values), keep, context
    )


def head_regression(target: Ratings, size: int, context: Context) -> Ratings:
    """EASE (Steck, 2019) among the most rated items: each one's column regressed on the others'. Items x items."""
    from scipy.linalg import lapack

    degrees = column_sums(target)
    head = np.sort(np.argsort(-degrees, kind="stable")[: min(size, np.count_nonzero(degrees >= _FEWEST_IN_HEAD))])
    counts, in_head = np.zeros(target.item_count, int), np.isin(np.arange(target.item_count), head)
    if len(head) < 2:
        return Ratings(starts_of(counts), target.items[:0], target.item_count, target.rated[:0])
    scales = degrees[head] ** np.float32(-0.2)
    scaled = (
        rows_scaled(target, 0.3).take(in_head[target.items]).without_unused(np.ones(target.user_count, bool), in_head)
    )
    scaled = scaled.with_values(scaled.rated * scales[scaled.items])
    gram = product_rows(scaled.by("items"), scaled, context)
    gram.flat[:: len(head) + 1] += _HEAD_PENALTY
    lower = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0].T
    diagonal = lower.diagonal().copy()
    np.fill_diagonal(lower, 0)
    keep = counts[head] = min(_HEAD_NEIGHBOURS, len(head))

    def strongest(start: int) -> tuple[Rows, Floats]:
        rows = slice(start, start + 256)
        weights = (lower[rows] + lower[:, rows].T) * (scales[rows, None] / -diagonal)
        columns = np.sort(np.argpartition(-np.abs(weights), keep - 1, axis=1)[:, :keep], axis=1)
        return head[columns].reshape(-1), np.take_along_axis(weights, columns, 1).reshape(-1)

    columns, weights = map(np.concatenate, zip(*context.map(strongest, range(0, len(head), 256)), strict=True))
    return Ratings(starts_of(counts), columns.astype(np.int32), target.item_count, weights)
