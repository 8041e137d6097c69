"""A dataset loaded and split as an evaluator asks."""

import itertools
import logging
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context, using_threads
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.memory import require_memory
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.amendments import Amendments
from tastebridge.core.data.clock import has_order
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.pruning import below_k_core
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.stages.evaluation.negatives import read_negatives
from tastebridge.core.stages.evaluation.split import SmallSplit, Split, is_before
from tastebridge.core.stages.evaluator import Evaluator

log = logging.getLogger("tastebridge")

MAX_TRIALS = 100_000


def load_and_split(
    spec: DatasetSpec,
    choice: Choice[Evaluator],
    context: Context,
    models: int,
    amendments: Callable[[], Amendments],
    loaded: tuple[Dataset, Labels] | None = None,
) -> tuple[Dataset, Labels, list[SmallSplit]]:
    """`loaded` is the dataset if it has been read already. It is read again if the evaluator needs other rows."""
    evaluator, expected = choice.build(), _expected_splits(choice)
    limit_trials(expected * models)
    files = evaluator.held_out_files()

    def load(spec: DatasetSpec) -> tuple[Dataset, Labels]:
        with using_threads(context):
            return load_dataset(spec, files, amendments())

    # Rows after a cut must have no say in who is kept, so each split does its own pruning.
    prunes = spec.min_ratings > 1 and evaluator.cuts_by_time
    if prunes:
        loaded = load(spec.model_copy(update={"min_ratings": 1}))
    elif files or loaded is None:
        loaded = load(spec)
    data, labels = loaded
    if (count := spec.target_count(data)) > 1:
        raise TastebridgeError(f"the experiment needs a `domain` to test: one of {', '.join(data.names[:count])}")
    evaluator.check(data)
    require_memory(expected * len(data.target) / 4, f"holding {expected:,} splits", "ask for fewer repeats")
    splits = []
    for split in itertools.islice(evaluator.splits(data, context.child("splits")), MAX_TRIALS // models + 1):
        splits.append(SmallSplit.of(_pruned(data, split, spec.min_ratings) if prunes else _plainest(data, split)))
    if not splits or not all(split.train.any() and split.test.any() for split in splits):
        cause = f" at a min_ratings of {spec.min_ratings:,}" if prunes else ""
        raise TastebridgeError(f"'{evaluator.name}' leaves nothing to train on or nothing to test in this data{cause}")
    if not files:  # A published split is what its authors made it.
        _warn_if_flattering(data, splits[0].expanded(), evaluator.name)
    if file := evaluator.config.negatives_from:
        packed = np.bitwise_or.reduce([split.test for split in splits])
        tested = np.unpackbits(packed, count=len(data.target)).view(bool)
        of_users, of_rows = read_negatives(file, data.target, labels, tested, evaluator.relevant(data.target))
        splits = [replace(split, negatives=of_users, row_negatives=of_rows) for split in splits]
    return data, labels, splits


def _warn_if_flattering(data: Dataset, split: Split, evaluator: str) -> None:
    """A split that ignores time leaves the cart of a held-out purchase in training, where it points at the answer.

    Hiding that cart too would be worse: every cart left without a purchase would then be a wrong answer, and a model
    that has rightly learnt to offer such items would lose to popularity.
    """
    if not data.target.goal or split.cut is not None or split.left_out is not None:
        return
    learnt = data.with_target_rows(split.train).target.events
    if count := np.count_nonzero(np.isin(data.target.pair_keys()[split.test], learnt.pair_keys())):
        remedy = "Split by time" if has_order(data.target.events.times) else "Give the events times"
        log.warning(
            f"'{evaluator}' ignores time, so for {count:,} of {counted(split.test.sum(), 'test pairs')} models learn "
            "events of other types than the goal's. Figures may be far above a live model's. "
            f"{remedy} to avoid that."
        )


def _pruned(data: Dataset, split: Split, least: int) -> Split:
    """Without the users and items that have too few pairs at the cut. Those with none are newcomers, and stay."""
    if split.cut is None:
        return split
    events = data.target.events
    users, items = below_k_core(events.take(is_before(events, split.cut)).latest_of_pairs(), least)
    kept = ~users[data.target.users] & ~items[data.target.items]
    return replace(split, train=split.train & kept, test=split.test & kept, left_out=(users, items))


def _plainest(data: Dataset, split: Split) -> Split:
    """Without a cut that its masks already make, so that it has the hash of any other split of the same rows."""
    is_whole = (split.train | split.test).all() and split.asked is None and split.until is None
    return replace(split, cut=None) if is_whole and not data.sources and data.target.log is None else split


def _expected_splits(evaluator: Choice[Evaluator]) -> int:
    """As far as the usual settings tell, so that too many are refused before any is made."""
    settings = (getattr(evaluator.config, name, 1) for name in ("fractions", "repeats", "folds"))
    return math.prod(value if isinstance(value, int) else int(np.size(value)) for value in settings)


def limit_trials(count: int) -> None:
    if count > MAX_TRIALS:
        raise TastebridgeError(f"{count:,} trials are past the limit of {MAX_TRIALS:,}")
