"""A trial is one model on one split. Nothing here touches the store, so it runs the same on any machine."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebridge.core.base.blas import one_blas_thread
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config, validate
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, describe
from tastebridge.core.base.packing import Packed, pack
from tastebridge.core.stages.evaluation.fallback_share import OF_USERS, fallback_shares
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Measures
from tastebridge.core.stages.evaluation.split import SmallSplit
from tastebridge.core.stages.evaluator import Evaluator, meanings_of
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.store.cache import CacheEntry
from tastebridge.core.store.cache_keys import code_version
from tastebridge.core.store.stage_cache import StageCache, components_in
from tastebridge.core.workflows.cluster.payload import Payload
from tastebridge.core.workflows.experiments.trial_result import WEIGHT_EDGES, TrialResult, curve_axes_of, curves_of


class Work(Config):
    """Models by label, and how to measure them."""

    evaluator: Choice[Evaluator]
    models: dict[str, Choice[Method]]

    def code_versions(self) -> list[str]:
        return [code_version(choice) for choice in (self.evaluator, *self.models.values())]


@dataclass(frozen=True)
class Outcome:
    label: str
    result: Packed | None = None
    error: str | None = None
    trained: tuple[CacheEntry, ...] = ()
    used: tuple[str, ...] = ()
    """The keys of the stages that the trial trained or reused."""


@dataclass(frozen=True)
class Job:
    """Trials of one split for a worker, with the cached stages that they may need."""

    position: int
    split: SmallSplit
    work: dict[str, Any]
    code_versions: list[str]
    stages: dict[str, Packed]
    seed: int
    threads: int


def evaluate(choice: Choice[Method], fold: Fold, evaluator: Evaluator, context: Context) -> Measures:
    """Fit on a fold's training data and measure on its test rows."""
    return _fit_and_measure(choice, fold, evaluator, context)[1]


def run_trials(work: Work, fold: Fold, context: Context, cache: StageCache) -> Iterator[Outcome]:
    context = replace(context, cache=cache)
    for label, choice in work.models.items():
        result, error = None, None
        try:
            result = pack(_result(choice, fold, work.evaluator.build(), context))
        except Exception as failure:  # One failed trial must not cost the others.
            error = describe(failure)
        trained, used = cache.take_news()
        yield Outcome(label, result, error, tuple(trained), tuple(used))


def run_job(payload: Payload, job: Job) -> list[Outcome]:
    try:
        work = validate(Work, job.work, catalog=payload.catalog)
    except TastebridgeError as error:
        raise TastebridgeError(f"a worker lacks a plugin or a file that is here: {error}") from None
    if work.code_versions() != job.code_versions:
        raise TastebridgeError(
            "a worker's code differs from this machine's: install the same Tastebridge, plugins, "
            "numpy, scipy and numba on each, and restart the workers"
        )
    fold = Fold(payload.open(), job.split.expanded())
    return list(run_trials(work, fold, Context(job.seed, job.threads), StageCache(job.stages.get)))


def _fit_and_measure(
    choice: Choice[Method], fold: Fold, evaluator: Evaluator, context: Context
) -> tuple[Method, Measures]:
    with one_blas_thread():
        predictor = Predictor.fit(choice, fold.training, context)
        measures = evaluator.measure(predictor, fold, context)
    if OF_USERS not in measures.totals:  # An evaluator may do all of its measuring by itself.
        measures = replace(measures, totals=measures.totals | fallback_shares(predictor, fold, of_ratings=False))
    return predictor.method, measures


def _result(choice: Choice[Method], fold: Fold, evaluator: Evaluator, context: Context) -> TrialResult:
    started = time.perf_counter()
    with _warnings() as warnings:
        method, measures = _fit_and_measure(choice, fold, evaluator, context)
    raters = fold.training.target.counts("users") > 0
    weights = {
        criterion: np.histogram(np.clip(column[raters], 0, 1), WEIGHT_EDGES)[0]
        for criterion, column in method.criterion_weights().items()
        if method.uses_criteria
    }
    # Before fitting too: a method that tried the source and set it aside has still had its use.
    untrained = choice.build()
    had = {
        "source": fold.data.sources and (method.uses_sources or untrained.uses_sources),
        "criteria": fold.data.target.criteria and (method.uses_criteria or untrained.uses_criteria),
    }
    extras = [name for name, used in had.items() if used]
    seconds, ratio = time.perf_counter() - started, len(fold.test) / len(fold.training.target)
    meanings, axes = meanings_of(measures, evaluator.config), curve_axes_of(part for _, part in components_in(method))
    summary, curves = method.summary(), curves_of(method)
    return TrialResult(measures, seconds, ratio, extras, summary, curves, weights, warnings, meanings, axes)


@contextlib.contextmanager
def _warnings() -> Iterator[list[str]]:
    """Holds back this thread's warnings. The runner gives them, so a user hears them from a worker or the cache too."""
    heard: list[str] = []
    thread, logger = threading.get_ident(), logging.getLogger("tastebridge")

    def listen(record: logging.LogRecord) -> bool:
        if record.thread != thread or record.levelno < logging.WARNING:
            return True
        if record.getMessage() not in heard:
            heard.append(record.getMessage())
        return False

    logger.addFilter(listen)
    try:
        yield heard
    finally:
        logger.removeFilter(listen)
