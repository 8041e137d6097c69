"""Whether users' criterion weights hold from one random half of their ratings to the other."""

import numpy as np
import public_data as public

from tastebridge import core
from tastebridge.plugins.aggregators.exact import Exact

HALVINGS = 5


def criteria_weights(validation):
    for name in public.CRITERIA_SPLITS:
        fold = public.published_criteria_fold(name, validation)
        target = fold.training.target
        criteria = np.column_stack(list(target.criteria.values()))
        correlations, same_sides = zip(*(_halved(target, criteria, seed) for seed in range(HALVINGS)), strict=True)
        # With the rows dealt out to users at random, nobody has weights of their own.
        order = np.random.default_rng(0).permutation(len(target))
        yield {
            "data": name,
            "ratings per user": int(np.median(target.counts("users"))),
            "least correlation": np.mean(correlations, axis=0).min(),
            "greatest": np.mean(correlations, axis=0).max(),
            "differ": _learnt(target, criteria)[1].mean(),
            "shuffled": _learnt(target.with_values(target.values[order]), criteria[order])[1].mean(),
            "same side": np.concatenate(same_sides).mean() if sum(map(len, same_sides)) >= 100 else None,
        }


def _halved(target, criteria, seed):
    """By criterion, the correlation over users who rated it twice in each half. And for each weight that differs
    from everyone's in the first half, whether it is on the same side in the second.
    """
    first = np.random.default_rng(seed).random(len(target)) < 0.5
    (one, differs, counts), (two, _, others) = (_learnt(target.take(half), criteria[half]) for half in (first, ~first))
    enough = np.minimum(counts, others).T >= 2
    correlations = [np.corrcoef(one[users, c], two[users, c])[0, 1] for c, users in enumerate(enough)]
    return correlations, (np.sign(one) == np.sign(two))[differs]


def _learnt(target, criteria):
    """Users x criteria, three times: the weight less everyone's, whether it differs, and the number of ratings."""
    aggregator, context = Exact(), core.Context()
    aggregator.fit(target, criteria, context)
    low, high = aggregator.intervals(target, criteria, aggregator.weights, context).transpose(2, 0, 1)
    everyone = aggregator.population()[0]
    counts = np.column_stack([np.bincount(target.users, rated, target.user_count) for rated in ~np.isnan(criteria.T)])
    return aggregator.weights - everyone, ((low > everyone) | (high < everyone)) & (counts > 0), counts
