"""Everyone's lists as a folder of Parquet parts. A model of a sample folds the users in, a partition at a time."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.ids import UNKNOWN
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.data.stored_events import StoredEvents
from tastebridge.core.data.user_sample import UserSample, user_hashes
from tastebridge.core.model.lists import ListPlan
from tastebridge.core.model.query import Query
from tastebridge.core.project.project import Project
from tastebridge.core.workflows.cluster.histories import numbered_histories, with_stored_events
from tastebridge.core.workflows.cluster.jobs import Jobs, require_shared, scratch_folder
from tastebridge.core.workflows.cluster.list_folder import list_folder, write_part, write_parts
from tastebridge.core.workflows.cluster.partitions import PARTITION_SIZE, Partitions, partition
from tastebridge.core.workflows.cluster.pieces import checked_dataset, files_by_domain, pieces_of
from tastebridge.core.workflows.cluster.recommending import recommend_on
from tastebridge.core.workflows.cluster.workers import Workers

log = logging.getLogger("tastebridge")


def write_lists(
    project: Project,
    name: str,
    output: str | Path,
    n: int | None = None,
    *,
    workers: Workers | None = None,
    dataset: object = None,
    partition_size: int = PARTITION_SIZE,
    scratch: str | Path | None = None,
    domain: str | None = None,
    **more: Any,
) -> None:
    """Write a list for every user to the folder `output`. `more` are the filters and rules of a `Query`.

    A model of a sample reads its files again, or those of `dataset`. `scratch` is by default beside the output.
    """
    if asked := {key for key in ("users", "history", "attributes") if more.get(key) is not None}:
        raise TastebridgeError(f"`write_lists` is for every user, so it takes no `{min(asked)}`")
    if partition_size < 1:
        raise TastebridgeError("a partition must have at least one event")
    version = project.store.models.find(name)
    model, workers, context = project.load(name).within(domain), workers or Workers(), project.context()
    if model.labels.sample is None:
        if dataset is not None:
            raise TastebridgeError(f"'{name}' holds all of its users' events, so it reads no dataset")
        users = model.user_ids(None)
        write_parts(recommend_on(workers, model, users, n, context=context, catalog=project.catalog, **more), output)
        return

    spec = checked_dataset(project.dataset(dataset or project.store.runs.get(version.run).config["dataset"]))
    final = Path(output).expanduser().resolve()
    _require_usable(spec, len(model.predictor.data.domains), final)
    plan, pieces = model.plan(Query([], n, **more), context), pieces_of(spec, partition_size)
    amendments = project.amendments(version.name)
    with list_folder(final) as draft, scratch_folder(scratch or final.parent) as folder:
        jobs = Jobs(workers, project.catalog, context, folder)
        partitions, _ = partition(jobs, pieces, partition_size, amendments.are_forgotten, UserSample(0, 0))
        work = [*enumerate(_by_partition(amendments.events, partitions))]
        count = sum(jobs.run(partial(_write_partition, partitions, draft), plan, work, "Recommending"))
    log.info(f"Wrote the lists of {counted(count, 'users')} to {output}.")


def _require_usable(spec: DatasetSpec, domain_count: int, output: Path) -> None:
    if len(domains := files_by_domain(spec)) != domain_count:
        raise TastebridgeError(f"the model has {domain_count - 1} sources, and the dataset {len(domains) - 1}")
    for file in (file for files in domains for file in files):
        if output.is_relative_to(Path(file.origin).resolve()):
            raise TastebridgeError(f"{output} is among the events in {file.origin}: give --output another name")


def _by_partition(stored: StoredEvents | None, partitions: Partitions) -> list[StoredEvents | None]:
    if stored is None:
        return [None] * partitions.count
    users = stored.records.users
    numbers = user_hashes(users.names, partitions.seed)[users.codes] % partitions.count
    return [stored.take(numbers == number) for number in range(partitions.count)]


def _write_partition(
    partitions: Partitions, folder: Path, plan: ListPlan, job: tuple[int, StoredEvents | None], context: Context
) -> int:
    """`plan` is for no users. Gives the number of the partition's."""
    require_shared(folder)
    (number, stored), data, labels = job, plan.predictor.data, plan.labels
    history, users = numbered_histories(with_stored_events(partitions.read(number), stored, data.names), data, labels)
    if len(users):
        rows = np.where(history.known("users"), np.arange(len(users)), UNKNOWN).astype(np.int32)
        # These histories are whole, in the sample or not.
        labels = replace(labels, users=users, fitted_users=labels.users, sample=None)
        folded = replace(plan, predictor=plan.predictor.with_history(history, "users", context), labels=labels)
        write_part(folded.for_users(users.names, rows).batches(context), folder, number)
    return len(users)
