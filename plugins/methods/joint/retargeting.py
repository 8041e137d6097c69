"""Another domain's `joint`, from a run of the sampler that had it as a source."""

from collections.abc import Sequence

import numpy as np

from tastebridge.core import Context, Dataset, Floats, Side, other
from tastebridge.plugins.methods.joint.chain import Chain
from tastebridge.plugins.methods.joint.covariates import covariates_of
from tastebridge.plugins.methods.joint.method import Joint, has_attributes
from tastebridge.plugins.methods.joint.sampler import Summary


def retargeted(joint: Joint, data: Dataset, places: Sequence[int], context: Context) -> Joint:
    """`data` has the domains that `joint` was fitted to: its domain `d` was at `places[d]`, where 0 is the target.

    Wherever a row has ratings, its vector holds for any target, and so does the prior's covariance. The covariates do
    not: they put the target last, so that its absence hides nothing of the sources. So the slopes are fitted again in
    the new order, and give the cold rows their vectors.
    """
    domains = [ratings.by(data.shared) for ratings in (*data.sources, data.target)]
    before = [(place - 1) % len(places) for place in (*places[1:], places[0])]  # The sampler has the target last.
    rated = [ratings for ratings in domains if ratings.values is not None]
    order = np.argsort(
        np.argsort([place for place, own in zip(before, domains, strict=True) if own.values is not None])
    )

    encoders = [{"projection": joint.common["encoders"][place]["projection"]} for place in before]
    own = [joint.own[place].copy() for place in order]
    summaries = {data.shared: joint.common, other(data.shared): own[-1]}
    described = {side: _from_attributes(summary, data, side, context) for side, summary in summaries.items()}
    chain = Chain(rated, covariates_of(domains, encoders, described[data.shared], context), joint.width)
    columns = chain.columns(order.tolist())
    chain.covariance, chain.means = joint.common["covariance"][np.ix_(columns, columns)], joint._every_domain[order]
    chain.fit_slopes_to_means()
    common = joint.common | {"encoders": encoders, "slopes": chain.slopes, "covariance": chain.covariance}
    common |= {"vectors": chain.means, "variances": joint.common["variances"][order]}

    moments = [joint.moments[place] for place in before]
    result = joint.copy_with(common=common, own=own, noises=joint.noises[order], moments=moments)
    result.described = {side: has_attributes(covariates) for side, covariates in described.items()}
    result.take_target(data, context)
    return result


def _from_attributes(summary: Summary, data: Dataset, side: Side, context: Context) -> Floats | None:
    learnt, count = summary["attributes"], len(data.target.counts(side))
    return None if learnt is None else learnt.of(data.attributes(side), count, context)
