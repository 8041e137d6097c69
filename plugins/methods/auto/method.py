"""The default: `joint` for ratings and `graph` for order, each blended with the baselines as a rehearsal suggests."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from tastebridge.core import (
    Aggregator,
    Choice,
    Config,
    Context,
    Dataset,
    Floats,
    Method,
    Rows,
    Side,
    TastebridgeError,
    UnsupportedError,
    choose,
)
from tastebridge.core.scoring import Biases, fit_biases
from tastebridge.plugins.methods.auto.criterion_offsets import Gaps
from tastebridge.plugins.methods.auto.ranking_blend import learn_ranking_blend
from tastebridge.plugins.methods.auto.rating_blend import learn_rating_blend
from tastebridge.plugins.methods.auto.rehearsal import FEWEST_SHARED, Rehearsal
from tastebridge.plugins.methods.graph.method import Graph, GraphConfig
from tastebridge.plugins.methods.joint.method import Joint, JointConfig
from tastebridge.plugins.methods.shared.coldness import between
from tastebridge.plugins.methods.shared.criteria import check_criteria
from tastebridge.plugins.methods.shared.pairs import Pairs, score_pairs, score_rows

_FEWEST_SWEEPS = 12  # In a rehearsal on large data.
_DOUBT = 0.45  # In standard deviations of the ratings: the scale of a logistic that matches a prediction's error.


class AutoConfig(Config):
    joint: JointConfig = Field({}, description="Settings of the rating model")  # type: ignore[assignment]
    graph: GraphConfig = Field({}, description="Settings of the ranking model")  # type: ignore[assignment]
    aggregator: Choice[Aggregator] = choose("exact")


class Auto(Gaps):
    name = "auto"
    config: AutoConfig
    has_ratings = True
    graph: Graph
    joint: Joint
    biases: Biases
    trust: Floats
    """`joint`'s share of a rating. Like `widths` and `liking`, a pair: for the cold and for the warm."""
    widths: Floats
    liking: Floats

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
        self.has_ratings, self.shared = data.target.values is not None, data.shared
        rehearsal = Rehearsal.of(data, context.child("rehearsal"))
        trial = self.copy_with()
        full = self.config.joint.sweeps
        sweeps = max(round(full * rehearsal.effort), min(full, _FEWEST_SWEEPS))
        brief = self.config.joint.model_copy(update={"sweeps": sweeps})
        trial._fit_parts(rehearsal.training, brief, replace(context.child("trial"), cache=None))
        if self.has_ratings:
            self.trust, self.widths = learn_rating_blend(rehearsal, trial.joint, trial.biases, trial.tilt, context)
            trial.trust = self.trust
        weights, ranks_better = learn_ranking_blend(rehearsal, trial.graph, trial._liking, context.child("ranking"))
        del trial, rehearsal
        self._fit_parts(data, self.config.joint, context)
        self.graph, self.liking = self.graph.copy_with(weights=weights[:, :-1].copy()), weights[:, -1].copy()
        self.finding = self._finding(data, ranks_better)

    def _fit_parts(self, data: Dataset, joint: JointConfig, context: Context) -> None:
        self.graph = context.child("graph").fit(Choice(Graph, self.config.graph), data)
        if self.has_ratings:
            target, self.deviation = data.target, data.target.moments[1]
            if target.criteria and not any(np.isnan(column).all() for column in target.criteria.values()):
                data = data.with_target(self.learn_gaps(target, self.config.aggregator, context.child("aggregator")))
            self.biases = fit_biases(data.target)
            self.joint = context.child("joint").fit(Choice(Joint, joint), data)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        if not self.has_ratings:
            return self.score(users, items, context)
        return self._rating(users, items, context)

    def _rating(self, users: Rows, items: Rows, context: Context) -> Floats:
        baseline, trust = self.biases.predict(users, items), between(self.trust, self._coldness(users, items))
        ratings = baseline + (self.joint.factors.predict(users, items, context) - baseline) * trust
        return ratings if self.tilt is None else ratings + self.tilt.predict(users, items, context)

    def _coldness(self, users: Rows, items: Rows) -> Floats:
        return self.graph.coldness[users if self.shared == "users" else items]

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        if not self.has_ratings:
            raise UnsupportedError("intervals need ratings")
        return self.joint.spread(users, items, context) * between(self.widths, self._coldness(users, items))

    def _liking(self, pairs: Pairs) -> Floats:
        """The log of the chance that the user would not dislike the item, if they tried it."""
        if self.graph.thresholds[0] == -np.inf:
            return np.zeros(len(pairs), np.float32)
        ratings = self._rating(pairs.users.repeat(pairs.lengths), pairs.items, Context(threads=1))
        shortfalls = np.float32(self.graph.thresholds[0]) - ratings
        chances: Floats = -np.log(1 + np.exp(np.minimum(shortfalls / np.float32(_DOUBT * self.deviation), 30)))
        return chances

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        return score_pairs(self._score, users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return score_rows(self._score, users, item_count, context)

    def _score(self, pairs: Pairs) -> Floats:
        return self.graph._score(pairs) + self._liking(pairs) * between(self.liking, self.graph.coldness_at(pairs))

    def _finding(self, data: Dataset, ranks_better: bool) -> str:
        parts = ["lists come from 'graph'"]
        if self.has_ratings:
            parts.append(f"ratings are {self.trust[1]:.0%} 'joint' and {1 - self.trust[1]:.0%} 'bias'")
        text = f"auto: {'; '.join(parts)}."
        if not data.sources:
            return text
        if (overlap := int((data.in_source & data.in_target).sum())) < FEWEST_SHARED:
            return f"{text} The source did not help: {overlap} shared {self.shared} are too few to learn from."
        verdicts = {"lists": ranks_better} | ({"ratings": bool(self.trust[0])} if self.has_ratings else {})
        if helped := [job for job in verdicts if verdicts[job]]:
            text += f" On held-out cold {self.shared} the source helped {' and '.join(helped)}."
        if failed := [job for job in verdicts if not verdicts[job]]:
            text += f" The source did not help cold {self.shared}' {' or '.join(failed)}, so the baseline stands."
        return text

    def summary(self) -> str:
        return self.finding

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        folded = self.copy_with(graph=self.graph.fold_in(history, side, context))
        if self.criteria:
            history = history.with_target(folded.fold_in_gaps(history.target, side, context))
        if self.has_ratings:
            folded.joint = self.joint.fold_in(history, side, context)
            folded.biases = self.biases.fold_in(history.target, side)
        return folded
