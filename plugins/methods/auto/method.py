"""The `auto` method."""

from collections.abc import Iterable, Mapping
from collections.abc import Sequence as Several
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tastebridge.core import (
    Context,
    Dataset,
    Floats,
    Mask,
    Method,
    Rows,
    Side,
    TastebridgeError,
    UnsupportedError,
)
from tastebridge.core.kernels import SparseMatrix, spans
from tastebridge.core.scoring import Biases, Events, FreshCounts, fit_biases, is_clock
from tastebridge.plugins.methods.auto.attribute_answers import AttributeAnswers
from tastebridge.plugins.methods.auto.attribute_fit import AttributeFit
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.candidates import CandidateIndex
from tastebridge.plugins.methods.auto.config import AutoConfig
from tastebridge.plugins.methods.auto.criterion_offsets import CriterionOffsets
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.auto.newcomer_lists import Newcomers
from tastebridge.plugins.methods.auto.parts import Parts, SharedParts
from tastebridge.plugins.methods.auto.ranker import Ranker
from tastebridge.plugins.methods.auto.ranking_blend import learn_ranking_blend
from tastebridge.plugins.methods.auto.rating_blend import learn_rating_blend
from tastebridge.plugins.methods.auto.shared_split import shared_splits
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.auto.signals.order import Order
from tastebridge.plugins.methods.auto.signals.own_events import EventTypes, Repeats
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.auto.source_check import beats_strangers, cold_likes, helping_sources
from tastebridge.plugins.methods.auto.summary import newcomer_summary, summary_of
from tastebridge.plugins.methods.auto.variants import Variants
from tastebridge.plugins.methods.graph.method import Graph
from tastebridge.plugins.methods.graph.similarity import ItemSimilarity
from tastebridge.plugins.methods.joint.method import Joint
from tastebridge.plugins.methods.sequence.method import Sequence
from tastebridge.plugins.methods.sequence.training import Parameters
from tastebridge.plugins.methods.shared.coldness import between
from tastebridge.plugins.methods.shared.criteria import check_criteria
from tastebridge.plugins.methods.shared.pairs import PAIRS_PER_JOB, Pairs, score_pairs, score_rows
from tastebridge.plugins.methods.shared.sequences import ordered_domains

_ERROR_SCALE = 0.45  # In standard deviations of the ratings: the scale of a logistic that matches a prediction's error.
_DISLIKED_SHARE = 0.2  # Of a user's better candidates, roughly.
_USERS_PER_JOB = 40
_WORK_OF_ALL_TRIALS = 1.35
"""Of several targets, as a multiple of one's. Tuned on validation parts of the public datasets."""


class Auto(CriterionOffsets):
    """The default: it uses whatever the data has, as far as an inner split of the training data shows that it helps.

    rating = bias + trust * (joint - bias), plus what the user's criterion weights add, moved toward the user's
    ratings of the item's variants.
    score = a blend of the features of `graph`, of the log probability that the rating is no dislike, and of trends,
    order, event types, repeats and attributes where the data has them. The parts are fitted to the inner split's
    training part, the blend to its held-out part, and the parts again to all the data.
    """

    name = "auto"
    config: AutoConfig
    state_version = 2
    per_user = (*CriterionOffsets.per_user, "met")

    has_ratings = True
    graph: Graph
    signals: tuple[Signal, ...] = ()
    met: Events
    """Who has met which target item, and by what type of event."""
    blend: Blend
    newcomers: Newcomers | None = None
    before_new_items: "Auto | None" = None
    """After items are folded in, the model whose scores those of `newcomers` are to compare with."""
    joint: Joint
    biases: Biases
    trust: Floats
    """`joint`'s share of a rating. Like `widths`, which multiply its spread, for the cold and for the warm."""
    widths: Floats
    variants: Variants | None = None

    @property
    def predicts_ratings(self) -> bool:
        return self.has_ratings

    @property
    def uses_sources(self) -> bool:
        return True

    def check(self, data: Dataset) -> None:
        if self.config.aggregator.build().learns_from_predictions:
            raise TastebridgeError("'auto' learns weights from users' own criteria; a wrapper needs 'multi-criteria'")
        if data.target.values is not None:
            Joint(self.config.joint).check(data)
            check_criteria(data.target)

    def fit(self, data: Dataset, context: Context) -> None:
        self._fit(data, InnerSplit.of(data, context.child("rehearsal")), Parts(), Parts(), context)

    def fit_targets(self, datasets: Several[Dataset], context: Context) -> list["Auto"]:
        """The targets share `joint`'s sampling, the model of order and the walk's vectors; on one inner split too."""
        fitted = [self.copy_with() for _ in datasets]
        trials = _trials(datasets, context.child("rehearsal"))
        share = min(_WORK_OF_ALL_TRIALS / len(datasets), 1)
        for auto, data, (split, trial_parts), parts in zip(
            fitted, datasets, trials, SharedParts.for_each(datasets), strict=True
        ):
            auto._fit(data, replace(split, share=share), trial_parts, parts, context)
        return fitted

    def _fit(self, data: Dataset, split: InnerSplit, trial_parts: Parts, parts: Parts, context: Context) -> None:
        self.has_ratings, self.shared = data.target.values is not None, data.shared
        trial = self.copy_with(config=self.config.for_trial(data, split))
        trial_context = replace(context.child("trial"), cache=None)
        trial._fit_parts(split.training, trial_parts, trial_context)
        sequence = trial._fit_signals(split.training, data, None, trial_parts, trial_context)
        attributes = AttributeFit.of(data)
        trial.signals += attributes.signals(split.training, trial.graph, trial_context)
        rating, self.variants = None, None
        if self.has_ratings:
            rating = learn_rating_blend(split, trial.joint, trial.biases, trial.preferences, context)
            self.trust, self.widths, trial.trust = rating.trust, rating.widths, rating.trust
            if any(rating.variant_strengths):
                self.variants = Variants.learn(data, rating.variant_strengths, context)

        likes = cold_likes(split, trial.graph, context)
        sources_help = beats_strangers(likes, trial._graph_and_liking, self.shared, context)
        by_source = [sources_help] * len(data.sources)
        if len(data.sources) > 1:
            by_source = helping_sources(split, trial.graph, likes, context)
        learnt = learn_ranking_blend(split, trial._ranker, sources_help, context.child("ranking"))
        kept_graph = trial.graph.with_few_more_events(data) if split.lacks_little_of(data) else None
        del trial
        attributes.test_on_newcomers(split, self.config.graph, context.child("newcomers"))
        del split

        self._fit_parts(data, parts, context, kept_graph)
        self._fit_signals(data, data, sequence, parts, context)
        of_attributes = attributes.signals(data, self.graph, context)
        self.signals += tuple(filter(learnt.keeps, of_attributes))
        self.blend, self._index = learnt.blend, CandidateIndex.of(self._ranker, learnt.blend)
        self.newcomers = attributes.newcomers(of_attributes, self._ranker, self._blended, context)
        rated_with = [side for side, rows in self.joint.described.items() if rows is not None] if rating else []
        self.finding = summary_of(data, learnt, sources_help, by_source, rating, rated_with)
        self.finding += newcomer_summary(attributes.verdicts())

    def _fit_parts(self, data: Dataset, parts: Parts, context: Context, graph: Graph | None = None) -> None:
        self.graph = graph or parts.graph(data, self.config.graph, context.child("graph"))
        self.met = _met(data)
        if self.has_ratings:
            target, self.deviation = data.target, data.target.moments[1]
            if target.criteria and not any(np.isnan(column).all() for column in target.criteria.values()):
                data = data.with_target(self.learn_offsets(target, self.config.aggregator, context.child("aggregator")))
            self.biases = fit_biases(data.target)
            self.joint = parts.joint(data, self.config.joint, context.child("joint"))

    def _fit_signals(
        self, data: Dataset, whole: Dataset, start: Parameters | None, parts: Parts, context: Context
    ) -> Parameters | None:
        """Those that the `whole` dataset allows, so that a part of it gives the same features.

        The sequence model trains on from `start`, and its parameters are returned.
        """
        events, signals, now = whole.target.events, list[Signal](), None
        if is_clock(events.times):
            signals.append(trends := Trends.learn(data))
            now = trends.now
        if domains := ordered_domains(whole):
            model = Sequence(self.config.sequence)
            sequences = model.sequences_in(data, domains)
            start = parts.sequence(model, sequences, data, start, context.child("sequence"))
            share = self.config.graph.share_of(len(sequences), sequences.width)
            signals.append(Order.learn(sequences, model, share, context.child("order")))
        if len(events.type_names) > 1:
            signals.append(EventTypes.learn(data, events, now))
        if Repeats.are_in(events.goals):
            signals.append(Repeats.learn(data, now))
        self.signals = tuple(signals)
        return start

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        if not self.has_ratings:
            return self.score(users, items, context)
        ratings = self._modelled(users, items, context)
        return ratings if self.variants is None else self.variants.adjusted(ratings, users, items)

    def _modelled(self, users: Rows, items: Rows, context: Context) -> Floats:
        """Ratings without what variants add, which would slow lists down."""
        baseline, trust = self.biases.predict(users, items), between(self.trust, self._coldness(users, items))
        ratings = baseline + (self.joint.factors.predict(users, items, context) - baseline) * trust
        return ratings if self.preferences is None else ratings + self.preferences.predict(users, items, context)

    def _coldness(self, users: Rows, items: Rows) -> Floats:
        return self.graph.coldness[users if self.shared == "users" else items]

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        if not self.has_ratings:
            raise UnsupportedError("intervals need ratings")
        spreads = self.joint.spread(users, items, context)
        if self.variants is not None:
            spreads = self.variants.spreads(spreads, users, items)
        return spreads * between(self.widths, self._coldness(users, items))

    def _liking(self, pairs: Pairs) -> Floats:
        """The log of the probability that the user would not dislike the item, if they tried it."""
        if self.graph.thresholds[0] == -np.inf:
            return np.zeros(len(pairs), np.float32)
        ratings = self._modelled(pairs.users.repeat(pairs.lengths), pairs.items, Context(threads=1))
        shortfalls = (np.float32(self.graph.thresholds[0]) - ratings) / np.float32(_ERROR_SCALE * self.deviation)
        logs: Floats = -np.log(1 + np.exp(np.minimum(shortfalls, 30)))
        return logs

    def _graph_and_liking(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.graph.score(users, items, context) + score_pairs(self._liking, users, items, context)

    @property
    def _ranker(self) -> Ranker:
        if self.graph.thresholds[0] == -np.inf:
            return Ranker(self.graph, self.signals, self._liking, self.met, None, 0)
        slope = _DISLIKED_SHARE / (_ERROR_SCALE * self.deviation)
        return Ranker(self.graph, self.signals, self._liking, self.met, self.joint.factors, slope)

    def _blended(self, pairs: Pairs) -> Floats:
        ranker = self._ranker
        scores = self.blend.scores(*ranker.features(pairs))
        return scores + trends.drift(pairs.items) if (trends := ranker.signal(Trends)) else scores

    def _score(self, pairs: Pairs) -> Floats:
        if self.newcomers is None:
            return self._blended(pairs)
        return self.newcomers.scores(pairs, self._ranker, self._blended, (self.before_new_items or self)._score)

    def known_by_attributes(self, side: Side) -> Mask | None:
        in_lists = self.newcomers.is_new(side) if self.newcomers else None
        in_ratings = self.joint.known_by_attributes(side) if self.has_ratings and self.trust[1] else None
        masks = [mask for mask in (in_lists, in_ratings) if mask is not None]
        return np.any(masks, axis=0) if masks else None

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        return score_pairs(self._score, users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return score_rows(self._score, users, item_count, context)

    def shortlist(self, users: Rows, n: int, allowed: Mask, repeats: bool, context: Context) -> SparseMatrix:
        def of_block(span: slice) -> SparseMatrix:
            asked = self._ranker, users[span].astype(np.int32), n, allowed, repeats
            pairs = self.newcomers.candidates(self._index, *asked) if self.newcomers else self._index.candidates(*asked)
            return SparseMatrix(pairs.starts, pairs.items, len(allowed), self._score(pairs))

        return SparseMatrix.stacked(context.map(of_block, spans(len(users), _USERS_PER_JOB)))

    def vectors_of(self, side: Side) -> Floats:
        return AttributeAnswers(self._ranker, self.newcomers).vectors(side)

    def similar_to(self, item: int, n: int, allowed: Mask, context: Context) -> SparseMatrix | None:
        return None if self.graph.has_new_items else self._similarity.to(item, n, allowed)

    @cached_property
    def _similarity(self) -> ItemSimilarity:
        return AttributeAnswers(self._ranker, self.newcomers).similarity()

    def attribute_reasons(self, side: Side, user: int, items: Rows) -> list[list[str]]:
        return AttributeAnswers(self._ranker, self.newcomers).reasons(side, user, items)

    def item_notes(self, items: Rows) -> list[str]:
        trends = self._ranker.signal(Trends)
        return super().item_notes(items) if trends is None else trends.notes(items)

    def summary(self) -> str:
        return self.finding

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        folded = self.copy_with(graph=self.graph.fold_in(history, side, context), met=_met(history))
        if side == "users":
            folded.signals = tuple(signal.with_users(history) for signal in self.signals)
        else:
            folded.signals = tuple(
                signal.with_items(history, folded.graph.stand_ins, context) for signal in self.signals
            )
        if self.variants is not None:
            folded.variants = self.variants.fold_in(history, side, context)
        if self.newcomers:
            stand_ins, before = (folded.graph.stand_ins, self) if side == "items" else (None, None)
            folded.newcomers, folded.before_new_items = self.newcomers.fold_in(history, stand_ins, context), before
        if self.criteria:
            history = history.with_target(folded.fold_in_offsets(history.target, side, context))
        if self.has_ratings:
            folded.joint = self.joint.fold_in(history, side, context)
            folded.biases = self.biases.fold_in(history.target, side)
        if side == "items":
            folded._index = CandidateIndex.of(folded._ranker, self.blend)
        return folded

    def with_fresh_events(self, fresh: FreshCounts) -> Method:
        refreshed = self.copy_with(
            graph=self.graph.with_fresh_events(fresh),
            signals=tuple(signal.with_fresh_events(fresh) for signal in self.signals),
            newcomers=self.newcomers and replace(self.newcomers),  # Without the order of popularity that it has kept.
            _similarity=self._similarity,
        )
        refreshed._index = CandidateIndex.of(refreshed._ranker, self.blend)
        return refreshed

    def score_new_items(self, users: Rows, items: Rows, stand_ins: SparseMatrix, context: Context) -> Floats:
        scores, ranker = np.empty(len(users), np.float32), self._ranker
        for span in spans(len(users), PAIRS_PER_JOB):
            own = stand_ins.take_rows(np.arange(len(users))[span])
            scores[span] = self.blend.scores(*ranker.features_of_new(users[span], items[span], own))
        return scores + trends.drift_of_new(items, stand_ins) if (trends := ranker.signal(Trends)) else scores

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._index = CandidateIndex.of(self._ranker, self.blend)

    def upgrade(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 had a linear blend, whose weights `graph` held, but for that of liking."""
        graph, renamed = state["graph"], {"tilt": "preferences", "gaps": "offsets"}
        linear = np.column_stack([graph.weights, state.pop("liking"), np.zeros((2, 2))])
        target = graph.target_edges()
        met = Events(target.starts, target.columns, target.width)
        return {renamed.get(name, name): value for name, value in state.items()} | {
            "blend": Blend.of_linear(linear),
            "met": met,
        }


def _trials(datasets: Several[Dataset], context: Context) -> Iterable[tuple[InnerSplit, Parts]]:
    """For each target, its inner split and what fits parts to that."""
    if splits := shared_splits(datasets, context):
        return zip(splits, SharedParts.for_each([split.training for split in splits]), strict=True)
    return ((InnerSplit.of(data, context), Parts()) for data in datasets)


def _met(data: Dataset) -> Events:
    events = data.target.events
    return Events(
        events.starts,
        events.items,
        events.item_count,
        types=events.types,
        type_names=events.type_names,
        goal=events.goal,
    )
