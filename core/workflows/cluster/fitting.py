"""A fit on more events than one process can hold: learnt from a sample of users, with everyone's counts of items."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tastebridge.core.base import defaults
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.memory import require_memory
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.amendments import Amendments
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.reading import IdColumn, RatingRecords
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.data.user_sample import UserSample
from tastebridge.core.model.model import Model
from tastebridge.core.project.project import Project, Trainer, train_targets
from tastebridge.core.stages.method import Method
from tastebridge.core.store.cache_keys import choices_in
from tastebridge.core.store.filters import FilterChange
from tastebridge.core.workflows.cluster.item_totals import with_item_totals
from tastebridge.core.workflows.cluster.jobs import Jobs, scratch_folder
from tastebridge.core.workflows.cluster.partitions import PARTITION_SIZE, Vocabulary, partition
from tastebridge.core.workflows.cluster.pieces import checked_dataset, pieces_of
from tastebridge.core.workflows.cluster.workers import Workers

SAMPLE_SIZE, LARGEST_SAMPLE_SIZE = 20_000_000, 100_000_000
EVENTS_PER_ITEM = 100
"""With its defaults, the default method learns neighbours and vectors from no more, even if it is given every event."""
_BYTES_PER_EVENT, _BYTES_PER_ITEM = 120, 3200  # At the peak of its fit.
log = logging.getLogger("tastebridge")


def fit_from_parts(
    project: Project,
    name: str,
    dataset: object,
    model: object = defaults.METHOD,
    *,
    workers: Workers | None = None,
    sample: int | None = None,
    partition_size: int = PARTITION_SIZE,
    scratch: str | Path = ".",
    seed: int = 0,
    kind: str = "fit",
    train: Trainer = train_targets,
    filters: FilterChange | None = None,
) -> Model:
    """`Project.fit` for Parquet files. This process holds about `sample` events, and a job `partition_size`.

    By default the sample grows with the catalogue. The workers must reach the files and the folder `scratch`.
    """
    size = SAMPLE_SIZE if sample is None else sample
    if min(size, partition_size) < 1:
        raise TastebridgeError("the sample and a partition must have at least one event")
    project.store.models.check_name(name, kind)
    spec = checked_dataset(project.dataset(dataset))
    fit = partial(project.fit, name, spec, model, seed=seed, kind=kind, filters=filters)
    pieces = pieces_of(spec, partition_size)
    rows = sum(piece.rows for piece in pieces)

    def fit_on_all(size: int) -> Model:
        log.info(f"The {rows:,} events are within the sample's size of {size:,}, so this process fits on them all.")
        return fit(train=train).within(None)

    if size >= rows:
        return fit_on_all(size)
    _require_fold_in(project.method(model))

    with scratch_folder(scratch) as folder:
        jobs = Jobs(workers or Workers(), project.catalog, project.context(seed), folder)
        are_forgotten = project.store.forgotten.test()
        users = UserSample(size / rows, seed)
        partitions, vocabularies = partition(jobs, pieces, partition_size, are_forgotten, users)
        item_count = sum(len(vocabulary.items) for vocabulary in vocabularies)
        size = _size_for_catalogue(sample, item_count, rows)
        if size >= rows:
            return fit_on_all(size)
        if size / rows > users.share:
            users = UserSample(size / rows, seed)
            partitions, vocabularies = partition(jobs, pieces, partition_size, are_forgotten, users)
        log.info(f"Partitioned {rows:,} events by user. The sample is {users.share:.2%} of the users.")

        def load(spec: DatasetSpec, amendments: Amendments) -> tuple[Dataset, Labels]:
            tables = map(_with_vocabulary, partitions.read_sample(), vocabularies)  # In the order of the domains.
            data, labels = load_dataset(spec, (), replace(amendments, events=None), lambda *_, **__: [next(tables)])
            if not len(data.target):
                raise TastebridgeError("the sample has no event of the goal: raise --sample")
            return data, replace(labels, sample=users)

        def train_and_count(
            choice: Choice[Method], datasets: Sequence[Dataset], labels: Labels, context: Context
        ) -> Model:
            return with_item_totals(train(choice, datasets, labels, context).within(None), partitions, jobs)

        fitted = fit(train=train_and_count, load=load).within(None)
    log.info(
        f"It holds the events of {counted(len(fitted.labels.users), 'users')}, and answers for others by their history "
        f"or stored events. For everyone's lists: tastebridge recommend {name} --all --output FOLDER"
    )
    return fitted


def _size_for_catalogue(asked: int | None, item_count: int, rows: int) -> int:
    """The sample's events, once the catalogue is known. It depends on the data alone, so one seed gives one model."""
    enough = min(EVENTS_PER_ITEM * item_count, rows)
    size = asked or min(max(enough, SAMPLE_SIZE), LARGEST_SAMPLE_SIZE)
    if asked is None and size > SAMPLE_SIZE:
        needed = _BYTES_PER_EVENT * size + _BYTES_PER_ITEM * item_count
        require_memory(needed, f"a sample of {size:,} events, for {item_count:,} items,", "give a lower --sample")
    if size < enough:
        log.warning(
            f"The sample has {size:,} events. With fewer than {enough:,}, personal lists from this catalogue may be "
            "less accurate than those of a fit on all the events."
        )
    return size


def _require_fold_in(choice: Choice[Method]) -> None:
    for kind in (each.component for each in choices_in(choice)):
        if issubclass(kind, Method) and kind.fold_in is Method.fold_in:
            raise TastebridgeError(f"'{kind.name}' cannot work from a new history, so it would serve only its sample")


def _with_vocabulary(records: RatingRecords, vocabulary: Vocabulary) -> RatingRecords:
    """The sample's rows, among all the items and event types, so that the model has a place for each."""
    if not len(records):
        raise TastebridgeError(f"the sample has no row of {records.origin}: raise --sample")

    def among(column: IdColumn, names: set[str]) -> IdColumn:
        ids = Ids.of(names)
        return IdColumn(ids.rows_in(column), ids.names)

    items, types = among(records.items, vocabulary.items), records.types and among(records.types, vocabulary.types)
    return replace(records, origin=f"the sample of {records.origin}", items=items, types=types)
