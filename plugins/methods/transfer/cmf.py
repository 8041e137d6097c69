"""One vector for a shared user or item in all domains."""

import numpy as np

from tastebridge.core import Context, Dataset, Method, Ratings, Side, other
from tastebridge.plugins.methods.transfer.base import Transfer


class Cmf(Transfer):
    """Collective matrix factorisation (Singh and Gordon, KDD 2008).

    It minimises the latent model's loss on the domains' matrices joined along the shared side, which so has one vector
    for all of them. With shared users the joined matrix is users x (target items + source items).
    """

    name = "cmf"

    def fit(self, data: Dataset, context: Context) -> None:
        domains, unshared = data.domains, other(data.shared)
        is_rated = all(domain.values is not None for domain in domains)
        self.moments = [domain.moments for domain in domains] if is_rated else []
        self.widths = [len(domain.counts(unshared)) for domain in domains]
        self.shared = data.shared
        self.latent = context.fit(self.config.latent_model, self._joined(data))
        factors = self.latent.factors
        self.factors = factors.with_vectors(unshared, factors.vectors(unshared)[: self.widths[0]])

    def _joined(self, data: Dataset) -> Ratings:
        """The domains side by side, the target first, with every rating given the target's mean and spread."""
        domains, offsets = dict(enumerate(data.domains)), np.cumsum([0, *self.widths]).tolist()
        shared = np.concatenate([domain.rows_of(self.shared) for domain in domains.values()])
        own = np.concatenate([domain.rows_of(other(self.shared)) + offsets[at] for at, domain in domains.items()])
        values = None
        if self.moments and all(domain.values is not None for domain in domains.values()):
            means, units = zip(*self.moments, strict=True)
            standard = np.concatenate([(domain.rated - means[at]) / units[at] for at, domain in domains.items()])
            values = standard * units[0] + means[0]
        count, width = len(data.in_target), offsets[-1]
        if self.shared == "users":
            return Ratings.from_rows(shared, own, (count, width), values)
        return Ratings.from_rows(own, shared, (width, count), values)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        ratings = self._joined(history) if side == self.shared else history.target
        return self.copy_with(factors=self.factors.with_vectors(side, self.latent.fold_in(ratings, side, context)))
