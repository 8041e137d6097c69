"""From files or frames to a numbered dataset."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tastebridge.core.config import Config, OneOrMore
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.demo import DEMO_PREFIX, demo_table
from tastebridge.core.data.ids import Ids, Labels
from tastebridge.core.data.ratings import Ratings, Side, other
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.reading import RatingsFile, read_links, read_ratings, read_titles
from tastebridge.core.reading.records import IdColumn, RatingRecords

log = logging.getLogger("tastebridge")
UNLINKED_PREFIX = "source:"


class DatasetSpec(Config):
    target: RatingsFile
    source: OneOrMore[RatingsFile] = ()
    shared: Side = "users"


def ids_of(records: RatingRecords, side: Side) -> IdColumn:
    return records.users if side == "users" else records.items


def read_domain(file: RatingsFile) -> RatingRecords:
    """Read a file, or one of the generated tables that paths such as `demo:music` name."""
    if file.path is None or not file.path.name.startswith(DEMO_PREFIX):
        return read_ratings(file)
    table = demo_table(file.path.name.removeprefix(DEMO_PREFIX))
    return replace(read_ratings(file.model_copy(update={"path": None, "data": table})), origin=file.path.name)


def load_dataset(spec: DatasetSpec, held_out: Sequence[RatingsFile] = ()) -> tuple[Dataset, Labels]:
    """Read and number a dataset. Rows of `held_out` files join the target, marked in its `parts`."""
    shared = spec.shared
    target, parts = _joined([read_domain(file) for file in (spec.target, *held_out)])
    titles = [read_titles(file.titles) if file.titles else {} for file in (spec.target, *spec.source)]
    sources = []
    for position, file in enumerate(spec.source, start=1):
        source = read_domain(file)
        if file.links:
            source, renamed = _linked(source, target, file, shared)
            if shared == "items":
                titles[position] = {renamed.get(name, ""): title for name, title in titles[position].items()}
        _require_overlap(source, target, shared)
        sources.append(source)

    domains = [target, *sources]
    shared_titles = {name: title for domain in reversed(titles) for name, title in domain.items()}
    shared_ids = Ids.of(
        (name for domain in domains for name in ids_of(domain, shared).names),
        shared_titles if shared == "items" else None,
    )
    own_ids = [
        Ids.of(ids_of(domain, other(shared)).names, domain_titles if shared == "users" else None)
        for domain, domain_titles in zip(domains, titles, strict=True)
    ]
    axes = [(shared_ids, own) if shared == "users" else (own, shared_ids) for own in own_ids]
    ratings = [numbered(target, *axes[0], parts=parts)]
    ratings += [numbered(source, *axis) for source, axis in zip(sources, axes[1:], strict=True)]
    return Dataset(ratings[0], tuple(ratings[1:]), shared), Labels(*axes[0], tuple(own_ids[1:]))


def numbered(records: RatingRecords, users: Ids, items: Ids, **fields: object) -> Ratings:
    ratings = Ratings.from_rows(
        users.rows_in(records.users),
        items.rows_in(records.items),
        (len(users), len(items)),
        records.values,
        criteria=records.criteria,
        times=records.times,
        declared_scale=records.scale,
        criterion_scales=records.criterion_scales,
        **fields,
    )
    if repeats := len(records.users.codes) - len(ratings):
        log.info(f"{records.origin}: {repeats:,} rows repeat a user and item; the latest of each pair counts.")
    return ratings


def _joined(files: list[RatingRecords]) -> tuple[RatingRecords, object]:
    first = files[0]
    if len(files) == 1:
        return first, None
    for file in files:
        if (file.values is None) != (first.values is None):
            raise TastebridgeError(f"only one of {first.origin} and {file.origin} has ratings")

    def stacked(side: Side) -> IdColumn:
        ids = Ids.of(name for file in files for name in ids_of(file, side).names)
        return IdColumn(np.concatenate([ids.rows_in(ids_of(file, side)) for file in files]), ids.names)

    sizes = [len(file.users.codes) for file in files]
    blanks = np.full(sum(sizes[1:]), np.nan, np.float32)
    joined = replace(
        first,
        users=stacked("users"),
        items=stacked("items"),
        values=None if first.values is None else np.concatenate([f.values for f in files if f.values is not None]),
        times=None if first.times is None else np.concatenate([first.times, blanks]),
        criteria={name: np.concatenate([column, blanks]) for name, column in first.criteria.items()},
    )
    return joined, np.repeat(np.arange(len(files), dtype=np.int8), sizes)


def _linked(
    source: RatingRecords, target: RatingRecords, file: RatingsFile, shared: Side
) -> tuple[RatingRecords, dict[str, str]]:
    """Give the source's shared side the target's ids. An id without a link is someone else, whatever it looks like."""
    assert file.links is not None
    column = ids_of(source, shared)
    links = read_links(file.links, set(column.names), set(ids_of(target, shared).names))
    renamed = {name: links.get(name, UNLINKED_PREFIX + name) for name in column.names}
    ids = Ids.of(renamed.values())
    column = IdColumn(ids.rows(renamed.values())[column.codes], ids.names)
    return replace(source, users=column) if shared == "users" else replace(source, items=column), renamed


def _require_overlap(source: RatingRecords, target: RatingRecords, shared: Side) -> None:
    def common(source_side: Side, target_side: Side) -> int:
        return len(set(ids_of(source, source_side).names).intersection(ids_of(target, target_side).names))

    if overlap := common(shared, shared):
        log.info(f"{source.origin} and {target.origin} share {overlap:,} {shared}.")
        return
    unshared = other(shared)
    message = (
        f"{source.origin} ({len(ids_of(source, shared).names):,} {shared}) and "
        f"{target.origin} ({len(ids_of(target, shared).names):,} {shared}) have no {shared} in common. "
    )
    if swapped := common(shared, unshared):
        message += f"{swapped:,} of them are {unshared} in {target.origin}: are its user and item columns swapped?"
    elif swapped := common(unshared, shared):
        message += f"{swapped:,} of them are {unshared} in {source.origin}: are its user and item columns swapped?"
    elif overlap := common(unshared, unshared):
        message += f"They do share {overlap:,} {unshared}: set shared to {unshared}."
    else:
        message += "If each has its own ids, give a link file."
    raise TastebridgeError(message)
