"""An experiment made ready: data, splits and models. Whatever cannot work is refused here, before any training."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tastebridge.core.choice import Choice
from tastebridge.core.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.loading import DatasetSpec, load_dataset
from tastebridge.core.engine.assignments import assigned
from tastebridge.core.engine.project import Project
from tastebridge.core.engine.registry import ExperimentSpec, entry
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.experiments.split import SmallSplit
from tastebridge.core.memory import require_memory
from tastebridge.core.packing import fingerprint
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.method import Method
from tastebridge.core.tuning.fairness import on_equal_terms
from tastebridge.core.tuning.space import spelt

MAX_TRIALS = 100_000
BASELINES = ("ave", "bias", "popular")
WITHOUT_EXTRAS = "plain"


@dataclass(frozen=True)
class Entrant:
    choice: Choice[Method]
    role: dict[str, Any]
    """`model`, its name in the registry; `baseline`, whether it is only that; `sweep`, the values that it was given."""


@dataclass(frozen=True)
class Plan:
    name: str
    dataset: DatasetSpec
    evaluator: Choice[Evaluator]
    seed: int
    data: Dataset
    data_hash: str
    splits: list[SmallSplit]
    is_cold: bool
    """Whether the first split mostly tests users or items that have no training rows in the target."""
    entrants: dict[str, Entrant] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: str, dataset: DatasetSpec, choice: Choice[Evaluator], context: Context, models: int = 1
    ) -> "Plan":
        evaluator, expected = choice.build(), _expected_splits(choice)
        _limit_trials(expected * models)
        data, labels = load_dataset(dataset, evaluator.held_out_files())
        evaluator.check(data)
        require_memory(expected * len(data.target) / 4, f"holding {expected:,} splits", "ask for fewer repeats")
        made = itertools.islice(evaluator.splits(data, context.child("splits")), MAX_TRIALS // models + 1)
        splits = [SmallSplit.of(split) for split in made]
        if not splits or not all(split.train.any() and split.test.any() for split in splits):
            raise TastebridgeError(f"'{evaluator.name}' leaves nothing to train on or nothing to test in this data")
        first = splits[0].expanded()
        trained = data.target.take(first.train).counts(data.shared)[data.target.rows_of(data.shared)[first.test]]
        is_cold = bool(data.sources) and bool((trained == 0).mean() > 0.5)
        return cls(name, dataset, choice, context.seed, data, fingerprint((data, labels)), splits, is_cold)

    def seeds(self) -> list[int]:
        """Each split's. It depends on the repeat alone, so a new condition leaves the others' trials as they were."""
        repeats: Counter[str] = Counter()
        seeds = []
        for split in self.splits:
            seeds.append(Context(self.seed).child(repeats[split.condition]).seed)
            repeats[split.condition] += 1
        return seeds

    def check(self, choice: Choice[Method]) -> None:
        method = choice.build()
        method.check(self.data)
        if not self.evaluator.build().can_measure(method.predicts_ratings):
            raise TastebridgeError("it only ranks, but the evaluator measures only rating errors")


def plan_experiment(project: Project, name: str) -> Plan:
    spec = entry(project.registry.experiments, "experiment", name)
    points = [dict(zip(spec.sweep, values, strict=True)) for values in itertools.product(*spec.sweep.values())]
    count = len(spec.models) * len(points)
    fewest = count + len({*(BASELINES if spec.baselines is None else spec.baselines)} - {*spec.models})
    plan = Plan.of(name, project.registry.datasets[spec.dataset], spec.evaluator, project.context(spec.seed), fewest)
    baselines = [model for model in _baselines(spec, plan) if model not in spec.models]
    _limit_trials(len(plan.splits) * (count + len(baselines)))
    entrants = {}
    for model, values in [
        *((model, point) for point in points for model in spec.models),
        *((b, {}) for b in baselines),
    ]:
        label = f"{model} {spelt(values, digits=12)}" if values else model
        try:
            choice = project.method(assigned(project.model_settings(model), values))
            plan.check(choice)
            entrants[label] = Entrant(choice, {"model": model, "baseline": model in baselines, "sweep": values})
        except TastebridgeError as error:
            # The usual baselines join where they can; one that was asked for must run.
            if model in (*spec.models, *(spec.baselines or ())):
                raise TastebridgeError(f"model '{label}': {error}") from None
    choices = {label: entrant.choice for label, entrant in entrants.items()}
    for label, choice in on_equal_terms(choices, spec.tuning, spec.evaluator.build().config, plan.is_cold).items():
        try:
            plan.check(choice)
        except TastebridgeError as error:
            raise TastebridgeError(f"model '{label}': {error}") from None
        entrants[label] = replace(entrants[label], choice=choice)
    return replace(plan, entrants=entrants)


def _baselines(spec: ExperimentSpec, plan: Plan) -> tuple[str, ...]:
    if spec.baselines is not None:
        return spec.baselines
    # Any good model beats the biases for someone it knows, so only one without the extras shows what they add.
    has_extras = plan.data.sources or plan.data.target.criteria
    return (*BASELINES, WITHOUT_EXTRAS) if has_extras and not plan.is_cold else BASELINES


def _expected_splits(evaluator: Choice[Evaluator]) -> int:
    """As far as the usual settings tell, so that too many are refused before any is made."""
    settings = (getattr(evaluator.config, name, 1) for name in ("fractions", "repeats", "folds"))
    return math.prod(value if isinstance(value, int) else int(np.size(value)) for value in settings)


def _limit_trials(count: int) -> None:
    if count > MAX_TRIALS:
        raise TastebridgeError(f"{count:,} trials are past the limit of {MAX_TRIALS:,} for an experiment")
