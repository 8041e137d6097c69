"""An experiment made ready: its data, splits, models and trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.project import Project
from tastebridge.core.project.slice_spec import Slice
from tastebridge.core.project.tuning_spec import HIDDEN_BY_TIMING, Hidden
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.split import SmallSplit
from tastebridge.core.stages.evaluation.timing import Timing, timing_of
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.method import Method
from tastebridge.core.store.cache_keys import key_of
from tastebridge.core.workflows.experiments.splitting import load_and_split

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


def _cold_share(data: Dataset, splits: list[SmallSplit]) -> float:
    """By one split of each condition."""
    rows, shares = data.target.rows_of(data.shared), []
    for split in map(SmallSplit.expanded, {split.condition: split for split in splits}.values()):
        shares.append((data.target.take(split.train).counts(data.shared)[rows[split.test]] == 0).mean())
    return float(np.mean(shares))
