"""An experiment made ready: data, splits and models. Whatever cannot work is refused here, before any training."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.data.dataset import EXTRAS, Dataset
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.assignments import assigned
from tastebridge.core.project.project import Project
from tastebridge.core.project.registry import ExperimentSpec, entry
from tastebridge.core.project.slice_spec import HISTORY, Slice
from tastebridge.core.project.tuning_spec import HIDDEN_BY_TIMING, Hidden
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.split import SmallSplit
from tastebridge.core.stages.evaluation.timing import Timing, timing_of
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.search_space import spelt
from tastebridge.core.store.cache_keys import key_of
from tastebridge.core.workflows.experiments.controls import controls_of
from tastebridge.core.workflows.experiments.groups import attribute_groups
from tastebridge.core.workflows.experiments.splitting import limit_trials, load_and_split
from tastebridge.core.workflows.tuning.fairness import on_equal_terms

Seeds = int | Sequence[int]
"""How many times to train on each split, or the very seeds."""


class PlannedTrial(NamedTuple):
    split: int
    """A position among the plan's splits."""
    seed: int
    """What the model is trained with."""


@dataclass(frozen=True)
class PlannedModel:
    choice: Choice[Method]
    role: dict[str, Any]
    """`model`, its name in the registry; `baseline`, whether it is only that; `sweep`, the values that it was given.

    With the default baselines also `controls`, by extra, the hashes of its controls' settings; or `control`, if it is
    only there as one.
    """


@dataclass(frozen=True)
class Plan:
    name: str
    dataset: DatasetSpec
    evaluator: Choice[Evaluator]
    seed: int
    data: Dataset
    labels: Labels
    data_hash: str
    splits: list[SmallSplit]
    cold_share: float
    """The share of test rows whose user or item is new to the target, in data with a source."""
    seeds: Seeds = 1
    slices: tuple[Slice, ...] = ()
    models: dict[str, PlannedModel] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        project: Project,
        name: str,
        dataset: DatasetSpec,
        choice: Choice[Evaluator],
        seed: int,
        seeds: Seeds,
        models: int = 1,
    ) -> "Plan":
        context = project.context(seed)
        data, labels, splits = load_and_split(dataset, choice, context, models * seed_count(seeds), project.amendments)
        cold_share = _cold_share(data, splits) if data.sources else 0
        return cls(
            name, dataset, choice, context.seed, data, labels, fingerprint((data, labels)), splits, cold_share, seeds
        )

    @property
    def is_cold(self) -> bool:
        return self.cold_share > 0.5

    @cached_property
    def timing(self) -> Timing | None:
        """What the models are given of the times, by the first split."""
        if self.data.target.events.times is None:
            return None
        return timing_of(Fold(self.data, self.splits[0].expanded()).training)

    @property
    def hides(self) -> Hidden:
        """What tuning must hide to imitate this experiment."""
        if self.splits[0].validation is not None:
            return "validation"
        if self.timing and not (self.is_cold and self.splits[0].cut is None):
            return HIDDEN_BY_TIMING[self.timing]
        return "shared" if self.is_cold else "rows"

    @property
    def tuned_for(self) -> EvaluatorConfig:
        """How tuning must measure to imitate this experiment. Published negatives are the test's, so it samples."""
        config, split = self.evaluator.build().config, self.splits[0]
        published = split.negatives if split.row_negatives is None else split.row_negatives
        if published is None or config.negatives:
            return config
        return config.model_copy(update={"negatives": int(published.lengths.max())})

    @cached_property
    def trials(self) -> list[PlannedTrial]:
        """Each model's, split by split.

        A seed depends on the repeat and on its own place alone, so a new condition or seed leaves the other trials as
        they were. No two repeats share one, or its luck would not show in their spread.
        """
        repeats: Counter[str] = Counter()
        trials = []
        for position, split in enumerate(self.splits):
            repeat = repeats[split.condition]
            repeats[split.condition] += 1
            if isinstance(self.seeds, int):
                labels = [repeat, *(f"{repeat}/{place}" for place in range(1, self.seeds))]
                seeds = [Context(self.seed).child(label).seed for label in labels]
            else:
                seeds = [Context(seed).child(repeat).seed if repeat else seed for seed in self.seeds]
            trials += [PlannedTrial(position, seed) for seed in seeds]
        return trials

    @cached_property
    def split_hashes(self) -> list[str]:
        """Each trial's."""
        hashes = [fingerprint(split) for split in self.splits]
        return [hashes[trial.split] for trial in self.trials]

    @property
    def split_hash(self) -> str:
        return key_of(self.split_hashes)[:16]

    def check(self, choice: Choice[Method]) -> None:
        method = choice.build()
        method.check(self.data)
        if not self.evaluator.build().can_measure(method.predicts_ratings):
            raise TastebridgeError("it only ranks, but the evaluator measures only rating errors")


def seed_count(seeds: Seeds) -> int:
    return seeds if isinstance(seeds, int) else len(seeds)


def plan_experiment(project: Project, name: str, seeds: Seeds | None = None) -> Plan:
    """`seeds` takes the place of the experiment's own."""
    spec = entry(project.registry.experiments, "experiment", name)
    if seeds is not None:
        spec = validate(ExperimentSpec, dict(spec) | {"seeds": seeds}, catalog=project.catalog)
    points = [dict(zip(spec.sweep, values, strict=True)) for values in itertools.product(*spec.sweep.values())]
    count = len(spec.models) * len(points)
    fewest = count + len({*(defaults.BASELINES if spec.baselines is None else spec.baselines)} - {*spec.models})
    dataset = project.registry.datasets[spec.dataset].testing(spec.domain)
    plan = Plan.of(project, name, dataset, spec.evaluator, spec.seed, spec.seeds, fewest)
    for each in spec.slices:
        if each.by != HISTORY:
            attribute_groups(each, plan.data, plan.labels)
    baselines = [model for model in _baselines(spec, plan) if model not in spec.models]
    limit_trials(len(plan.trials) * (count + len(baselines)))
    models = {}
    for model, values in [
        *((model, point) for point in points for model in spec.models),
        *((b, {}) for b in baselines),
    ]:
        label = f"{model} {spelt(values, digits=12)}" if values else model
        try:
            choice = project.method(assigned(_settings(project, spec, model), values))
            plan.check(choice)
            models[label] = PlannedModel(choice, {"model": model, "baseline": model in baselines, "sweep": values})
        except TastebridgeError as error:
            # The usual baselines join where they can; one that was asked for must run.
            if model in (*spec.models, *(spec.baselines or ())):
                raise TastebridgeError(f"model '{label}': {error}") from None
    choices = {label: planned.choice for label, planned in models.items()}
    task = (plan.tuned_for, plan.hides, plan.data.target.values is not None)
    for label, choice in on_equal_terms(choices, spec.tuning, *task).items():
        try:
            plan.check(choice)
        except TastebridgeError as error:
            raise TastebridgeError(f"model '{label}': {error}") from None
        models[label] = replace(models[label], choice=choice)
    if spec.baselines is None:
        models = _with_controls(models, plan, project)
        limit_trials(len(plan.trials) * len(models))
    return replace(plan, slices=spec.slices, models=models)


def _with_controls(models: dict[str, PlannedModel], plan: Plan, project: Project) -> dict[str, PlannedModel]:
    """Adds each model's controls, unless a model with the same settings is in the experiment already."""
    joined, present = dict(models), {key_of(each.choice.settings()) for each in models.values()}
    for label, planned in models.items():
        controls = defaultdict(list)
        for extra, words, control in controls_of(planned.choice, plan.data, plan.is_cold, project.catalog):
            controls[extra].append(key := key_of(control.settings()))
            if key not in present:
                present.add(key)
                name = f"{label} {words}"
                while name in joined:
                    name += "'"
                joined[name] = PlannedModel(control, {"model": name, "baseline": True, "sweep": {}, "control": True})
        joined[label] = replace(planned, role=planned.role | {"controls": dict(controls)})
    return joined


def _baselines(spec: ExperimentSpec, plan: Plan) -> tuple[str, ...]:
    if spec.baselines is not None:
        return spec.baselines
    # Only a good model without the extras shows what they add. It beats the biases for someone it knows, and by
    # weighing ratings and popularity together, its one list for all newcomers can beat both simple baselines.
    has_extras = plan.data.sources or plan.data.target.criteria
    ranks_rated = plan.data.target.values is not None and plan.evaluator.build().can_measure(predicts_ratings=False)
    can_differ = has_extras and (plan.cold_share < 1 or ranks_rated)
    usual = (*defaults.BASELINES, defaults.DATED_LIST_BASELINE) if plan.timing == "clock" else defaults.BASELINES
    return (*usual, defaults.CONTROL_METHOD) if can_differ else usual


def _settings(project: Project, spec: ExperimentSpec, model: str) -> dict[str, Any]:
    """Named alone, the control method takes the settings and tuning of the experiment's default method."""
    if model == defaults.CONTROL_METHOD and model not in (*project.registry.models, *spec.models):
        for settings in map(project.model_settings, spec.models):
            if settings.get("method", settings.get("name")) == defaults.METHOD:
                tuning = {"tuning": settings.pop("tuning")} if "tuning" in settings else {}
                return {"method": model, "without": list(EXTRAS), "shuffled": False, "model": settings, **tuning}
    return project.model_settings(model)


def _cold_share(data: Dataset, splits: list[SmallSplit]) -> float:
    """By one split of each condition."""
    rows, shares = data.target.rows_of(data.shared), []
    for split in map(SmallSplit.expanded, {split.condition: split for split in splits}.values()):
        shares.append((data.target.take(split.train).counts(data.shared)[rows[split.test]] == 0).mean())
    return float(np.mean(shares))
