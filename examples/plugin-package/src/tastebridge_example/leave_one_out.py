"""Tests on one rating of each user who has several: the latest, or without times a random one."""

from collections.abc import Iterator

import numpy as np

from tastebridge.core import Context, Dataset, Evaluator, Split


class LeaveOneOut(Evaluator):
    name = "leave-one-out"

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        target = data.target
        times = np.zeros(len(target)) if target.times is None else np.nan_to_num(target.times, nan=-np.inf)
        order = np.lexsort([context.rng().random(len(target)), times, target.users])
        last_rows = target.starts[1:][target.counts("users") > 1] - 1
        test = np.zeros(len(target), bool)
        test[order[last_rows]] = True
        yield Split(train=~test, test=test)
