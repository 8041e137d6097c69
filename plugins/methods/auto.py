"""The default: `joint` for ratings and `graph` for order, each blended with the baselines as a rehearsal suggests."""

import numpy as np
from pydantic import Field

from tastebridge.core import Aggregator, Biases, Choice, Config, Context, Dataset, Floats, Method, Ratings, Rows, Side, choose, fit_biases, other
from tastebridge.plugins.methods.graph import WEIGHTS, Graph, GraphConfig
from tastebridge.plugins.methods.joint import Joint, JointConfig
from tastebridge.plugins.methods.parts.criteria import Weighing, check_criteria
from tastebridge.plugins.methods.parts.ranking_blend import fit_coefficients, gather_contests
from tastebridge.plugins.methods.parts.rating_blend import learn_rating_blend
from tastebridge.plugins.methods.parts.rehearsal import FEWEST_SHARED, Rehearsal

_CRITERIA_SHARE = 0.25
_SCORES_PER_REHEARSAL, _CONTEST_USERS = 30_000_000, (200, 1500)
_LEAST_LIKING = 0.5
_SIGNIFICANT = 2.3


class AutoConfig(Config):
    joint: JointConfig = Field(default_factory=JointConfig, description="Settings of the rating model")
    graph: GraphConfig = Field(default_factory=GraphConfig, description="Settings of the ranking model")
    aggregator: Choice[Aggregator] = choose("exact")


class Auto(Weighing):
    name = "auto"
    config: AutoConfig
    has_ratings = True

    @property
    def predicts_ratings(self) -> bool:
        return self.has_ratings

    @property
    def uses_sources(self) -> bool:
        return True

    def check(self, data: Dataset) -> None:
        if data.target.values is not None:
            Joint(self.config.joint).check(data)
            check_criteria(data.target)

    def fit(self, data: Dataset, context: Context) -> None:
        self.has_ratings, self.shared = data.target.values is not None, data.shared
        rehearsal = Rehearsal.of(data, context.child("rehearsal"))
        trial = self.copy_with()
        trial._fit_parts(rehearsal.training, context.child("trial").rehearsing())
        if self.has_ratings:
            blend = learn_rating_blend(rehearsal, trial.joint, trial.biases, context)
            self.trust, self.widths = trial.trust, trial.widths = blend.trust, blend.widths
        weights, ranks_better = trial._learn_ranking(rehearsal, context.child("ranking"))
        del trial
        self._fit_parts(data, context)
        self.graph, self.liking = self.graph.copy_with(weights=weights[:, : len(WEIGHTS)].copy()), weights[:, -1].copy()
        self.finding = self._finding(data, ranks_better)

    def _fit_parts(self, data: Dataset, context: Context) -> None:
        self.graph = context.child("graph").fit(Choice(Graph, self.config.graph), data)
        if self.has_ratings:
            self.biases, self.deviation = fit_biases(data.target), data.target.moments[1]
            if data.target.criteria and not any(np.isnan(column).all() for column in data.target.criteria.values()):
                data = data.with_target(self._learn_criteria(data.target, context))
            self.joint: Method = context.child("joint").fit(Choice(Joint, self.config.joint), data)

    def _learn_criteria(self, target: Ratings, context: Context) -> Ratings:
        """A criterion is predicted by its gap from the overall rating. Returns the ratings, steadied by the criteria."""
        self.learn_scales(target)
        columns, overall = self.columns_of(target), target.with_values(target.values)
        self.aggregator = context.child("aggregator").fit(self.config.aggregator, overall, columns)
        self.weights, self.everyone = self.aggregator.weights, self.aggregator.population()
        gaps = columns - target.rated[:, None]
        self.gaps = [fit_biases(overall.with_values(gap).take(~np.isnan(gap))) for gap in gaps.T]
        shift = np.nansum(gaps * self.weights[target.users], axis=1)
        return target.with_values(target.rated + _CRITERIA_SHARE * (shift - shift.mean()))

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        if not self.has_ratings:
            return self.score(users, items, context)
        return self._rating(users, items, context)

    def _rating(self, users: Rows, items: Rows | None, context: Context) -> Floats:
        factors = self.joint.ranking_factors()
        assert factors is not None
        if items is None:
            baseline, own = self.biases.items + (self.biases.users[users, None] + np.float32(self.biases.mean)), factors.score_all(users)
        else:
            baseline, own = self.biases.predict(users, items), factors.predict(users, items, context)
        return baseline + (own - baseline) * self._by_warmth(self.trust, users, items)

    def _by_warmth(self, cold_and_warm: Floats, users: Rows, items: Rows | None) -> Floats:
        mixed: Floats = cold_and_warm[0] + (cold_and_warm[1] - cold_and_warm[0]) * self.graph.warmth_at(users, items)
        return mixed

    def spread(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.joint.spread(users, items, context) * self._by_warmth(self.widths, users, items)

    def _log_chance_liked(self, users: Rows, items: Rows | None, context: Context) -> Floats:
        margins = (self._rating(users, items, context) - np.float32(self.graph.thresholds[0])) / np.float32(-0.45 * self.deviation)
        chances: Floats = -np.log(1 + np.exp(np.minimum(margins, 30)))
        return chances

    def score(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self._with_liking(self.graph.score(users, items, context), users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return self._with_liking(self.graph.score_all(users, item_count, context), users, None, context)

    def _with_liking(self, scores: Floats, users: Rows, items: Rows | None, context: Context) -> Floats:
        if self.has_ratings:
            scores += self._log_chance_liked(users, items, context) * self._by_warmth(self.liking, users, items)
        return scores

    def _learn_ranking(self, rehearsal: Rehearsal, context: Context) -> tuple[Floats, bool]:
        """Cold and warm weights, the last of each for liking; and whether the sources improved cold lists."""
        test, generator = rehearsal.test, context.rng()
        keep = np.ones(len(test), bool) if test.values is None else test.values >= self.graph.thresholds[0]
        if self.shared == "items":
            # A hidden item's rows are thinned to the rate of the others, or it would seem far more wanted.
            rate = (~rehearsal.cold_rows).sum() / len(rehearsal.training.target)
            keep &= ~rehearsal.cold_rows | (generator.random(len(test)) < rate)
        liked, most = test.take(keep), int(np.clip(_SCORES_PER_REHEARSAL // test.item_count, *_CONTEST_USERS))
        tested = generator.permutation(np.flatnonzero(liked.counts("users")))
        cold = rehearsal.hidden[tested] if self.shared == "users" else np.zeros(len(tested), bool)
        users = np.concatenate([tested[cold][:most], tested[~cold][:most]])
        start = np.column_stack([self.graph.weights, np.ones(2, np.float32)])

        def features(users: Rows, items: Rows | None, context: Context) -> list[Floats]:
            found = self.graph.features(users, items, context)
            found.append(self._log_chance_liked(users, items, context) if self.has_ratings else np.zeros(1, np.float32))
            warmth = self.graph.warmth_at(users, items)
            return [feature * share for share in (1 - warmth, warmth) for feature in found]

        plain = start.copy()
        plain[0] = [name == "popularity" for name in WEIGHTS] + [0]
        if not len(users):
            return plain, False
        contests = gather_contests(features, start.reshape(-1), users, liked, rehearsal.training.target, context)
        weights = fit_coefficients(contests, start.reshape(-1), np.ones(start.size, bool)).reshape(start.shape)
        plain[1] = weights[1]
        plain[0, 0] = weights[0, 0]
        gains = np.subtract(*(contests[0].losses(option.reshape(-1))[0] for option in (plain, weights)))
        gains = gains[: cold[:].sum().clip(max=most)] if self.shared == "users" else gains
        helped = rehearsal.hidden.any() and len(gains) > 2 and gains.mean() > _SIGNIFICANT * gains.std() / np.sqrt(len(gains))
        weights[:, -1] = np.maximum(weights[:, -1], _LEAST_LIKING)
        plain[1] = weights[1]
        return weights if helped else plain, bool(helped)

    def _finding(self, data: Dataset, ranks_better: bool) -> str:
        parts = ["lists come from 'graph'"]
        if self.has_ratings:
            parts.append(f"ratings are {self.trust[1]:.0%} 'joint' and {1 - self.trust[1]:.0%} 'bias'")
        text = f"auto: {'; '.join(parts)}."
        if not data.sources:
            return text
        if (overlap := int((data.in_source & data.in_target).sum())) < FEWEST_SHARED:
            return f"{text} Only {overlap} {self.shared} are shared, too few to learn from: cold {self.shared} get the target's baselines."
        verdicts = {"lists": ranks_better} | ({"ratings": bool(self.trust[0])} if self.has_ratings else {})
        if helped := [job for job in verdicts if verdicts[job]]:
            text += f" On held-out cold {self.shared} the source helped {' and '.join(helped)}."
        if failed := [job for job in verdicts if not verdicts[job]]:
            text += f" The source did not help cold {self.shared}' {' or '.join(failed)}, so those are the target's baseline."
        return text

    def summary(self) -> str:
        return self.finding

    def predict_columns(self, users: Rows, items: Rows, context: Context) -> Floats:
        return self.predict(users, items, context)[:, None] + np.column_stack([gap.predict(users, items) for gap in self.gaps])

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        folded = self.copy_with(graph=self.graph.fold_in(history, side, context))
        if self.has_ratings:
            folded.joint, folded.biases = self.joint.fold_in(history, side, context), self.biases.fold_in(history.target, side)
        if self.criteria:
            target, columns = history.target, self.columns_of(history.target)
            gaps = (target.with_values(gap).take(~np.isnan(gap)) for gap in (columns - target.rated[:, None]).T)
            folded.gaps = [biases.fold_in(gap, side) for biases, gap in zip(self.gaps, gaps, strict=True)]
            if side == "users":
                folded.weights = self.aggregator.fold_in(target, columns, context)
        return folded
