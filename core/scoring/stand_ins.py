"""Scores for items that had no events at the fit, from any method's scores for items that had."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.packing import storable
from tastebridge.core.kernels.sparse import SparseMatrix

# These, and the powers in `aptness`, were tuned on validation parts of the public event logs.
OWN, TYPICAL = 6, 4
MOST_WITH_OWN = 64
"""Only so many new items, those with the highest trend, get stand-ins of their own. The others seldom reach a list."""
_USERS_AT_HALF = 1
_RANKED, _SAMPLE = 4096, 96


@storable
@dataclass(frozen=True, eq=False)
class StandIns:
    """score(u, new item j) = level[j] + sum over its stand-ins k of weight[j, k] * (score(u, k) - level[k])

    A fitted item's level is its mean score over a few users. A new item's comes from a regression of those levels on
    what is counted of every item: its trend, its users and its rating bias. Its stand-ins are the fitted items that its
    users have most in common, preferably ones that are trending too, and typical items, which weigh less the more users
    it has. The weights sum to one.
    """

    items: Rows
    """The new items, the highest trend first."""
    levels: Floats
    rows: Rows
    """New items x stand-ins, as are the next two. Its own come first, the closest first."""
    weights: Floats
    row_levels: Floats
    bias_gaps: Floats
    """Each new item's rating bias, less the weighted mean of its stand-ins'."""

    @classmethod
    def find(
        cls,
        is_new: Mask,
        is_fitted: Mask,
        statistics: Floats,
        levels_of: Callable[[Rows], Floats],
        histories_of: Callable[[Rows], tuple[SparseMatrix, SparseMatrix]],
    ) -> "StandIns":
        """`statistics` is 3 x items: the trend, the number of users and the bias.

        `histories_of` gives, for some new items, (those items x some users who like them, those users x items).
        """
        sample = _sample(np.flatnonzero(is_fitted), statistics[0])
        new = np.flatnonzero(is_new).astype(np.int32)
        levels = _regressed(statistics[:, sample], sample_levels := levels_of(sample), statistics[:, new])
        order = np.lexsort((-levels, -statistics[0, new]))
        new, levels = new[order], levels[order]

        typical = np.linspace(0, len(sample) - 1, TYPICAL + 2).astype(int)[1:-1]
        rows = np.tile(sample[np.append(typical[:1].repeat(OWN), typical)], (len(new), 1))
        weights, row_levels = np.zeros(rows.shape, np.float32), np.zeros(rows.shape, np.float32)
        row_levels[:, OWN:] = sample_levels[typical]
        aptness = is_fitted * (statistics[0] + 0.1) ** 0.5 / (statistics[1] + 5) ** 0.25
        _fill_own(rows, weights, *histories_of(new[:MOST_WITH_OWN]), aptness)
        own, places = np.unique(rows[:MOST_WITH_OWN, :OWN].ravel(), return_inverse=True)
        row_levels[:MOST_WITH_OWN, :OWN] = levels_of(own)[places].reshape(-1, OWN)
        weights[:, OWN:] = (1 - weights.sum(axis=1, keepdims=True)) / TYPICAL
        bias_gaps = statistics[2, new] - (statistics[2, rows] * weights).sum(axis=1)
        return cls(new, levels, rows, weights, row_levels, bias_gaps.astype(np.float32))

    @cached_property
    def _by_item(self) -> Rows:
        places = np.full(int(self.items.max()) + 2, -1, np.int32)
        places[self.items] = np.arange(len(self.items))
        return places

    def places(self, items: Rows) -> Rows:
        """Each item's place in `items`, or -1."""
        return self._by_item[np.minimum(items, len(self._by_item) - 1)]

    def own_shares(self, places: Rows | Mask) -> tuple[Rows, Floats]:
        """Some new items' own stand-ins, and their weights made to sum to one, or to zero if it has none."""
        weights = self.weights[places, :OWN]
        return self.rows[places, :OWN], weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)

    def weights_at(self, places: Rows) -> SparseMatrix:
        """A row for each of these new items, of weights over the fitted ones."""
        starts, rows = np.arange(len(places) + 1) * self.rows.shape[1], self.rows[places].ravel()
        return SparseMatrix(starts, rows, int(self.rows.max()) + 1, self.weights[places].ravel())

    def scores(self, users: Rows, places: Rows, score: Callable[[Rows, Rows], Floats]) -> Floats:
        """For pairs of a user and a new item's place. `score` is the method's, for fitted items."""
        deviations = np.nan_to_num(self._theirs(users, places, score) - self.row_levels[places])
        scores: Floats = self.levels[places] + (deviations * self.weights[places]).sum(axis=1)
        return scores

    def ratings(self, users: Rows, places: Rows, predict: Callable[[Rows, Rows], Floats]) -> Floats:
        """Where ratings are not the scores: the stand-ins' mean rating, with the new item's own bias for theirs."""
        means: Floats = (self._theirs(users, places, predict) * self.weights[places]).sum(axis=1)
        return means + self.bias_gaps[places]

    def _theirs(self, users: Rows, places: Rows, answer: Callable[[Rows, Rows], Floats]) -> Floats:
        """Pairs x stand-ins. Many new items share some, so each is asked about once."""
        keys = (users[:, None].astype(np.int64) << 32) + self.rows[places]
        distinct, positions = np.unique(keys.ravel(), return_inverse=True)
        return answer((distinct >> 32).astype(np.int32), distinct.astype(np.int32))[positions].reshape(keys.shape)


def _sample(fitted: Rows, trends: Floats) -> Rows:
    """By falling trend: the leading items, at ever wider steps, and others from all over the catalogue."""
    leading = fitted[np.argpartition(-trends[fitted], min(_RANKED, len(fitted) - 1))[:_RANKED]]
    leading = leading[np.lexsort((leading, -trends[leading]))]
    steps = np.geomspace(1, len(leading), _SAMPLE).astype(int) - 1
    sample = np.union1d(leading[steps], fitted[np.linspace(0, len(fitted) - 1, _SAMPLE).astype(int)])
    return sample[np.argsort(-trends[sample], kind="stable")].astype(np.int32)


def _regressed(statistics: Floats, levels: Floats, asked: Floats) -> Floats:
    """Least squares on the counts and their logs, since some methods score by one and some by the other.

    Nothing is extrapolated: the asked items' statistics are kept within the range of the others'.
    """

    def features(columns: Floats) -> Floats:
        return np.vstack([np.ones(columns.shape[1]), columns, np.log1p(columns[:2])]).T

    asked = np.clip(asked, statistics.min(axis=1, keepdims=True), statistics.max(axis=1, keepdims=True))
    slopes = np.linalg.lstsq(features(statistics), levels, rcond=1e-7)[0]
    regressed: Floats = np.clip(features(asked) @ slopes, levels.min(), levels.max()).astype(np.float32)
    return regressed


def _fill_own(rows: Rows, weights: Floats, fans: SparseMatrix, histories: SparseMatrix, aptness: Floats) -> None:
    """closeness[j, k] = aptness[k] * the sum, over j's users who have k, of 1 / sqrt(their history's length)"""
    histories = histories.take(aptness[histories.columns] > 0)
    fans = fans.take(histories.lengths[fans.columns] > 0)
    closeness = fans @ histories.over_row_sums(0.5)
    for item in np.flatnonzero(closeness.lengths):
        entries = slice(closeness.starts[item], closeness.starts[item + 1])
        others = closeness.columns[entries]
        values = closeness.values[entries] * aptness[others]
        best = np.lexsort((others, -values))[:OWN]
        share = fans.lengths[item] / (fans.lengths[item] + _USERS_AT_HALF)
        rows[item, : len(best)], weights[item, : len(best)] = others[best], share * values[best] / values[best].sum()
