"""From files or frames to a numbered dataset."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from tastebridge.core.arrays import Rows
from tastebridge.core.config import Config, OneOrMore, invalid
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.demo import DEMO_PREFIX, demo_table
from tastebridge.core.data.ids import Ids, Labels, linked_id
from tastebridge.core.data.overlap import count_common, ids_of, lookalike_warning, no_overlap_error, spelling_warnings
from tastebridge.core.data.parts import files_in, joined_parts, stacked_ids
from tastebridge.core.data.pruning import k_core_rows, only_rows
from tastebridge.core.data.ratings import Ratings, Side, other
from tastebridge.core.diagnosis.values import missing_code_warnings
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.reading import RatingsFile, read_links, read_ratings, read_titles
from tastebridge.core.reading.records import IdColumn, RatingRecords

log = logging.getLogger("tastebridge")
LARGEST_RATING = 1e12


class DatasetSpec(Config):
    target: RatingsFile | tuple[RatingsFile, ...]
    """Several are the parts of one domain."""
    source: OneOrMore[RatingsFile] = ()
    shared: Side = "users"
    min_ratings: int = Field(default=1, ge=1, description="Drop the target's users and items with fewer, repeatedly")

    @field_validator("target", mode="before")
    @classmethod
    def _read_target_settings(cls, given: object, info: ValidationInfo) -> object:
        """Not left to the union, which would report each mistake once for each of its members."""
        parts = as_list(given)
        if len(parts) > 1:
            files = TypeAdapter(tuple[RatingsFile, ...]).validate_python(parts, context=info.context)
        else:
            files = (RatingsFile.model_validate(parts[0] if parts else given, context=info.context),)
        if any(file.links for file in files):
            raise invalid("links belong to a source: they give its ids the target's spelling", key="links")
        return files if len(files) > 1 else files[0]

    @field_validator("source", mode="before")
    @classmethod
    def _tell_rows_from_sources(cls, given: object) -> object:
        return as_list(given)

    @property
    def target_parts(self) -> tuple[RatingsFile, ...]:
        return self.target if isinstance(self.target, tuple) else (self.target,)


def as_list(given: object) -> Sequence[object]:
    """One table or several, as a list of tables. A list of rows is one table; any other list is several."""
    if not isinstance(given, list | tuple):
        return [given]
    first = given[0] if given else None
    if isinstance(first, dict) and len(first) > 1 and first.keys().isdisjoint(RatingsFile.model_fields):
        first = list(first.values())
    return [given] if isinstance(first, list | tuple) and first and np.isscalar(first[0]) else given


def read_domain(*parts: RatingsFile) -> RatingRecords:
    """Read files, and folders of them, as one domain."""
    return joined_parts([_read_file(file) for part in parts for file in files_in(part)])


def _read_file(file: RatingsFile) -> RatingRecords:
    """Read a file, or one of the generated tables that paths such as `demo:music` name."""
    if file.path is None or not file.path.name.startswith(DEMO_PREFIX):
        return read_ratings(file)
    table = demo_table(file.path.name.removeprefix(DEMO_PREFIX))
    return replace(read_ratings(file.model_copy(update={"path": None, "data": table})), origin=file.path.name)


def load_dataset(spec: DatasetSpec, held_out: Sequence[RatingsFile] = ()) -> tuple[Dataset, Labels]:
    """Read and number a dataset. Rows of `held_out` files join the target, marked in its `parts`."""
    domains, shared = Domains.read(spec, held_out), spec.shared
    target, *sources = domains.records
    for source in sources:
        if problem := no_overlap_error(source, target, shared):
            raise TastebridgeError(problem)
        overlap = count_common(ids_of(source, shared), ids_of(target, shared))
        log.info(f"{source.origin} and {target.origin} share {overlap:,} {shared}.")
        if problem := lookalike_warning(source, target, shared):
            log.warning(problem)
    for records in domains.records:
        for problem in (*missing_code_warnings(records), *spelling_warnings(records)):
            log.warning(f"{records.origin}: {problem}")
    return domains.numbered()


@dataclass(frozen=True)
class Domains:
    """The rows and titles of the target and then of each source, with links applied."""

    records: list[RatingRecords]
    titles: list[dict[str, str]]
    shared: Side
    parts: Rows | None
    links: tuple[dict[str, str] | None, ...]

    @classmethod
    def read(cls, spec: DatasetSpec, held_out: Sequence[RatingsFile] = ()) -> "Domains":
        target, parts = _joined([read_domain(*spec.target_parts), *map(read_domain, held_out)])
        if spec.min_ratings > 1:
            target, parts = _pruned(target, parts, spec.min_ratings)
        domains, titles, all_links = [], [], []
        for position, files in enumerate((spec.target_parts, *((source,) for source in spec.source))):
            file = files[0]
            records = read_domain(file) if position else target
            if file.path is None:
                records = replace(records, origin=f"source {position}" if position else "the target")
            named = _titles(files, records)
            links = None
            if file.links:
                links = read_links(file.links, *(set(ids_of(each, spec.shared).names) for each in (records, target)))
                records = _linked(records, links, spec.shared)
                if spec.shared == "items":
                    named = {linked_id(name, links): title for name, title in named.items()}
            all_links.append(links)
            domains.append(records)
            titles.append(named)
        return cls(domains, titles, spec.shared, parts, tuple(all_links[1:]))

    def numbered(self) -> tuple[Dataset, Labels]:
        shared, (target, *sources) = self.shared, self.records
        shared_titles = {name: title for titles in reversed(self.titles) for name, title in titles.items()}
        shared_ids = Ids.of(
            (name for records in self.records for name in ids_of(records, shared).names),
            shared_titles if shared == "items" else None,
        )
        own_ids = [
            Ids.of(ids_of(records, other(shared)).names, titles if shared == "users" else None)
            for records, titles in zip(self.records, self.titles, strict=True)
        ]
        axes = [(shared_ids, own) if shared == "users" else (own, shared_ids) for own in own_ids]
        ratings = [numbered(target, *axes[0], parts=self.parts)]
        ratings += [numbered(source, *axis) for source, axis in zip(sources, axes[1:], strict=True)]
        return Dataset(ratings[0], tuple(ratings[1:]), shared), Labels(*axes[0], tuple(own_ids[1:]), self.links)


def _titles(files: Sequence[RatingsFile], records: RatingRecords) -> dict[str, str]:
    titles: dict[str, str] = {}
    # Parts often share one file of titles, which is read once.
    for file in {file.titles.path or id(file.titles): file.titles for file in files if file.titles}.values():
        titles |= (named := read_titles(file))
        if named.keys().isdisjoint(records.items.names):
            raise TastebridgeError(
                f"{file.origin} has no title for any item of {records.origin}, such as "
                f"{records.items.names[0]!r:.60}; `columns` names its `item` and `title`"
            )
    return titles


def numbered(records: RatingRecords, users: Ids, items: Ids, **fields: object) -> Ratings:
    for column in (records.values, *records.criteria.values()):
        if (
            column is not None
            and max(np.fmax.reduce(column, initial=0), -np.fmin.reduce(column, initial=0)) > LARGEST_RATING
        ):
            raise TastebridgeError(
                f"{records.origin} has a rating beyond the limit of {LARGEST_RATING:g}: is it the right column?"
            )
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


def _joined(files: list[RatingRecords]) -> tuple[RatingRecords, Rows | None]:
    first = files[0]
    if len(files) == 1:
        return first, None
    for file in files:
        if (file.values is None) != (first.values is None):
            raise TastebridgeError(f"only one of {first.origin} and {file.origin} has ratings")

    sizes = [len(file.users.codes) for file in files]
    blanks = np.full(sum(sizes[1:]), np.nan, np.float32)
    joined = replace(
        first,
        users=stacked_ids(files, "users"),
        items=stacked_ids(files, "items"),
        values=None if first.values is None else np.concatenate([f.values for f in files if f.values is not None]),
        times=None if first.times is None else np.concatenate([first.times, blanks]),
        criteria={name: np.concatenate([column, blanks]) for name, column in first.criteria.items()},
    )
    return joined, np.repeat(np.arange(len(files), dtype=np.int8), sizes)


def _pruned(target: RatingRecords, parts: Rows | None, least: int) -> tuple[RatingRecords, Rows | None]:
    """Rows of held-out files do not count: they must have no say in what is learnt."""
    counted = np.ones(len(target.users.codes), bool) if parts is None else parts == 0
    keep = k_core_rows(target, least, counted)
    if not (keep & counted).any():
        raise TastebridgeError(f"{target.origin}: min_ratings of {least:,} leaves no user and no item; lower it")
    kept, dropped = only_rows(target, keep), len(keep) - int(keep.sum())
    log.info(
        f"{target.origin}: min_ratings keeps {len(keep) - dropped:,} of {len(keep):,} rows, "
        f"with {len(kept.users.names):,} users and {len(kept.items.names):,} items."
    )
    detected = kept.detected | {"rows below min_ratings": str(dropped)}
    return replace(kept, detected=detected), None if parts is None else parts[keep]


def _linked(source: RatingRecords, links: dict[str, str], shared: Side) -> RatingRecords:
    """Give the source's shared side the target's ids."""
    column = ids_of(source, shared)
    renamed = [linked_id(name, links) for name in column.names]
    ids = Ids.of(renamed)
    column = IdColumn(ids.rows(renamed)[column.codes], ids.names)
    return replace(source, users=column) if shared == "users" else replace(source, items=column)
