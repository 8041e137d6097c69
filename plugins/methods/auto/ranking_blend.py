"""The weights of `auto`'s ranking features, and whether the sources improve cold lists at all, from a rehearsal."""

from collections.abc import Callable

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows
from tastebridge.plugins.methods.auto.contests import fit_coefficients, gather_contests
from tastebridge.plugins.methods.auto.rehearsal import SIGNIFICANT, Rehearsal
from tastebridge.plugins.methods.graph.method import WEIGHTS, Graph
from tastebridge.plugins.methods.shared.pairs import Pairs, score_pairs

Liking = Callable[[Pairs], Floats]
_SCORES, _USERS = 40_000_000, (100, 4000)
_UNPROVEN_POPULARITY = 0.25
_LEAST_LIKING = 0.5
# People do go on to try what is like something they disliked, but nobody wants to be offered it for that reason.
_FLOORS = {"not near a dislike": WEIGHTS["not near a dislike"][1]}


def learn_ranking_blend(rehearsal: Rehearsal, graph: Graph, liking: Liking, context: Context) -> tuple[Floats, bool]:
    """Cold and warm weights, each row ending with that of `liking`; and whether the sources helped."""
    test, training, generator = rehearsal.test, rehearsal.training, context.rng()
    liked = np.ones(len(test), bool) if test.values is None else test.values >= graph.thresholds[0]
    asked = liked & rehearsal.cold_rows
    if training.shared == "items":
        # Nearly every user has rated a hidden item, and each costs a walk through the graph.
        asked &= (context.child("asked").rng().random(test.user_count) < rehearsal.effort)[test.users]
    helped = _sources_help(test.take(asked), graph, liking, context)
    if training.shared == "items":
        # A hidden item's rows are thinned to the rate of the others, or it would seem far more wanted.
        rate = np.count_nonzero(~rehearsal.cold_rows) / len(training.target)
        liked &= ~rehearsal.cold_rows | (generator.random(len(test)) < rate)
    wanted, most = test.take(liked), int(np.clip(_SCORES // test.item_count, *_USERS))
    tested = generator.permutation(np.flatnonzero(wanted.counts("users")))
    cold = rehearsal.hidden[tested] if training.shared == "users" else np.zeros(len(tested), bool)
    users = np.concatenate([tested[cold][: most * helped], tested[~cold][:most]])

    def features(users: Rows) -> tuple[Floats, Floats]:
        pairs = Pairs.of_matrix(users, np.tile(np.arange(test.item_count), (len(users), 1)))
        found = np.vstack([graph.features(pairs), liking(pairs)])
        return found.reshape(len(found), len(users), -1), graph.coldness_at(pairs).reshape(len(users), -1)

    weights = np.column_stack([graph.weights, np.ones(2, np.float32)])
    if len(users):
        contests = gather_contests(features, weights, users, wanted, training.target, context)
        floors = np.tile([*(_FLOORS.get(name, -np.inf) for name in WEIGHTS), _LEAST_LIKING], 2)
        weights = fit_coefficients(contests, weights.reshape(-1), floors).reshape(weights.shape)
    if not helped and training.shared == "users":
        # Nothing is known of a cold user then, so they get the list of an unknown one.
        weights[0] = [*(name == "times rated" for name in WEIGHTS), 0]
    elif not helped:
        # A cold item has only its popularity in the sources.
        weights[0] = weights[1] * [*(name == "popularity" for name in WEIGHTS), 1]
        weights[0, list(WEIGHTS).index("popularity across domains")] = _UNPROVEN_POPULARITY
    return weights, helped


def _sources_help(cold: Ratings, graph: Graph, liking: Liking, context: Context) -> bool:
    """Whether liked pairs score higher, beyond chance, than with another cold user or item in the cold one's place."""
    owners, places, counts = np.unique(cold.rows_of(graph.shared), return_inverse=True, return_counts=True)
    if len(owners) < 3:
        return False
    order = context.child("strangers").rng().permutation(len(owners))
    strangers = np.empty_like(owners)
    strangers[order] = owners[np.roll(order, 1)]
    swapped = (strangers[places], cold.items) if graph.shared == "users" else (cold.users, strangers[places])
    own, strange = (
        graph.score(*pairs, context) + score_pairs(liking, *pairs, context)
        for pairs in ((cold.users, cold.items), swapped)
    )
    gains = np.bincount(places, own - strange)
    # Each user counts once, as each gets one list. An item counts as often as it was wanted.
    means = gains / (counts if graph.shared == "users" else np.sqrt(counts))
    return bool(means.mean() > SIGNIFICANT * means.std(ddof=1) / np.sqrt(len(means)))
