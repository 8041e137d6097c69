"""What the graph of who rated what says about a user and an item: the features that `graph` weighs."""

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows, starts_of
from tastebridge.plugins.methods.parts.pruning import pruned_product
from tastebridge.plugins.methods.parts.sparse import column_sums, product_rows, rows_scaled, some_rows

_NEAREST = 10  # Tuned on validation parts of MovieLens and Douban.
_STAND_INS = 5
_DISLIKED_WEIGHT = 0.5
_LONGEST_WALKED = 500
_FEWEST_IN_HEAD, _HEAD_PENALTY, _HEAD_NEIGHBOURS = 2, 6, 400


def edges_of(ratings: Ratings, threshold: float) -> Ratings:
    """For learning which items go together: someone who tried both links two items, if less for disliking one."""
    liked = np.ones(len(ratings), bool) if ratings.values is None else ratings.values >= threshold
    return ratings.with_values(np.where(liked, np.float32(1), np.float32(_DISLIKED_WEIGHT)))


def likes_and_dislikes(ratings: Ratings, threshold: float) -> tuple[Ratings, Ratings]:
    """The two parts of each history, with the value 1 throughout."""
    liked = np.ones(len(ratings), bool) if ratings.values is None else ratings.values >= threshold
    ones = ratings.with_values(np.ones(len(ratings), np.float32))
    return ones.take(liked), ones.take(~liked)


def nearest_items(steps: Ratings, popularity: Floats, context: Context) -> Ratings:
    """Target items x target items: for each one's nearest, (similarity / the row's greatest)^2.

    similarity[i, j] = steps[i, j] / sqrt(popularity[j]), which orders a row as the cosine of the items' raters does.
    """
    count = len(popularity)
    scaled_identity = Ratings(np.arange(count + 1), np.arange(count, dtype=np.int32), count, popularity**-0.5)
    nearest = some_rows(pruned_product(steps, scaled_identity, _NEAREST + 1, context), np.arange(count))
    nearest, greatest = nearest.take(nearest.users != nearest.items), np.zeros(count, np.float32)
    np.maximum.at(greatest, nearest.users, nearest.rated)
    return nearest.with_values(np.square(nearest.rated / greatest[nearest.users]))


def stand_ins(known: Ratings, new: Ratings, context: Context) -> Ratings:
    """Known items x new items: the weights by which known items' statistics add up to a new item's.

    Both are users x items. A new item takes the few known ones with the greatest cosine of raters, each in
    proportion to cosine / (1 - cosine)^2, so that a copy of a known item is that item alone. Statistics grow with
    popularity, so each weight is scaled by the root of the ratio of the two items' squared lengths.
    """
    lengths = [np.sqrt(column_sums(part.with_values(part.rated**2))) + 1e-9 for part in (known, new)]
    known, new = (
        part.with_values(part.rated / length[part.items]) for part, length in zip((known, new), lengths, strict=True)
    )
    cosines = pruned_product(new.by("items"), known, _STAND_INS, context)
    odds = cosines.with_values(cosines.rated / np.square(np.maximum(1 - cosines.rated, 1e-3)))
    shares = rows_scaled(odds, 1)
    return shares.with_values(shares.rated * lengths[1][shares.users] / lengths[0][shares.items]).by("items")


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
