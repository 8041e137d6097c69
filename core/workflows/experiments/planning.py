"""From an experiment's entry to its plan, with baselines and controls. What cannot work is refused before training."""

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import Any

from tastebridge.core.base import defaults
from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.dataset import EXTRAS
from tastebridge.core.project.assignments import assigned
from tastebridge.core.project.project import Project
from tastebridge.core.project.registry import ExperimentSpec, entry
from tastebridge.core.project.slice_spec import HISTORY
from tastebridge.core.stages.search_space import spelt
from tastebridge.core.store.cache_keys import key_of
from tastebridge.core.workflows.experiments.controls import controls_of
from tastebridge.core.workflows.experiments.groups import attribute_groups
from tastebridge.core.workflows.experiments.plan import Plan, PlannedModel, Seeds
from tastebridge.core.workflows.experiments.splitting import limit_trials
from tastebridge.core.workflows.tuning.fairness import on_equal_terms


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
