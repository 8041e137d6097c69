"""What the blend learns from: for each validation user, the items that they went on to pick among others."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from tastebridge.core import Context, Floats, Mask, Rows
from tastebridge.core.kernels import SparseMatrix, kernel, random_below
from tastebridge.core.scoring import Events
from tastebridge.plugins.methods.shared.pairs import Pairs, scratch_row

# Tuned on validation parts of the public datasets.
_TOP, _OTHER_CANDIDATES, _RANDOM_ITEMS, _MISSED = 48, 20, 22, 6
_CATALOGUE_WEIGHT = 0.3
_SLOTS = _TOP + _OTHER_CANDIDATES + _RANDOM_ITEMS + _MISSED
EMPTY = np.float32(-50)
"""The offset of a slot that holds nothing."""
_PICKED, _IN_TOP, _PASSED_OVER = 1, 2, 4


@dataclass(frozen=True)
class Examples:
    """A user's slots hold their best candidates, a sample of the other candidates and of the catalogue, and a few of
    the picks that were not among the best.

    A user's loss is the cross-entropy of their picks under a softmax over the best candidates, which is where lists
    are decided, plus 0.3 times that under a softmax over all the slots, which stand for the whole catalogue.
    """

    features: Floats
    """Users x slots x features."""
    coldness: Floats
    """Users x slots, as the next two are."""
    offsets: Floats
    """The log of how many items a slot stands for."""
    picks: Floats
    """How many of the user's picks a slot stands for."""

    @classmethod
    def by_blocks(
        cls, of_block: Callable[[slice], "Examples"], blocks: list[slice], feature_count: int, context: Context
    ) -> "Examples":
        """The examples of consecutive blocks of users, each put in its place at once so that none is held twice."""
        shape = blocks[-1].stop, _SLOTS
        examples = cls(np.empty((*shape, feature_count), np.float32), *np.empty((3, *shape), np.float32))

        def fill(span: slice) -> None:
            own = of_block(span)
            for each in fields(cls):
                getattr(examples, each.name)[span] = getattr(own, each.name)

        context.map(fill, blocks)
        return examples

    def __len__(self) -> int:
        return len(self.features)

    def take(self, users: Rows | Mask | slice) -> "Examples":
        return Examples(*(getattr(self, each.name)[users] for each in fields(self)))

    def softmaxes(self, scores: Floats) -> list[tuple[Floats, Floats, Floats]]:
        """For each of the two: a user's weight, and users x slots of log probabilities and of the right answer."""
        found: list[tuple[Floats, Floats, Floats]] = []
        for width, weight in ((_TOP, 1), (_SLOTS, _CATALOGUE_WEIGHT)):
            logits = scores[:, :width] + self.offsets[:, :width]
            logits -= logits.max(axis=1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
            totals = self.picks[:, :width].sum(axis=1, keepdims=True)
            found.append((np.float32(weight) * (totals > 0), logits, self.picks[:, :width] / np.maximum(totals, 1e-9)))
        return found

    def losses(self, scores: Floats) -> Floats:
        """Of each user, from users x slots of scores."""
        parts = [(weights * right * logs).sum(axis=1) for weights, logs, right in self.softmaxes(scores)]
        losses: Floats = -np.sum(parts, axis=0)
        return losses

    def slopes(self, scores: Floats) -> Floats:
        """Of the summed loss, with respect to each score."""
        slopes = np.zeros_like(scores)
        for weights, logs, right in self.softmaxes(scores):
            slopes[:, : logs.shape[1]] += weights * (np.exp(logs) - right)
        return slopes


def chosen_slots(
    ranked: Pairs, picks: SparseMatrix, had: Events, catalogue: Rows, seed: int
) -> tuple[Rows, Floats, Floats]:
    """Users x slots: the items, their offsets and their picks. `ranked` has each user's candidates, the best first."""
    shape, marks = (len(ranked.users), _SLOTS), scratch_row(picks.width, "zeros").view(np.int32)
    items, sizes, picked = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    rows = picks.starts, picks.columns, had.starts, had.items
    _choose(ranked.users, ranked.starts, ranked.items, *rows, catalogue, seed, marks, items, sizes, picked)
    return items, np.log(sizes, out=np.full(shape, EMPTY), where=sizes > 0), picked * sizes


@kernel
def _choose(
    users: Rows,
    starts: Rows,
    ranked: Rows,
    pick_starts: Rows,
    picks: Rows,
    had_starts: Rows,
    had: Rows,
    catalogue: Rows,
    seed: int,
    marks: Rows,
    items: Rows,
    sizes: Floats,
    picked: Floats,
) -> None:
    """`sizes` is how many items a slot stands for; none counts twice. `marks` is zero before and after."""
    for place, user in enumerate(users):
        candidates, own_picks = (
            ranked[starts[place] : starts[place + 1]],
            picks[pick_starts[user] : pick_starts[user + 1]],
        )
        own_had, own_seed = had[had_starts[user] : had_starts[user + 1]], seed + place
        for group, mark in (
            (own_picks, _PICKED),
            (candidates[:_TOP], _IN_TOP),
            (candidates, _PASSED_OVER),
            (own_had, _PASSED_OVER),
        ):
            for item in group:
                marks[item] |= mark
        for slot, item in enumerate(candidates[:_TOP]):
            items[place, slot], sizes[place, slot], picked[place, slot] = item, 1, marks[item] & _PICKED
        for draw in range(_RANDOM_ITEMS):
            item = items[place, _TOP + draw] = catalogue[random_below(own_seed, draw, len(catalogue))]
            sizes[place, _TOP + draw] = (marks[item] == 0) * len(catalogue) / _RANDOM_ITEMS
        # Reservoir samples of the other candidates that were not picked, and of the picks that are not in the top.
        first = _TOP + _RANDOM_ITEMS
        for group, room, is_pick in ((candidates, _OTHER_CANDIDATES, 0), (own_picks, _MISSED, _PICKED)):
            count = 0
            for item in group:
                if marks[item] & (_PICKED | _IN_TOP) == is_pick:
                    slot = count if count < room else random_below(own_seed, first + count, count + 1)
                    if slot < room:
                        items[place, first + slot] = item
                    count += 1
            for slot in range(first, first + min(count, room)):
                sizes[place, slot], picked[place, slot] = max(count / room, 1), is_pick
            first += room
        for group in (own_picks, candidates, own_had):
            for item in group:
                marks[item] = 0
