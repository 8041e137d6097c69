"""Sparse item x item matrices, learnt from a graph of users x items."""

import numpy as np

from tastebridge.core import Context, Floats
from tastebridge.core.kernels import SparseMatrix, spans, starts_of
from tastebridge.plugins.methods.shared.inverse import invert
from tastebridge.plugins.methods.shared.products import dense_product
from tastebridge.plugins.methods.shared.pruned_product import fewer_in_the_tail, pruned_product

_LONGEST_WALKED = 500
_FEWEST_IN_HEAD, _HEAD_NEIGHBOURS = 2, 400
_STAND_INS = 5
# Tuned on validation parts of the public datasets.
_HEAD_PENALTY, _HEAD_USER_POWER, _HEAD_ITEM_POWER = 6, 0.3, 0.2
_NEAREST = 10


def one_step(
    graph: SparseMatrix, transposed: SparseMatrix, item_count: int, keep: int, context: Context
) -> SparseMatrix:
    """The probability of a random walk from an item, through one of its users, to each of the first `item_count`.

    steps[i, j] = sum_u (graph[u, i] / sum of column i) * (graph[u, j] / sum of row u), with `keep` entries a row.
    """
    onward = graph.over_row_sums(1)
    # A long history is sampled, since the cost is the square of its length.
    thinning = np.maximum(graph.lengths.repeat(graph.lengths) / np.float32(_LONGEST_WALKED), 1)
    walked = (graph.columns < item_count) & (context.rng().random(len(graph), np.float32) * thinning < 1)
    onward = onward.with_values(onward.values * thinning).take(walked)
    targets = SparseMatrix(onward.starts, onward.columns, item_count, onward.values)
    return pruned_product(transposed.over_row_sums(1), targets, fewer_in_the_tail(keep, transposed.lengths), context)


def head_regression(target: SparseMatrix, size: int, context: Context) -> SparseMatrix:
    """EASE (Steck, 2019) among the `size` most rated items: each one's column regressed on the others'.

    With P = inverse(X'X + penalty * I), weights[i, j] = -P[i, j] / P[j, j] and the diagonal is 0. X is the target with
    busy users and popular items scaled down.
    """
    degrees, lengths = target.column_sums(), np.zeros(target.width, int)
    head = np.sort(np.argsort(-degrees, kind="stable")[: min(size, np.count_nonzero(degrees >= _FEWEST_IN_HEAD))])
    if len(head) < 2:
        return SparseMatrix(starts_of(lengths), target.columns[:0], target.width, target.values[:0])
    scales = degrees[head] ** np.float32(-_HEAD_ITEM_POWER)
    scaled = target.over_row_sums(_HEAD_USER_POWER).take_columns(np.isin(np.arange(target.width), head))
    scaled = scaled.with_values(scaled.values * scales[scaled.columns])
    precision = dense_product(scaled.transposed(), scaled, context)
    precision.flat[:: len(head) + 1] += _HEAD_PENALTY
    invert(precision, context)
    column_scales = -1 / precision.diagonal()
    np.fill_diagonal(precision, 0)
    keep = lengths[head] = min(_HEAD_NEIGHBOURS, len(head))
    columns, weights = np.empty((len(head), keep), np.int32), np.empty((len(head), keep), np.float32)

    def keep_strongest(rows: slice) -> None:
        own = precision[rows] * column_scales
        places = np.sort(np.argpartition(-np.abs(own), keep - 1, axis=1)[:, :keep], axis=1)
        columns[rows], weights[rows] = head[places], np.take_along_axis(own, places, 1) * scales[rows, None]

    context.map(keep_strongest, spans(len(head), 64))
    return SparseMatrix(starts_of(lengths), columns.reshape(-1), target.width, weights.reshape(-1))


def nearest_items(steps: SparseMatrix, popularity: Floats, context: Context) -> SparseMatrix:
    """Target items x target items: for each one's nearest, (similarity / the row's greatest)^2.

    similarity[i, j] = steps[i, j] / sqrt(popularity[j]), which orders a row as the cosine of the items' users does.
    """
    count = len(popularity)
    diagonal = SparseMatrix(np.arange(count + 1), np.arange(count, dtype=np.int32), count, popularity**-0.5)
    from_target = SparseMatrix(steps.starts[: count + 1], steps.columns, count, steps.values)
    nearest = pruned_product(from_target, diagonal, _NEAREST + 1, context)
    nearest, greatest = nearest.take(nearest.rows != nearest.columns), np.zeros(count, np.float32)
    np.maximum.at(greatest, nearest.rows, nearest.values)
    return nearest.with_values(np.square(nearest.values / greatest[nearest.rows]))


def stand_ins(known: SparseMatrix, new: SparseMatrix, context: Context) -> SparseMatrix:
    """Known items x new items: the weights by which known items' statistics add up to a new item's.

    Both arguments are users x items. A new item takes the few known ones with the greatest cosine of users, each in
    proportion to cosine / (1 - cosine)^2, so that a copy of a known item is that item alone. Statistics grow with
    popularity, so each weight is scaled by the ratio of the two columns' lengths.
    """
    known_lengths, new_lengths = (
        np.sqrt(part.with_values(part.values**2).column_sums()) + 1e-9 for part in (known, new)
    )
    known = known.with_values(known.values / known_lengths[known.columns])
    new = new.with_values(new.values / new_lengths[new.columns])
    cosines = pruned_product(new.transposed(), known, _STAND_INS, context)
    shares = cosines.with_values(cosines.values / np.square(np.maximum(1 - cosines.values, 1e-3))).over_row_sums(1)
    return shares.with_values(shares.values * new_lengths[shares.rows] / known_lengths[shares.columns]).transposed()
