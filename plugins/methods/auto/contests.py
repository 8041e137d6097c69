"""Weights for ranking features, by the likelihood of held-out liked items under a softmax."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows
from tastebridge.core.kernels import spans
from tastebridge.plugins.methods.shared.coldness import weighted_sum

Features = Callable[[Rows], tuple[Floats, Floats]]
"""Gives the features of users and items, and their warmth. A feature has a cold and a warm coefficient."""
_TOP, _DRAWN = 50, 60
_WHOLE_LIST_WEIGHT = 0.3
_PRIOR_STRENGTH = 4
_NEWTON_STEPS = 8


@dataclass(frozen=True)
class Contests:
    """In each, a user's liked items should win over the candidates."""

    candidates: Floats
    """Contests x candidates x features."""
    stands_for: Floats
    """The log of how many items each candidate represents."""
    winners: Floats
    """The mean features of the liked items."""
    weights: Floats

    def losses(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Of each contest, with the chances of its candidates."""
        scores = self.candidates @ coefficients.astype(np.float32) + self.stands_for
        best = scores.max(axis=1, keepdims=True)
        chances = np.exp(scores - best)
        totals = chances.sum(axis=1, keepdims=True)
        return self.weights * ((np.log(totals) + best)[:, 0] - self.winners @ coefficients), chances / totals

    def slopes(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient and the curvature of the total loss."""
        chances = self.losses(coefficients)[1]
        expected = (chances[:, None] @ self.candidates)[:, 0]
        spread = (self.candidates - expected[:, None]) * np.sqrt(chances * self.weights[:, None])[..., None]
        spread = spread.reshape(-1, len(coefficients))
        return self.weights @ (expected - self.winners), spread.T @ spread


def gather_contests(
    features: Features, start: Floats, users: Rows, liked: Ratings, rated: Ratings, context: Context
) -> list[Contests]:
    """Two per user: among the whole catalogue, and among their top items under `start`, where lists are decided."""
    count, all_seen, all_wanted = rated.item_count, rated.sparse(), liked.sparse()

    def gather(span: slice) -> tuple[Floats, ...]:
        block = users[span]
        found, coldness = features(block)
        scores = weighted_sum(found, start, coldness)

        def at(rows: Rows, items: Rows) -> Floats:
            *picked, cold = (np.broadcast_to(array, scores.shape)[rows, items] for array in (*found, coldness))
            return np.stack([feature * share for share in (cold, 1 - cold) for feature in picked], axis=-1)

        seen, wanted = all_seen.take_rows(block), all_wanted.take_rows(block)
        scores[seen.rows, seen.columns] = -np.inf
        top, rows = np.argpartition(-scores, min(_TOP, count) - 1, axis=1)[:, :_TOP], np.arange(len(block))[:, None]
        open_top = np.isfinite(scores[rows, top])
        scores[rows, top] = -np.inf
        drawn = context.child(span.start).rng().integers(count, size=(len(block), _DRAWN))
        stands_for = np.hstack(
            [np.where(open_top, 0, -50), np.where(np.isfinite(scores[rows, drawn]), np.log(count / _DRAWN), -50)]
        )
        candidates, winners = at(rows, np.hstack([top, drawn])), at(wanted.rows, wanted.columns)
        in_top = ~np.isfinite(scores[wanted.rows, wanted.columns])
        sums = (
            np.add.reduceat(part, wanted.starts[:-1]) for part in (winners, winners * in_top[:, None], 1.0 * in_top)
        )
        return candidates, stands_for, wanted.lengths, *sums

    blocks = context.map(gather, spans(len(users), max((1 << 19) // count, 1)))
    candidates, stands_for, counts, winners, top_winners, top_counts = (
        np.concatenate(part, dtype=np.float32) for part in zip(*blocks, strict=True)
    )
    hit, top = top_counts > 0, min(_TOP, count)
    return [
        Contests(
            candidates, stands_for, winners / counts[:, None], np.full(len(users), _WHOLE_LIST_WEIGHT, np.float32)
        ),
        Contests(
            candidates[hit, :top],
            stands_for[hit, :top],
            top_winners[hit] / top_counts[hit, None],
            np.ones(hit.sum(), np.float32),
        ),
    ]


def fit_coefficients(contests: list[Contests], start: Floats, floors: Floats) -> Floats:
    """Damped Newton steps that stop at `floors`, with a pull toward `start` that small data cannot overcome."""

    def loss(coefficients: Floats) -> float:
        penalty = _PRIOR_STRENGTH / 2 * np.square(coefficients - start).sum()
        return float(sum(part.losses(coefficients)[0].sum() for part in contests) + penalty)

    coefficients, least = start.astype(np.float64), loss(start)
    for _ in range(_NEWTON_STEPS):
        gradient, curvature = (
            sum(part) for part in zip(*(part.slopes(coefficients) for part in contests), strict=True)
        )
        gradient, curvature = (
            gradient + _PRIOR_STRENGTH * (coefficients - start),
            curvature + _PRIOR_STRENGTH * np.eye(len(start)),
        )
        step, free = np.zeros(len(start)), (coefficients > floors) | (gradient < 0)
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], -gradient[free])
        if -step @ gradient < 0.1:
            break
        for stride in 0.5 ** np.arange(8):
            moved = np.maximum(coefficients + stride * step, floors)
            if (tried := loss(moved)) < least:
                coefficients, least = moved, tried
                break
    return coefficients.astype(np.float32)
