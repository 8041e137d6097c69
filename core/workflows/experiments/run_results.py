"""A run's results, split by split, and their difference from another run's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.stages.evaluation.measures import Meaning, Measures
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.paired import Difference, Unit, paired_by_repeat, paired_by_user
from tastebridge.core.workflows.experiments.results import require_experiment
from tastebridge.core.workflows.experiments.trial_result import TrialResult

Pairing = Literal["user", "repeat"]
_MEANING_OF_METRICS = {"liked": None, "candidates": None, "negatives": None, "repeat_items": False}
"""Settings of an evaluator, each with what a run that does not state it had."""


@dataclass(frozen=True)
class RunResults:
    run: Run
    trials: dict[int, TrialResult]
    """By `Trial.split`, for those that succeeded."""
    conditions: dict[int, str]
    figures: dict[int, dict[str, float]]

    @classmethod
    def read(cls, store: Store, run: Run) -> "RunResults":
        done = [trial for trial in store.runs.trials(require_experiment(run).id) if not trial.error]
        trials = {split: TrialResult.read(packed) for split, packed in store.runs.details(run.id).items()}
        return cls(run, trials, {t.split: t.condition for t in done}, {t.split: t.metrics for t in done})

    @property
    def role(self) -> dict[str, Any]:
        """See `PlannedModel`."""
        return dict(self.run.config["role"])

    @property
    def names(self) -> tuple[str, ...]:
        """What `--baseline` may call it."""
        return str(self.run.id), self.run.model, self.role["model"]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for figures in self.figures.values() for name in figures))

    @property
    def meanings(self) -> dict[str, Meaning]:
        return {name: meaning for trial in self.trials.values() for name, meaning in trial.meanings.items()}

    @property
    def extras(self) -> frozenset[str]:
        return frozenset(name for trial in self.trials.values() for name in trial.extras)

    def values(self, metric: str) -> list[float]:
        return [figures[metric] for figures in self.figures.values() if metric in figures]

    def within(self, condition: str) -> "RunResults":
        kept = [split for split in self.figures if self.conditions[split] == condition]
        return replace(self, figures={split: self.figures[split] for split in kept})

    def among(self, members: Callable[[Measures], Mask]) -> "RunResults":
        """For some of each trial's test users."""
        measures = {split: self.trials[split].measures for split in self.figures}
        return self.measured_as({split: each.among(members(each)) for split, each in measures.items()})

    def measured_as(self, measures: Mapping[int, Measures]) -> "RunResults":
        """The same trials with other measures. Those without any drop out."""
        kept = {split: each for split, each in measures.items() if split in self.figures and each.per_user}
        trials = {split: replace(self.trials[split], measures=each) for split, each in kept.items()}
        return replace(self, trials=trials, figures={split: each.overall() for split, each in kept.items()})

    def against(self, baseline: "RunResults", metric: str, pairing: Pairing = "user") -> Difference | None:
        """On the splits where both have the metric; None if there are none."""
        splits = [
            s for s, figures in self.figures.items() if metric in figures and metric in baseline.figures.get(s, ())
        ]
        if not splits:
            return None
        if metric in self.trials[splits[0]].measures.totals:
            whole = self._by_repeat({s: (self.figures[s][metric], baseline.figures[s][metric]) for s in splits})
            return whole if pairing == "repeat" else Difference(whole.value, whole.baseline, 0)
        paired = {}
        for split in splits:
            ours, theirs = self.trials[split].measures, baseline.trials[split].measures
            first, second = ours.per_user[metric], theirs.per_user[metric]
            if first.weights.any() and second.weights.any():
                paired[split] = (ours.users, first, second)
        if not paired:
            return None
        if pairing == "repeat":
            return self._by_repeat({s: (first.overall(), second.overall()) for s, (_, first, second) in paired.items()})
        unit, repeats = self._repeats(paired)
        # Repeats draw their cold items from one pool; Nadeau and Bengio's allowance for that is the test ratio.
        ratio = float(np.mean([self.trials[split].test_ratio for split in paired]))
        overlap = ratio if self.run.config["cold"] == "items" and unit != "seeds" else 0
        return paired_by_user([[paired[split] for split in repeat] for repeat in repeats], overlap, unit)

    def _by_repeat(self, figures: dict[int, tuple[float, float]]) -> Difference:
        unit, repeats = self._repeats(figures)
        ours, theirs = np.transpose([np.mean([figures[split] for split in repeat], axis=0) for repeat in repeats])
        return paired_by_repeat(ours, theirs, unit)

    def _repeats(self, trials: Iterable[int]) -> tuple[Unit, list[list[int]]]:
        """The trials in groups that repeat each other, across the conditions.

        The seeds of one split share its rows, so they are one repeat. Only without a second split is each its own.
        """
        seeds = self.run.seed_count
        splits: dict[str, list[int]] = defaultdict(list)
        by_split, by_seed = defaultdict(list), defaultdict(list)
        for trial in trials:
            split, seed = divmod(trial, seeds)
            if split not in (earlier := splits[self.conditions[trial]]):
                earlier.append(split)
            by_split[len(earlier)].append(trial)
            by_seed[seed].append(trial)
        if len(by_split) == 1:
            return "seeds", list(by_seed.values())
        units: tuple[Unit, ...] = ("folds", "cuts")
        return next((unit for unit in units if unit in self.run.config["evaluator"]), "repeats"), [*by_split.values()]


def meanings_in(scores: Sequence[RunResults]) -> dict[str, Meaning]:
    """For every metric that was measured, in the order of tables."""
    return {name: each.meanings[name] for each in scores for name in each.metrics}


def averaged_over(scores: Sequence[RunResults]) -> str:
    """Words for a figure that pools several conditions, such as "averaged over fraction=0.1, 0.5"; else a blank."""
    conditions = list(dict.fromkeys(name for each in scores for name in each.conditions.values()))
    if len(conditions) < 2:
        return ""
    setting = "".join(conditions[0].partition("=")[:2]) if "=" in conditions[0] else ""
    return f"averaged over {', '.join([conditions[0], *(name.removeprefix(setting) for name in conditions[1:])])}"


def best_of(candidates: Sequence[RunResults], metric: str) -> RunResults | None:
    """Of those with the most trials that have the metric, so that none wins by failing the hard splits."""

    def merit(scores: RunResults) -> tuple[int, float]:
        values = scores.values(metric)
        return len(values), scores.meanings[metric].gain(float(np.mean(values)))

    return max((scores for scores in candidates if metric in scores.metrics), key=merit, default=None)


def require_comparable(runs: Sequence[Run]) -> None:
    first = runs[0]
    for run in map(require_experiment, runs):
        pair = f"runs {first.id} and {run.id} cannot be compared"
        if run.data_hash != first.data_hash:
            raise TastebridgeError(f"{pair}: they were made on different data")
        if run.split_hash != first.split_hash:
            raise TastebridgeError(
                f"{pair}: they have different splits; give both the same evaluator, seed and number of seeds"
            )
        ours, theirs = _metric_settings(first), _metric_settings(run)
        if unlike := [name for name in ours if theirs.get(name, ours[name]) != ours[name]]:
            raise TastebridgeError(f"{pair}: they give the metric '{unlike[0]}' different settings")
        for setting, unstated in _MEANING_OF_METRICS.items():
            if run.config["evaluator"].get(setting, unstated) != first.config["evaluator"].get(setting, unstated):
                raise TastebridgeError(f"{pair}: their evaluators differ in '{setting}', and so their metrics do")
        if _has_old_ranking(run) != _has_old_ranking(first):
            raise TastebridgeError(
                f"{pair}: one is from 0.1.0, which measured lists otherwise under `negatives` and "
                "`candidates: tested`; run its experiment again"
            )


def _has_old_ranking(run: Run) -> bool:
    """0.1.0 left unknown items out of sampled lists, and ranked test items by score. Its runs record no `seeds`."""
    evaluator = run.config["evaluator"]
    return "seeds" not in run.config and bool(evaluator.get("negatives") or evaluator.get("candidates") == "tested")


def _metric_settings(run: Run) -> dict[str, Any]:
    return {metric["name"]: metric for metric in run.config["evaluator"]["metrics"] if isinstance(metric, dict)}
