"""Gets each trial's outcome from the cache, from this process or from workers, and caches what is new."""

import contextlib
from collections import defaultdict
from collections.abc import Generator, Iterator

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context
from tastebridge.core.project.project import Project
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.store.cache import TRIAL, CacheEntry
from tastebridge.core.store.cache_keys import choices_in, key_of, recipe
from tastebridge.core.store.stage_cache import StageCache
from tastebridge.core.workflows.cluster.payload import Payload
from tastebridge.core.workflows.cluster.workers import Lost, Workers
from tastebridge.core.workflows.experiments.plan import Plan
from tastebridge.core.workflows.experiments.trials import Job, Outcome, Work, run_job, run_trials


def _splitting_only(evaluator: Choice[Evaluator]) -> set[str]:
    """Settings that need not be in a trial's key, since its split is. More repeats then reuse the first ones."""
    if evaluator.component.measure is not Evaluator.measure:
        return set()
    return type(evaluator.config).model_fields.keys() - EvaluatorConfig.model_fields.keys()


class Execution:
    def __init__(self, project: Project, plan: Plan, workers: Workers, cache: bool) -> None:
        self.project, self.plan, self.workers = project, plan, workers
        self.limit = project.registry.cache.gigabytes * 1e9 if cache else 0
        self.store = project.store.cache
        pairs = zip(plan.split_hashes, plan.trials, strict=True)
        self.scopes = [key_of(plan.data_hash, split_hash, trial.seed) for split_hash, trial in pairs]
        measured_by = recipe(plan.evaluator, ignoring=_splitting_only(plan.evaluator))
        self.recipes = {label: key_of(recipe(each.choice), measured_by) for label, each in plan.models.items()}
        self.trials_reused = self.stages_reused = 0

    def outcomes(self) -> Generator[tuple[int, Outcome], None, None]:
        pending = defaultdict(list)
        for position in range(len(self.plan.trials)):
            for label in self.plan.models:
                if self.limit and (cached := self.store.get(self._key(position, label))):
                    self.trials_reused += 1
                    yield position, Outcome(label, cached)
                else:
                    pending[position].append(label)
        if not pending:
            return
        with contextlib.closing(self._here(pending) if self.workers.here else self._elsewhere(pending)) as computed:
            for position, outcome in computed:
                self._keep(position, outcome)
                yield position, outcome

    def _key(self, position: int, label: str) -> str:
        return key_of(self.scopes[position], self.recipes[label])

    def _keep(self, position: int, outcome: Outcome) -> None:
        if self.limit:
            self.stages_reused += len(outcome.used) - len(outcome.trained)
            entries = list(outcome.trained)
            if outcome.result:
                entries.append(CacheEntry(self._key(position, outcome.label), TRIAL, "", outcome.result))
            self.store.add(entries, outcome.used, self.scopes[position], self.limit)

    def _work(self, labels: list[str]) -> Work:
        return Work(evaluator=self.plan.evaluator, models={label: self.plan.models[label].choice for label in labels})

    def _here(self, pending: dict[int, list[str]]) -> Generator[tuple[int, Outcome], None, None]:
        stages, watched = StageCache(self.store.get) if self.limit else StageCache(), self.project.context()
        for position, labels in pending.items():
            split, seed = self.plan.trials[position]
            fold = Fold(self.plan.data, self.plan.splits[split].expanded())
            context = Context(seed, watched.threads, watched.progress)
            for outcome in run_trials(self._work(labels), fold, context, stages):
                yield position, outcome

    def _elsewhere(self, pending: dict[int, list[str]]) -> Generator[tuple[int, Outcome], None, None]:
        payload = Payload(self.plan.data, self.project.catalog)
        with contextlib.closing(self.workers.map(run_job, payload, self._jobs(pending))) as results:
            for job, result in results:
                if isinstance(result, Lost):
                    result = self._one_by_one(job, payload, result)
                yield from ((job.position, outcome) for outcome in result)

    def _one_by_one(self, job: Job, payload: Payload, loss: Lost) -> list[Outcome]:
        """Find which of a lost job's trials ends its worker, and save the others."""
        labels = list(job.work["models"])
        if len(labels) == 1:
            return [Outcome(labels[0], error=loss.reason)]
        results = self.workers.map(run_job, payload, (self._job(job.position, [label]) for label in labels))
        return [
            Outcome(label, error=result.reason) if isinstance(result, Lost) else result[0]
            for label, (_, result) in zip(labels, results, strict=True)
        ]

    def _jobs(self, pending: dict[int, list[str]]) -> Iterator[Job]:
        """Models with the same latent models go to one worker, which then trains those once."""
        kinship = {}
        for label, planned in self.plan.models.items():
            latent = (part for part in choices_in(planned.choice) if part.component.stage == LatentModel.stage)
            kinship[label] = frozenset(map(recipe, latent)) or label
        for position, labels in pending.items():
            families = defaultdict(list)
            for label in labels:
                families[kinship[label]].append(label)
            yield from (self._job(position, family) for family in families.values())

    def _job(self, position: int, labels: list[str]) -> Job:
        work, threads = self._work(labels), self.workers.threads_each(self.project.context().threads)
        recipes = {recipe(part) for choice in work.models.values() for part in choices_in(choice)}
        stages = self.store.used_in(self.scopes[position], recipes) if self.limit else {}
        settings, (split, seed) = work.model_dump(mode="json"), self.plan.trials[position]
        return Job(position, self.plan.splits[split], settings, work.code_versions(), stages, seed, threads)
