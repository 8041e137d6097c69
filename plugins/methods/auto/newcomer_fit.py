"""Learns how to rank for new users and new items, on a split that hides all the events of some who have attributes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core import Choice, Context, Dataset, Floats, Mask, Ratings, Rows, Side
from tastebridge.core.kernels import SparseMatrix, spans
from tastebridge.core.scoring import AttributeEncoder, is_clock
from tastebridge.plugins.methods.auto.examples import Examples, chosen_slots
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.auto.linear_fit import LinearFit
from tastebridge.plugins.methods.auto.newcomers import NewItems, NewUsers, has_events, weighted
from tastebridge.plugins.methods.auto.proposals import Offer
from tastebridge.plugins.methods.auto.signals.item_attributes import ItemAttributes
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.auto.signals.user_attributes import UserAttributes
from tastebridge.plugins.methods.auto.source_check import beats_strangers, standard_errors
from tastebridge.plugins.methods.auto.validation import ndcg_of
from tastebridge.plugins.methods.graph.method import Graph, GraphConfig
from tastebridge.plugins.methods.shared.pairs import Pairs, score_pairs

_HIDDEN_SHARE, _MOST_HIDDEN, _FEWEST_HIDDEN = 0.2, 2000, 5
_MOST_USERS, _USERS_PER_JOB = 2000, 32
Features = Callable[[Pairs], list[Floats]]


@dataclass(frozen=True)
class _Trial:
    """A graph that was fitted without the hidden users' or items' events, and the liked pairs that they had."""

    training: Dataset
    graph: Graph
    hidden: Mask
    picks: Ratings

    @classmethod
    def of(
        cls, data: Dataset, liked: Ratings, side: Side, features: SparseMatrix, config: GraphConfig, context: Context
    ) -> "_Trial | None":
        eligible = np.flatnonzero((liked.counts(side) > 0) & (features.lengths > 0))
        count = min(round(_HIDDEN_SHARE * len(eligible)), _MOST_HIDDEN)
        hidden = np.zeros(features.height, bool)
        hidden[context.rng().permutation(eligible)[:count]] = True
        target, *sources = (
            domain.events.take(~hidden[domain.events.rows_of(side)]).ratings
            if side == data.shared or domain is data.target
            else domain
            for domain in data.domains
        )
        training = Dataset(target, tuple(sources), data.shared)
        if count < _FEWEST_HIDDEN or not len(target):
            return None
        partners: Side = "users" if side == "items" else "items"
        picks = liked.take(hidden[liked.rows_of(side)] & has_events(training, partners)[liked.rows_of(partners)])
        # The features of newcomers use no regression between items, which is most of a graph's cost.
        graph = replace(context, cache=None).fit(Choice(Graph, config.model_copy(update={"head": 0})), training)
        return cls(training, graph, hidden, picks)

    def learnt_weights(
        self, side: Side, features: Features, priors: Floats, candidates: Callable[[Rows], Pairs], context: Context
    ) -> Floats | None:
        """None unless the picks score higher with their own newcomer's attributes than with another's, beyond chance.

        That test uses the priors, so that nothing in it was fitted to the picks. They also stand unless the weights
        that make the picks likeliest give better lists, by a standard error.
        """

        def score(users: Rows, items: Rows, context: Context) -> Floats:
            return score_pairs(lambda pairs: weighted(features(pairs), priors), users, items, context)

        if not beats_strangers(self.picks.by(side), score, side, context):
            return None
        users = context.rng().permutation(np.flatnonzero(self.picks.counts("users")))[:_MOST_USERS].astype(np.int32)
        catalogue = np.flatnonzero(self.hidden if side == "items" else has_events(self.training, "items"))
        picks, had = self.picks.sparse(), self.training.target

        def of_block(span: slice) -> Examples:
            pairs, seed = candidates(users[span]), context.child(span.start).seed
            ranked = pairs.ordered_by(weighted(features(pairs), priors))
            items, offsets, picked = chosen_slots(ranked, picks, had, catalogue.astype(np.int32), seed)
            values = np.transpose(features(Pairs.of_matrix(users[span], items))).reshape(*items.shape, -1)
            return Examples(values, np.zeros_like(offsets), offsets, picked)

        blocks = spans(len(users), _USERS_PER_JOB)
        examples, floors = Examples.by_blocks(of_block, blocks, len(priors), context), np.full(len(priors), -np.inf)
        fit = LinearFit(examples, np.array([priors, priors]), floors, np.zeros(len(priors), bool), context)
        learnt: Floats = fit.weights()[1]

        def gains(span: slice) -> Floats:
            values = features(pairs := candidates(users[span]))
            after, before = (ndcg_of(pairs.ordered_by(weighted(values, each)), picks) for each in (learnt, priors))
            return after - before

        return learnt if standard_errors(np.concatenate(context.map(gains, blocks))) > 1 else priors


def new_item_weights(
    data: Dataset, encoder: AttributeEncoder, features: SparseMatrix, config: GraphConfig, context: Context
) -> Floats | None:
    """The hidden items are ranked among themselves, for the users who picked any."""
    if (trial := _Trial.of(data, _liked(data.target), "items", features, config, context)) is None:
        return None
    attributes = ItemAttributes.learn(trial.training, encoder, features, [], context)
    model, hidden = NewItems.learn(trial.training, trial.graph, attributes, context), np.flatnonzero(trial.hidden)
    return trial.learnt_weights(
        "items",
        lambda pairs: model.features(pairs, trial.graph),
        model.weights,
        lambda users: Pairs.of_matrix(users, np.tile(hidden, (len(users), 1))),
        context,
    )


def new_user_weights(
    data: Dataset,
    split: InnerSplit,
    encoder: AttributeEncoder,
    features: SparseMatrix,
    config: GraphConfig,
    context: Context,
) -> Floats | None:
    """With dates, only what the hidden users picked after the inner split's cut counts, so trends get their due."""
    is_dated = is_clock(data.target.events.times)
    visible, liked = (split.training, split.wanted) if is_dated else (data, _liked(data.target))
    if (trial := _Trial.of(visible, liked, "users", features, config, context)) is None:
        return None
    graph, trends, met = trial.graph, Trends.learn(trial.training) if is_dated else None, trial.training.target
    model = NewUsers.learn(trial.training, UserAttributes.learn(graph, encoder, features, context), trends)
    popular_first, allowed, had = model.popular_first(graph, trends), has_events(trial.training, "items"), met.sparse()

    def candidates(users: Rows) -> Pairs:
        offer = Offer.of(users, had.take_rows(users), allowed)
        return offer.union(model.proposals(users, popular_first, 0, allowed), met, False)

    return trial.learnt_weights(
        "users", lambda pairs: model.features(pairs, graph, trends), model.weights, candidates, context
    )


def _liked(target: Ratings) -> Ratings:
    pairs = target.with_values(None)
    return pairs if target.values is None else pairs.take(target.values >= target.dislike_threshold)
