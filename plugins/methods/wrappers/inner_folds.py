"""The cross-validation that tuning does inside a model's training data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, Fold, Ratings, Split, TastebridgeError
from tastebridge.core.workflows.tuning import Tuning
from tastebridge.plugins.evaluators.later import Later
from tastebridge.plugins.evaluators.next_event import Next

_LATER_SHARE, _MOST_HIDDEN = 0.1, 0.5


def inner_evaluator(tuning: Tuning, predicts_ratings: bool, hide: str) -> Evaluator:
    """The evaluator that hides what `hide` names, and measures the tuning's metric."""
    metric = tuning.metric_for(predicts_ratings)
    scoring = Tuning.list_settings(tuning) | {"metrics": metric.at(None)}
    scoring |= {"k": metric.k} if metric.k else {}
    if hide == "future":
        # Unknown users get the same answers from every candidate.
        fraction = min(_LATER_SHARE, _MOST_HIDDEN / tuning.folds)
        return Later(cuts=tuning.folds, fraction=fraction, users="known", **scoring)
    if hide == "last":
        return Next(**scoring)
    return InnerFolds(folds=tuning.folds, cold=hide == "shared", **scoring)


def validation_fold(data: Dataset) -> Fold:
    """Learns all of the data, and tests on its validation rows."""
    own, held_out = data.target, data.validation
    if held_out is None:
        raise TastebridgeError("tuning with `hide: validation` needs an experiment whose evaluator has `validation`")
    if not len(held_out):
        raise TastebridgeError("no validation row has a user and an item that the model knows")
    columns = {
        name: np.concatenate([getattr(own, name), getattr(held_out, name)])
        for name in ("users", "items", "values", "times")
        if getattr(own, name) is not None and getattr(held_out, name) is not None
    }
    parts = np.repeat(np.arange(2, dtype=np.int8), [len(own), len(held_out)])
    pairs = Ratings.from_rows(shape=own.shape, parts=parts, **columns)
    # New items compete with each other, as in the test.
    items, tested = held_out.counts("items") > 0, np.asarray(pairs.parts, bool)
    split = Split(~tested, tested, candidates=None if own.counts("items")[items].any() else items)
    return Fold(Dataset(pairs, data.sources, data.shared), split, substitute=replace(data, validation=None))


class InnerFoldsConfig(EvaluatorConfig):
    folds: int
    cold: bool


class InnerFolds(Evaluator):
    """k-fold cross-validation over the shared users or items if `cold`, and otherwise over the target's rows."""

    name = "tuning"
    config: InnerFoldsConfig

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        """Each shared user or item, or else each row, is hidden in exactly one fold."""
        eligible = data.in_source & data.in_target if self.config.cold else np.ones(len(data.target), bool)
        for part in np.array_split(context.rng().permutation(np.flatnonzero(eligible)), self.config.folds):
            hidden = np.zeros_like(eligible)
            hidden[part] = True
            split = Split.cold(data, hidden) if self.config.cold else Split(~hidden, hidden)
            if split.train.any() and split.test.any():
                yield split
