"""The inner split's users, asked for lists."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix, spans
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.candidates import CandidateIndex
from tastebridge.plugins.methods.auto.examples import Examples, chosen_slots
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.auto.ranker import Ranker
from tastebridge.plugins.methods.auto.signals.own_events import Repeats
from tastebridge.plugins.methods.shared.pairs import Pairs, entries_at

_LENGTH = 10
_FEWEST_REPEATS = 20
_USERS_PER_JOB = 32


@dataclass(frozen=True)
class Validation:
    ranker: Ranker
    picks: SparseMatrix
    """Users x items: what each went on to pick."""
    closed: SparseMatrix
    """Users x items: what they cannot be offered, since they have had it. Empty if repeats are to be learnt."""
    known: Mask
    """The items that can be listed."""
    repeats: bool

    @classmethod
    def of(cls, split: InnerSplit, ranker: Ranker, context: Context) -> "Validation":
        wanted, training, had = split.wanted, split.training, ranker.met.goals
        again = np.isin(wanted.pair_keys(), had.pair_keys()) if ranker.signal(Repeats) else np.zeros(len(wanted), bool)
        repeats = np.count_nonzero(again) >= _FEWEST_REPEATS
        kept = ~again | repeats
        if training.shared == "items" and not split.is_by_time:
            # A hidden item's rows are thinned to the rate of the others, or it would seem far more wanted.
            cold = split.hidden[wanted.items]
            kept &= ~cold | (context.rng().random(len(wanted)) < np.count_nonzero(~cold) / len(training.target))
        closed = had.take(np.zeros(len(had), bool)) if repeats else had
        return cls(ranker, wanted.take(kept).sparse(), closed.sparse(), training.known("items"), bool(repeats))

    def _candidates(self, index: CandidateIndex, users: Rows) -> Pairs:
        pairs = index.candidates(self.ranker, users, _LENGTH, self.known, self.repeats)
        return pairs.take(entries_at(self.closed, pairs) == 0)

    def examples(self, blend: Blend, users: Rows, context: Context) -> Examples:
        """The best candidates are those of `blend`."""
        index, catalogue = CandidateIndex.of(self.ranker, blend), np.flatnonzero(self.known).astype(np.int32)

        def of_block(span: slice) -> Examples:
            candidates = self._candidates(index, users[span])
            ranked = candidates.ordered_by(blend.scores(*self.ranker.features(candidates)))
            had = self.ranker.met.goals
            items, offsets, picks = chosen_slots(ranked, self.picks, had, catalogue, context.child(span.start).seed)
            features, coldness = self.ranker.features(Pairs.of_matrix(users[span], items))
            return Examples(features.T.reshape(*items.shape, -1), coldness.reshape(items.shape), offsets, picks)

        return Examples.by_blocks(of_block, spans(len(users), _USERS_PER_JOB), blend.linear.shape[1], context)

    def ndcg(self, blends: dict[str, Blend], users: Rows, context: Context) -> dict[str, Floats]:
        """For each blend, each user's NDCG@10 among the first blend's candidates."""
        index = CandidateIndex.of(self.ranker, next(iter(blends.values())))

        def of_block(span: slice) -> list[Floats]:
            pairs = self._candidates(index, users[span])
            features = self.ranker.features(pairs)
            return [ndcg_of(pairs.ordered_by(blend.scores(*features)), self.picks) for blend in blends.values()]

        return dict(zip(blends, np.hstack(context.map(of_block, spans(len(users), _USERS_PER_JOB))), strict=True))


def ndcg_of(ranked: Pairs, picks: SparseMatrix) -> Floats:
    """Each user's NDCG@10, where `ranked` has their candidates with the best first."""
    discounts, owners = 1 / np.log2(np.arange(_LENGTH) + 2), np.arange(len(ranked.users)).repeat(ranked.lengths)
    place_values = np.append(discounts, 0)[np.minimum(np.arange(len(ranked)) - ranked.starts[owners], _LENGTH)]
    gains = np.bincount(owners, entries_at(picks, ranked) * place_values, len(ranked.users))
    ndcg: Floats = gains / np.cumsum(discounts)[np.minimum(picks.lengths[ranked.users], _LENGTH) - 1]
    return ndcg
