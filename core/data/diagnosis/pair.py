"""A source beside the target: what they share, and whether it means the same in both."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tastebridge.core.data.diagnosis.findings import Finding, warning
from tastebridge.core.data.diagnosis.twins import find_twins
from tastebridge.core.data.events import Ratings, Side, other
from tastebridge.core.data.ids import Ids

_FEWEST_TO_JUDGE = 30
_NOISE, _CERTAIN = 2, 4
"""Correlations in standard errors."""
_SWAP_LEAD = 3


@dataclass(frozen=True)
class LabelledRatings:
    """Ratings with the shared side in the users' place."""

    name: str
    ratings: Ratings
    shared: Ids
    own: Ids

    def means(self, side: Side) -> dict[str, float]:
        """By id; all zero for implicit feedback."""
        ratings, names = self.ratings, (self.shared if side == "users" else self.own).names
        counts = ratings.counts(side)
        sums = np.bincount(ratings.rows_of(side), ratings.values, len(counts)) * (ratings.values is not None)
        return {names[row]: sums[row] / counts[row] for row in np.flatnonzero(counts).tolist()}


@dataclass(frozen=True)
class IdOverlap:
    """How two sets of ids overlap, and how the mean ratings of those in both correlate."""

    count: int
    share: float
    correlation: float | None

    @classmethod
    def of(cls, first: dict[str, float], second: dict[str, float]) -> "IdOverlap":
        means = np.array([(mean, second[name]) for name, mean in first.items() if name in second])
        varies = len(means) > 3 and np.ptp(means, axis=0).min() > 1e-6
        correlation = float(np.corrcoef(means.T)[0, 1]) if varies else None
        return cls(len(means), len(means) / (len(first) + len(second) - len(means)), correlation)

    @property
    def evidence(self) -> float:
        """Fisher's z in standard errors."""
        return math.atanh(0.9999 * self.correlation) * math.sqrt(self.count - 3) if self.correlation else 0

    @property
    def disagrees(self) -> bool:
        return self.count >= _FEWEST_TO_JUDGE and self.correlation is not None and self.evidence < _NOISE


def pair_findings(source: LabelledRatings, target: LabelledRatings, shared: Side) -> Iterator[Finding]:
    theirs, ours = source.means("users"), target.means("users")
    match = IdOverlap.of(theirs, ours)
    shares = f"{match.count / len(theirs):.0%} of this source's and {match.count / len(ours):.0%} of the target's"
    yield Finding(f"shared {shared}", match.count, shares)
    yield Finding(f"cold {shared}", len(theirs) - match.count, "in this source but not in the target")
    if match.correlation is not None:
        low, high = (math.tanh((match.evidence + step) / math.sqrt(match.count - 3)) for step in (-1.96, 1.96))
        detail = f"correlation of the shared {shared}' mean ratings; 95% interval {low:.2f} to {high:.2f}"
        yield Finding("agreement", round(match.correlation, 4), detail)
    if not match.count:
        return
    swaps = {
        target.name: IdOverlap.of(theirs, target.means("items")),
        source.name: IdOverlap.of(source.means("items"), ours),
    }
    if swapped := [name for name, swap in swaps.items() if _fits_better(swap, match)]:
        yield warning(f"The {shared} match better if the user and item columns of {swapped[0]} are swapped.")
    elif match.count < _FEWEST_TO_JUDGE:
        yield warning(f"So few {shared} are shared that little can be learnt across the domains.", match.count)
    elif match.disagrees:
        yield warning(
            f"The shared {shared}' mean ratings do not agree across the domains. If equal ids are a coincidence, "
            "give a link file; if a scale runs backwards, map it with `grades`."
        )
    yield from _listed_twice(source, target, other(shared))


def _fits_better(swapped: IdOverlap, straight: IdOverlap) -> bool:
    """Numbered ids overlap whichever way round they are, so the ratings have the last word."""
    overlaps_more = swapped.share > _SWAP_LEAD * straight.share and not swapped.disagrees
    return straight.evidence < _NOISE and (swapped.evidence > _CERTAIN or overlaps_more)


def _listed_twice(source: LabelledRatings, target: LabelledRatings, side: Side) -> Iterator[Finding]:
    twins = dict(zip(*(rows.tolist() for rows in reversed(find_twins(source.ratings, target.ratings))), strict=True))
    # Each catalogue may count from 1, so equal numbers say nothing.
    named = {name.casefold(): row for row in range(len(source.own)) if not (name := source.own.title(row)).isdecimal()}
    titles = (target.own.title(row).casefold() for row in range(len(target.own)))
    namesakes = {row: named[title] for row, title in enumerate(titles) if title in named}
    for found, sign in ((twins, f"nearly the same {other(side)} as"), (namesakes, "the id or title of")):
        if found:
            ours, theirs = next(iter(found.items()))
            yield warning(
                f"Some of the target's {side} have {sign} one of this source's, such as "
                f"{target.own.title(ours)!r:.60} and {source.own.title(theirs)!r:.60}. If they are listed in both "
                "domains, cold-start results will look better than they are.",
                len(found),
            )
