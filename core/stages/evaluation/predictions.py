"""What a metric is given: a model's ratings or lists for the test users, and the truth."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.base.arrays import Array, Floats, Mask, Rows
from tastebridge.core.base.context import Context, spans
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Metric, user_means
from tastebridge.core.stages.evaluation.ranks import Ranks
from tastebridge.core.stages.predictor import Predictor

_PLACES_PER_BLOCK = 1 << 22


@dataclass(frozen=True, eq=False)
class Predictions:
    """Test users are numbered from 0 in the order of `users`, and items as the model numbers them."""

    predictor: Predictor
    fold: Fold
    context: Context
    users: Rows
    """The test users' rows in the dataset."""
    k: int
    """The length of the lists."""
    negatives: int | None
    """With sampled ranking, how many irrelevant items each relevant one is ranked among."""
    _ranks: Ranks | None

    @property
    def actual(self) -> Floats:
        """The rating of each test row."""
        return self.fold.test.rated

    @cached_property
    def predicted(self) -> Floats:
        """The model's rating for each test row."""
        test, rows = self.fold.test, self.fold.model_rows
        return self.predictor.ratings(rows("users")[test.users], rows("items")[test.items], self.context)

    def mean_over_rows(self, values: Floats, *, root: bool = False) -> Metric:
        """From a value for each test row. With `root`, they are squares and the figure is the root of their mean."""
        owners = np.repeat(np.arange(len(self.users)), self.fold.test.counts("users")[self.users])
        return user_means(owners, values, len(self.users), root=root)

    @property
    def ranks(self) -> Ranks:
        assert self._ranks is not None, "only a metric that judges lists is given them"
        return self._ranks

    @property
    def lists(self) -> Rows:
        """Users x at most k items, best first. A list that ran out of candidates ends in -1s."""
        return self.ranks.lists[:, : self.k]

    @property
    def item_counts(self) -> Rows:
        """Each item's number of training rows."""
        return self.predictor.trained_on.target.counts("items")

    @property
    def candidate_count(self) -> int:
        offered = self.fold.split.candidates
        return len(self.item_counts) if offered is None else int(offered.sum())

    def mean_over_lists(self, formula: Callable[[Mask, Rows], Array]) -> Metric:
        """From `formula(hits, relevant)`, which gives a value for each list.

        `hits` is lists x k, True where a place holds a relevant item. `relevant` is each list's number of relevant
        items, listed or not, and at least 1.
        """
        is_sampled = self.negatives is not None or self.fold.split.negatives is not None
        return self._over_sampled_lists(formula) if is_sampled else self._over_full_lists(formula)

    def _over_full_lists(self, formula: Callable[[Mask, Rows], Array]) -> Metric:
        """One list per user. Every user with a relevant item counts, however short their list."""
        relevant, values = self.ranks.relevant, np.zeros(len(self.users))
        judged = np.flatnonzero(relevant)
        for span in spans(len(judged), _PLACES_PER_BLOCK // self.k):
            values[judged[span]] = formula(self._hits[judged[span]], relevant[judged[span]])
        return Metric(values, (relevant > 0).astype(np.float64))

    @cached_property
    def _hits(self) -> Mask:
        return self.ranks.hits(self.k)

    def _over_sampled_lists(self, formula: Callable[[Mask, Rows], Array]) -> Metric:
        """One list per relevant item, among distinct negatives: the exact mean over all possible samples.

        Such a list has the item at one of k places or not at all, so the formula is needed for only k + 1 lists.
        """
        values = np.asarray(formula(np.eye(self.k + 1, self.k, dtype=bool), np.ones(self.k + 1, np.int64)), float)
        listed, unlisted = values[:-1], values[-1]
        gains = np.bincount(self.ranks.owners, self._place_probabilities @ (listed - unlisted), len(self.users))
        # A relevant item that the model has never seen has no entry, and so counts as unlisted.
        relevant = self.ranks.relevant.astype(np.float64)
        return Metric(unlisted + gains / np.maximum(relevant, 1), relevant)

    @cached_property
    def _place_probabilities(self) -> Floats:
        """Relevant items x k: each place's probability. The number of negatives ahead is hypergeometric."""
        ahead, pool = (counts[:, None] for counts in self.ranks.among_own_negatives())
        # Without a number, the negatives are a published list, and all of it is drawn.
        drawn, place = np.minimum(pool, self.negatives or pool), np.arange(self.k)
        if self.negatives and (short := int((pool < self.negatives).sum())):
            logging.getLogger("tastebridge").warning(
                f"{self.negatives:,} negatives were asked for, but {counted(short, 'test rows')} "
                f"{agreeing(short, 'has', 'have')} as few as {pool.min():,}; all are used."
            )
        ways = _log_binomial(ahead, place) + _log_binomial(pool - ahead, drawn - place)
        probabilities: Floats = np.exp(ways - _log_binomial(pool, drawn))
        return probabilities


def _log_binomial(pool: Rows, picked: Rows) -> Floats:
    from scipy.special import gammaln

    possible = (picked >= 0) & (picked <= pool)
    picked = picked * possible
    return np.where(possible, gammaln(pool + 1) - gammaln(picked + 1) - gammaln(pool - picked + 1), -np.inf)
