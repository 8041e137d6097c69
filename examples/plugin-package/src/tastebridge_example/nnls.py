"""Each user's criterion weights by non-negative least squares."""

import numpy as np
from pydantic import Field

from tastebridge.core import Aggregator, Config, Context, Floats, Ratings


class NnlsConfig(Config):
    pull: float = Field(1.0, gt=0, description="How strongly weights are drawn toward equal ones")


class Nnls(Aggregator):
    name = "nnls"
    config: NnlsConfig

    def fit(self, overall: Ratings, criteria: Floats, context: Context) -> None:
        from scipy.optimize import nnls

        count = criteria.shape[1]
        prior = self.config.pull * np.eye(count)
        self.weights = np.full((overall.user_count, count), 1 / count)
        for user in range(overall.user_count):
            rows = np.arange(overall.starts[user], overall.starts[user + 1])
            rows = rows[~np.isnan(criteria[rows]).any(axis=1)]
            weights, _ = nnls(np.vstack([criteria[rows], prior]), np.append(overall.rated[rows], prior.mean(axis=1)))
            if weights.any():
                self.weights[user] = weights / weights.sum()
