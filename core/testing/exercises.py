"""How a component of each stage is put to work, and what its answers must look like."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import Config
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.data.data_source import ADDRESS, DataSource
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.scoring.biases import fit_biases
from tastebridge.core.scoring.candidates import Candidates
from tastebridge.core.stages.aggregator import Aggregator
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Metric
from tastebridge.core.stages.evaluation.predictions import Predictions
from tastebridge.core.stages.evaluation.ranks import rank_relevant
from tastebridge.core.stages.evaluation.split import Split
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.stages.method import EXTRAS, FactorMethod, Method
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.stages.selection import Selection
from tastebridge.core.testing.samples import COLD, first_rows, sample_datasets, with_item_attributes

Inputs = tuple[Any, ...]
_NEWCOMERS = 4


@dataclass(frozen=True)
class Output:
    name: str
    value: Any
    shape: tuple[int, ...]
    kind: Any = np.floating
    blanks: bool = False
    """Whether some of it may be NaN."""


@dataclass(frozen=True)
class Rule:
    """Something else that the stage promises. Rules come after the answers that they are computed from."""

    holds: bool | np.bool_
    fault: str


Observations = Iterator[Output | Rule]


class Exercise(ABC):
    @abstractmethod
    def cases(self, component: Any) -> dict[str, Inputs]: ...

    def fit(self, component: Any, inputs: Inputs, context: Context) -> None:
        if hasattr(component, "fit"):
            component.fit(*inputs, context)

    @abstractmethod
    def findings(self, component: Any, inputs: Inputs, context: Context) -> Observations: ...


def _close(one: Any, other: Any) -> bool:
    return np.allclose(one, other, rtol=1e-3, atol=1e-3, equal_nan=True)


def _accepted(component: Method | Evaluator | Reranker, samples: dict[str, Dataset]) -> dict[str, Inputs]:
    cases: dict[str, Inputs] = {}
    refusal = None
    for label, data in samples.items():
        try:
            component.check(data)
            cases[label] = (data,)
        except TastebridgeError as error:
            refusal = refusal or error
    if not cases:
        raise TastebridgeError(f"it refuses every sample dataset: {refusal}")
    return cases


class LatentModelExercise(Exercise):
    def cases(self, component: LatentModel) -> dict[str, Inputs]:
        samples = sample_datasets()
        labels = ["shared users", "shared items"] + ([] if component.predicts_ratings else ["no ratings"])
        return {label: (samples[label].target,) for label in labels}

    def findings(self, component: LatentModel, inputs: Inputs, context: Context) -> Observations:
        (ratings,), factors = inputs, component.factors
        width = factors.users.shape[1]
        yield Output("factors.users", factors.users, (ratings.user_count, width))
        yield Output("factors.items", factors.items, (ratings.item_count, width))
        for side in ("users", "items"):
            history = first_rows(ratings.by(side), _NEWCOMERS, COLD - 1).by(side)
            yield Output(f"fold_in of {side}", component.fold_in(history, side, context), (_NEWCOMERS, width))
            if component.takes_prior():
                yield from _near_prior(component, ratings, side, context)


def _near_prior(fitted: LatentModel, ratings: Ratings, side: Side, context: Context) -> Observations:
    """The priors are the trained vectors in reverse order: on the right scale, but not what the ratings ask for."""
    priors, held = fitted.factors.vectors(side)[::-1].copy(), ratings.counts(side) > 0
    held[::2] = False
    model = type(fitted)(fitted.config)
    model.fit_near(ratings, side, priors, held, 1.0, context)
    vectors = model.factors.vectors(side)
    yield Output(f"fit_near of {side}", vectors, priors.shape)
    yield Rule(_close(vectors[held], priors[held]), f"fit_near with a pull of 1 leaves {side} away from their priors")


class SelectionExercise(Exercise):
    def cases(self, component: Selection) -> dict[str, Inputs]:
        counts = np.random.default_rng(0).integers(1, 60, (2, 50))
        return {"varied counts": tuple(counts), "equal counts": tuple(np.full((2, 20), 30))}

    def findings(self, component: Selection, inputs: Inputs, context: Context) -> Observations:
        yield Output("select", component.select(inputs[0], inputs[1], context), inputs[0].shape, np.bool_)


class MapperExercise(Exercise):
    def cases(self, component: Mapper) -> dict[str, Inputs]:
        def vectors(rows: int, source_width: int, target_width: int) -> Inputs:
            generator = np.random.default_rng(0)
            source = generator.normal(size=(rows, source_width))
            target = source @ generator.normal(size=(source_width, target_width))
            return source.astype(np.float32), target.astype(np.float32)

        source, target = vectors(40, 5, 5)
        source[:, -1] = target[:, -1] = 0
        return {"a wider target": vectors(40, 5, 7), "few rows": vectors(3, 7, 5), "no biases": (source, target)}

    def findings(self, component: Mapper, inputs: Inputs, context: Context) -> Observations:
        source, target = inputs
        mapped, alone = component.map(source), component.map(source[:1])
        yield Output("map", mapped, target.shape)
        yield Output("map of one row", alone, target[:1].shape)
        yield Rule(_close(alone, mapped[:1]), "a row maps differently alone and among others")


class AggregatorExercise(Exercise):
    def cases(self, component: Aggregator) -> dict[str, Inputs]:
        target = sample_datasets()["shared users"].target
        criteria = np.column_stack(list(target.criteria.values()))
        return {"blanks and users without ratings": (target.with_values(target.values), criteria)}

    def findings(self, component: Aggregator, inputs: Inputs, context: Context) -> Observations:
        overall, criteria = inputs
        newcomers = first_rows(overall, _NEWCOMERS, COLD - 1)  # The cold users before them have no rows.
        folded = component.fold_in(newcomers, criteria[: len(newcomers)], context)
        for name, weights, count in (
            ("weights", component.weights, overall.user_count),
            ("fold_in", folded, _NEWCOMERS),
        ):
            yield Output(name, weights, (count, criteria.shape[1]))
            yield Rule((weights >= 0).all(), f"{name} has negative entries")
            yield Rule(_close(weights.sum(axis=1), 1), f"some rows of {name} do not sum to one")
        yield Output("population", component.population(), (3, criteria.shape[1]))


class _Baseline(FactorMethod):
    name = "baseline"

    def fit(self, data: Dataset, context: Context) -> None:
        self.factors = fit_biases(data.target).as_factors()


class EvaluatorExercise(Exercise):
    def cases(self, component: Evaluator) -> dict[str, Inputs]:
        samples = {label: data for label, data in sample_datasets().items() if data.target.values is not None}
        if files := len(component.held_out_files()):
            for label, data in samples.items():
                parts = np.maximum(np.arange(len(data.target)) % (files + 4) - 3, 0).astype(np.int8)
                samples[label] = data.with_target(replace(data.target, parts=parts))
        return _accepted(component, samples)

    def findings(self, component: Evaluator, inputs: Inputs, context: Context) -> Observations:
        (data,) = inputs
        splits = list(component.splits(data, context))
        for number, split in enumerate(splits, start=1):
            yield Output(f"train of split {number}", split.train, (len(data.target),), np.bool_)
            yield Output(f"test of split {number}", split.test, (len(data.target),), np.bool_)
        yield Rule(bool(splits), "there are no splits")
        yield Rule(all(split.train.any() and split.test.any() for split in splits), "a split has an empty part")
        fold = Fold(data, splits[0])
        measures = component.measure(Predictor.fit(Choice(_Baseline, Config()), fold.training, context), fold, context)
        for name, metric in measures.per_user.items():
            yield Output(f"the metric {name}", np.asarray(metric.values, float), measures.users.shape)


class MetricExercise(Exercise):
    def cases(self, component: MetricFormula) -> dict[str, Inputs]:
        """Each is a dataset, a list length and a number of sampled negatives."""
        rated = sample_datasets()["shared users"]
        if component.judges == "ratings":
            return {"ratings": (rated, 5, None)}
        return {"full lists": (rated, 5, None), "lists that run out": (rated, 100, None), "sampled": (rated, 5, 9)}

    def findings(self, component: MetricFormula, inputs: Inputs, context: Context) -> Observations:
        yield Rule(component.judges in ("ratings", "lists"), "`judges` is neither 'ratings' nor 'lists'")
        yield Rule(component.higher_is_better in (True, False, None), "`higher_is_better` is not True, False or None")
        yield Rule(component.name == component.name.lower() and "@" not in component.name, "its name has capitals or @")
        predictions = self._predictions(component, inputs, context)
        shown = (predictions.lists,) if component.judges == "lists" else (predictions.predicted, predictions.actual)
        before = fingerprint(shown)
        found = component.measure(predictions)
        yield Rule(fingerprint(shown) == before, "it wrote to the predictions, which other metrics share")
        if not isinstance(found, Metric):
            yield Output("measure's figure", np.asarray(found, float), ())
            return
        yield Output("measure's values", np.asarray(found.values, float), predictions.users.shape)
        yield Output("measure's weights", np.asarray(found.weights, float), predictions.users.shape)
        yield Rule((found.weights >= 0).all() and found.weights.any(), "its weights are negative, or all zero")

    def _predictions(self, component: MetricFormula, inputs: Inputs, context: Context) -> Predictions:
        """Of the biases, on every fourth row. Some of those users have no relevant item."""
        data, k, negatives = inputs
        test = np.arange(len(data.target)) % 4 == 0
        fold = Fold(data, Split(~test, test))
        predictor = Predictor.fit(Choice(_Baseline, Config()), fold.training, context)
        users, ranks = np.flatnonzero(fold.test.counts("users")), None
        if component.judges == "lists":
            ranks = rank_relevant(predictor, fold, users, fold.test.rated >= 4, False, k, context)
        return Predictions(predictor, fold, context, users, k, negatives, ranks)


class MethodExercise(Exercise):
    def cases(self, component: Method) -> dict[str, Inputs]:
        return _accepted(component, sample_datasets())

    def findings(self, component: Method, inputs: Inputs, context: Context) -> Observations:
        (data,) = inputs
        yield from _scores(component, data.target, "", context)
        yield from _vectors(component, data.target, "")
        yield from _similar(component, data, context)
        sides: tuple[Side, ...] = ("users", "items")
        for side in sides:
            named = component.attribute_reasons(side, COLD + 1, np.arange(3, dtype=np.int32))
            yield Rule([*map(type, named)] == [list] * 3, "attribute_reasons is not a list for each item")
        notes = component.item_notes(np.arange(data.target.item_count, dtype=np.int32))
        yield Rule([*map(type, notes)] == [str] * data.target.item_count, "item_notes is not a text for each item")
        users, items = data.target.users, data.target.items
        with contextlib.suppress(UnsupportedError):
            yield Output("spread", component.spread(users, items, context), users.shape, blanks=True)
        if weights := component.criterion_weights():
            table = np.column_stack(list(weights.values()))
            yield Output("criterion_weights", table, (data.target.user_count, len(weights)))
            for part in component.criterion_ratings(users, items, context):
                yield Output("criterion_ratings", part, (len(users), len(weights)), blanks=True)
        yield Rule(component.uses_criteria or not weights, "it has criterion weights, but uses_criteria is False")
        for extra in EXTRAS:
            yield Rule(isinstance(component.without(extra), Method), f"without('{extra}') gives no method")
        before = component.predict(users, items, context)
        for side in ("users", "items"):
            domains = (data.target, *(data.sources if side == data.shared else ()))
            target, *sources = (first_rows(domain.by(side), _NEWCOMERS, COLD - 1).by(side) for domain in domains)
            with contextlib.suppress(UnsupportedError):
                newcomers = component.fold_in(Dataset(target, tuple(sources), data.shared), side, context)
                yield from _scores(newcomers, target, f" after fold_in of {side}", context)
                yield from _vectors(newcomers, target, f" after fold_in of {side}")
        yield Rule(_close(component.predict(users, items, context), before), "fold_in changed the method itself")
        if component.fits_columns() and data.target.values is not None:
            yield from _columns(component, data, context)


def _vectors(method: Method, target: Ratings, when: str) -> Observations:
    with contextlib.suppress(UnsupportedError):
        items = method.vectors_of("items")
        yield Output(f"vectors of items{when}", items, (target.item_count, np.shape(items)[-1]))
        yield Output(f"vectors of users{when}", method.vectors_of("users"), (target.user_count, items.shape[1]))


def _similar(method: Method, data: Dataset, context: Context) -> Observations:
    items = np.arange(data.target.item_count)
    for place, domain in enumerate(data.domains if data.shared == "users" else data.domains[:1]):
        item = int(domain.counts("items").argmax())
        before = sum(earlier.item_count for earlier in data.domains[:place])
        for allowed in (items >= 0, items % 3 == 0):
            if (found := method.similar_to(before + item, 3, allowed, context)) is None:
                continue
            yield Rule(isinstance(found, SparseMatrix) and found.shape == (1, len(items)), "similar_to is no one row")
            yield Output("similar_to", found.values, found.columns.shape)
            yield Rule(np.isin(items, found.columns).sum() == len(found), "similar_to repeats or invents an item")
            eligible = allowed & ((items != item) | (place > 0))
            yield Rule(eligible[found.columns].sum() >= min(3, eligible.sum()), "similar_to has too few allowed items")


def _columns(component: Method, data: Dataset, context: Context) -> Observations:
    """The columns are the ratings, and their mirror image with some blanks."""
    target = data.target
    columns = np.column_stack([target.rated, sum(target.scale) - target.rated])
    columns[::7, 1] = np.nan
    method = type(component)(component.config)
    method.fit_columns(data, columns, context)
    predicted = method.predict_columns(target.users, target.items, context)
    yield Output("predict_columns", predicted, columns.shape, blanks=True)
    with contextlib.suppress(UnsupportedError):
        yield Output("leave_one_out", method.leave_one_out(context), columns.shape, blanks=True)
    with contextlib.suppress(UnsupportedError):
        history = data if data.shared == "users" else Dataset(target, shared=data.shared)
        folded = method.fold_in_columns(history, columns, "users", context)
        predicted = folded.predict_columns(target.users, target.items, context)
        yield Output("predict_columns after fold_in_columns", predicted, columns.shape, blanks=True)


def _scores(method: Method, target: Ratings, when: str, context: Context) -> Observations:
    shape = target.shape
    everyone = np.arange(shape[0], dtype=np.int32)
    users, items = np.indices(shape, np.int32).reshape(2, -1)
    scores, rows = method.score(users, items, context), method.score_all(everyone, shape[1], context)
    yield Output(f"predict{when}", method.predict(users, items, context), users.shape, blanks=True)
    yield Output(f"score{when}", scores, users.shape, blanks=True)
    yield Output(f"score_all{when}", rows, shape, blanks=True)
    yield Rule(_close(rows.ravel(), scores), f"score_all and score disagree{when}")
    if (factors := method.ranking_factors()) is not None:
        yield Output(f"ranking_factors{when}", factors.score_all(np.arange(len(factors.users))), shape)
        yield Rule(_close(factors.score_all(everyone), rows), f"ranking_factors and score disagree{when}")
    yield from _shortlists(method, target, rows, f"shortlist{when}", context)


def _shortlists(method: Method, target: Ratings, scores: Floats, name: str, context: Context) -> Observations:
    """`scores` is users x items."""
    everyone, items = np.arange(target.user_count, dtype=np.int32), np.arange(target.item_count)
    had = np.zeros(target.shape, bool)
    had[target.events.goals.users, target.events.goals.items] = True
    for n, allowed, repeats in ((3, items >= 0, False), (3, items >= 0, True), (5, items % 3 == 0, False)):
        if (found := method.shortlist(everyone, n, allowed, repeats, context)) is None:
            continue
        yield Rule(isinstance(found, SparseMatrix) and found.shape == target.shape, f"{name} is not users x items")
        yield Rule(np.isin(found.columns, items).all(), f"{name} has an item that does not exist")
        yield Output(name, found.values, found.columns.shape, blanks=True)
        listed = np.zeros(target.shape, bool)
        listed[found.rows, found.columns] = True
        yield Rule(listed.sum() == len(found), f"{name} has an item twice for one user")
        yield Rule(_close(found.values, scores[found.rows, found.columns]), f"{name} and score disagree")
        eligible = allowed & (repeats | ~had) & ~np.isnan(scores)
        enough = (listed & eligible).sum(axis=1) >= np.minimum(eligible.sum(axis=1), n)
        yield Rule(enough.all(), f"{name} has too few allowed items for a list of {n}")


class DataSourceExercise(Exercise):
    def cases(self, component: DataSource) -> dict[str, Inputs]:
        return {"its own": ()}

    def findings(self, component: DataSource, inputs: Inputs, context: Context) -> Observations:
        import pyarrow as pa

        yield Rule(bool(ADDRESS.fullmatch(f"{component.name}:")), "its name is not two or more of a-z, 0-9, + and -")
        with TemporaryDirectory() as scratch:
            if (location := component.sample(folder := Path(scratch))) is None:
                return
            files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
            batches = list(component.read(location, context))
            yield Rule(all(isinstance(batch, pa.RecordBatch) for batch in batches), "it gives no record batches")
            yield Rule(any(map(len, batches)), "its sample has no rows")
            yield Rule(all(batch.schema == batches[0].schema for batch in batches), "its batches differ in schema")
            yield Rule(all(path.read_bytes() == before for path, before in files.items()), "it wrote to what it read")
            rows = sorted(repr(row) for batch in batches for row in batch.to_pylist())
            digest = np.frombuffer(fingerprint(rows).encode(), np.uint8)
            yield Output("the table", digest, digest.shape, np.uint8)
            if component.reads_file:
                absent = folder / "absent"
                with contextlib.suppress(TastebridgeError):
                    list(component.read(location.replace(scratch, str(absent)), context))
                    yield Rule(False, "it raises no TastebridgeError for a file that is not there")


class RerankerExercise(Exercise):
    def cases(self, component: Reranker) -> dict[str, Inputs]:
        return _accepted(component, {label: with_item_attributes(data) for label, data in sample_datasets().items()})

    def findings(self, component: Reranker, inputs: Inputs, context: Context) -> Observations:
        (data,) = inputs
        everything = np.arange(data.target.item_count, dtype=np.int32)[::-1]
        for user, n, most in ((COLD + 1, 5, None), (0, 5, None), (-1, 1, None), (COLD, 10, 3), (COLD, 10, 1)):
            wanted = component.candidate_count(n)
            yield Rule(
                isinstance(wanted, int | np.integer) and wanted >= n, "candidate_count is no whole number from n"
            )
            items = everything[:wanted][:most]
            scores = np.linspace(1, -1, len(items), dtype=np.float32).round(1)
            given = Candidates(n, items.copy(), scores, data, user, data, _cosines, everything >= 0)
            chosen = component.rerank(given, context)
            yield Output("rerank", chosen, (np.size(chosen),), np.integer)
            yield Rule(np.isin(chosen, items).all(), "rerank gave an item that was no candidate")
            yield Rule(len(set(chosen.tolist())) == len(chosen), "rerank gave an item twice")
            yield Rule(component.wants_more(given, chosen) in (True, False), "wants_more is neither True nor False")
        if (allowed := component.allowed(data)) is not None:
            yield Output("allowed", allowed, everything.shape, np.bool_)


def _cosines(items: Rows) -> Floats:
    """Of items on a circle."""
    return np.asarray(np.cos(items[:, None] - items), np.float32)


EXERCISES: dict[str, Exercise] = {
    LatentModel.stage: LatentModelExercise(),
    Selection.stage: SelectionExercise(),
    Mapper.stage: MapperExercise(),
    Aggregator.stage: AggregatorExercise(),
    Evaluator.stage: EvaluatorExercise(),
    MetricFormula.stage: MetricExercise(),
    Method.stage: MethodExercise(),
    Reranker.stage: RerankerExercise(),
    DataSource.stage: DataSourceExercise(),
}
