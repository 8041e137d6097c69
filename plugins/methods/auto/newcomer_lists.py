"""Joins the scores and candidates of new users and items to those of the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Mask, Rows, Side
from tastebridge.core.kernels import SparseMatrix, highest, spans, storable
from tastebridge.plugins.methods.auto.candidates import CandidateIndex
from tastebridge.plugins.methods.auto.newcomers import NewItems, NewUsers, has_events, weighted
from tastebridge.plugins.methods.auto.proposals import NONE, Offer
from tastebridge.plugins.methods.auto.ranker import Ranker
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.shared.pairs import PAIRS_PER_JOB, Pairs, Scorer, entries_at, mean_directions

_REFERENCES, _PROBE_USERS, _PROBE_ITEMS = 16, 64, 8192
_MOST_NEW_PER_KNOWN = 0.25
"""All the new items together get at most this share of the others' probability: most may be stock nobody wants."""
_FEWEST_PROPOSED = 50
_SCORED_WHOLE = 4096
"""Up to this many allowed new items, all are scored."""


@storable
@dataclass(frozen=True, eq=False)
class Newcomers:
    """A score is the log of a probability of being picked, up to a term for each user. Theirs are put on that scale.

    A new item's score = its own model's + the log probability of no dislike + the user's mean score for a few reference
    items + a + b * log(1 + the history's length). a and b give it, on average, the probability of a known item.
    """

    users: NewUsers | None
    items: NewItems | None
    references: Rows
    item_offsets: Floats
    """a and b."""
    user_offset: float

    @classmethod
    def calibrated(
        cls, users: NewUsers | None, items: NewItems | None, data: Dataset, ranker: Ranker, blended: Scorer
    ) -> "Newcomers":
        """On some known users and items, scored both as they are and as if they were new."""
        known = np.flatnonzero(has_events(data, "items")).astype(np.int32)
        probes, sample = _evenly(np.flatnonzero(has_events(data, "users")), _PROBE_USERS), _evenly(known, _PROBE_ITEMS)
        pairs = Pairs.of_matrix(probes, np.tile(sample, (len(probes), 1)))
        unmet = (entries_at(ranker.met.sparse(), pairs) == 0).reshape(len(probes), -1)

        def log_totals(scores: Floats) -> Floats:
            totals: Floats = np.logaddexp.reduce(np.where(unmet, scores.reshape(unmet.shape), -100), axis=1)
            return totals

        newcomers = cls(users, items, _evenly(known, _REFERENCES), np.zeros(2, np.float32), 0.0)
        wanted = log_totals(blended(pairs))
        if items:
            gaps = wanted - log_totals(replace(newcomers, users=None)._of_new_items(pairs, ranker, blended))
            lengths = np.log1p(ranker.graph.history.lengths[probes])
            slope = np.dot(lengths - lengths.mean(), gaps) / (np.square(lengths - lengths.mean()).sum() + 1)
            rate = min(_MOST_NEW_PER_KNOWN * len(known) / max(int(items.is_new.sum()), 1), 1)
            offsets = np.array([np.mean(gaps - slope * lengths) + np.log(rate), slope], np.float32)
            newcomers = replace(newcomers, item_offsets=offsets)
        if users:
            gaps = wanted - log_totals(newcomers._of_new_users(pairs, ranker))
            newcomers = replace(newcomers, user_offset=float(gaps.mean()))
        return newcomers

    def is_new(self, side: Side) -> Mask | None:
        model = self.users if side == "users" else self.items
        return model.is_new if model else None

    def scores(self, pairs: Pairs, ranker: Ranker, blended: Scorer, of_known_items: Scorer) -> Floats:
        """`blended`, but for newcomers. `of_known_items` gives the final scores of the items that were fitted."""
        scores = blended(pairs)
        if self.users and (chosen := self.users.is_new[pairs.users].repeat(pairs.lengths)).any():
            scores[chosen] = self._of_new_users(_narrowed(pairs, chosen), ranker)
        if self.items and (chosen := self.items.is_new[pairs.items]).any():
            scores[chosen] = self._of_new_items(_narrowed(pairs, chosen), ranker, of_known_items)
        return scores

    def _of_new_users(self, pairs: Pairs, ranker: Ranker) -> Floats:
        assert self.users
        own = weighted(self.users.features(pairs, ranker.graph, ranker.signal(Trends)), self.users.weights)
        return own + ranker.liking(pairs) + np.float32(self.user_offset)

    def _of_new_items(self, pairs: Pairs, ranker: Ranker, of_known_items: Scorer) -> Floats:
        references = Pairs.of_matrix(pairs.users, np.tile(self.references, (len(pairs.users), 1)))
        levels = of_known_items(references).reshape(len(pairs.users), -1).mean(axis=1)
        lengths = np.log1p(ranker.graph.history.lengths[pairs.users], dtype=np.float32)
        levels += self.item_offsets[0] + self.item_offsets[1] * lengths
        scores: Floats = self._among_new_items(pairs, ranker) + levels.repeat(pairs.lengths)
        return scores

    def _among_new_items(self, pairs: Pairs, ranker: Ranker) -> Floats:
        assert self.items
        features = self.items.features(pairs, ranker.graph, self._walks(pairs.users, ranker.graph))
        return weighted(features, self.items.weights) + ranker.liking(pairs)

    def _walks(self, users: Rows, graph: Graph) -> Floats:
        """The users' vectors, from their histories or else their attributes."""
        walks = mean_directions(graph.history, users, graph.spaces.walk)[0]
        if self.users and (is_new := self.users.is_new[users]).any():
            walks[is_new] = self.users.attributes.directions(users[is_new], graph)[0]
        return walks

    def candidates(
        self, index: CandidateIndex, ranker: Ranker, users: Rows, n: int, allowed: Mask, repeats: bool
    ) -> Pairs:
        """Those of `index`, those for new users, and each user's best new items."""
        known = allowed & ~self.items.is_new if self.items else allowed
        usual = index.candidates(ranker, users, n, known, repeats)
        table = np.full((len(users), usual.lengths.max(initial=0)), NONE, np.int32)
        table[np.arange(table.shape[1]) < usual.lengths[:, None]] = usual.items
        proposed = [table]
        if self.users and (is_new := self.users.is_new[users]).any():
            own = self.users.proposals(users, self._popular_first(ranker), n, known)
            proposed.append(np.where(is_new[:, None], own, NONE))
        if self.items:
            proposed.append(self._best_new_items(ranker, users, n, allowed & self.items.is_new))
        offer = Offer.of(users, ranker.met.goals.of_users(users), allowed)
        return offer.union(np.hstack(proposed).astype(np.int32), ranker.met, repeats)

    @cached_property
    def _orders(self) -> list[Rows]:
        return []

    def _popular_first(self, ranker: Ranker) -> Rows:
        assert self.users
        if not self._orders:
            self._orders.append(self.users.popular_first(ranker.graph, ranker.signal(Trends)))
        return self._orders[0]

    def _best_new_items(self, ranker: Ranker, users: Rows, n: int, allowed: Mask) -> Rows:
        """Users x about `n`. Only new items are `allowed`."""
        items, keep = np.flatnonzero(allowed), max(n, _FEWEST_PROPOSED)
        if len(items) <= keep:
            return np.tile(items, (len(users), 1))
        best = np.empty((len(users), keep), np.int32)
        for span in spans(len(users), PAIRS_PER_JOB // min(len(items), _SCORED_WHOLE) + 1):
            if len(items) <= _SCORED_WHOLE:
                pairs = Pairs.of_matrix(users[span], np.tile(items, (len(users[span]), 1)))
            else:
                pairs = self._new_item_candidates(ranker.graph, users[span], keep, allowed)
            scores = self._among_new_items(pairs, ranker)
            for row, (start, stop) in zip(best[span], pairwise(pairs.starts), strict=True):
                row[:] = _best_of(pairs.items[start:stop], scores[start:stop], keep)
        return best

    def _new_item_candidates(self, graph: Graph, users: Rows, n: int, allowed: Mask) -> Pairs:
        assert self.items
        found = self.items.index.candidates(graph.history.take_rows(users), self._walks(users, graph), n, allowed)
        return Pairs(users, found.starts, found.items)

    def fold_in(self, history: Dataset, stand_ins: SparseMatrix | None, context: Context) -> "Newcomers":
        """For the new users of `history`, or with the `stand_ins` of `graph`, for its new items."""
        if stand_ins is None:
            return replace(self, users=self.users and self.users.with_users(history))
        users = self.users and replace(
            self.users, attributes=self.users.attributes.with_items(history, stand_ins, context)
        )
        return replace(self, users=users, items=self.items and self.items.with_items(history, stand_ins, context))


def _best_of(items: Rows, scores: Floats, keep: int) -> Rows:
    """Many items have the same attributes, and of equal scores lists prefer the lower row."""
    by_row = np.argsort(items)
    return items[by_row[highest(scores[by_row], keep)]]


def _evenly(rows: Rows, count: int) -> Rows:
    return np.array(rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)], np.int32)


def _narrowed(pairs: Pairs, keep: Mask) -> Pairs:
    """Some of the pairs, without the users who have none of them."""
    kept = pairs.take(keep)
    return Pairs(kept.users[kept.lengths > 0], np.unique(kept.starts), kept.items)
