"""From files or frames to a numbered dataset."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.amendments import Amendments
from tastebridge.core.data.dataset import Dataset, default_name
from tastebridge.core.data.diagnosis.times import time_warnings
from tastebridge.core.data.diagnosis.values import missing_code_warnings
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.named_domains import NamedDomain, compared_pairs, read_named_domains, with_own_rows
from tastebridge.core.data.numbering import DomainFiles, goal_types, numbered
from tastebridge.core.data.overlap import count_common, ids_of, lookalike_warning, no_overlap_error, spelling_warnings
from tastebridge.core.data.parts import joined_parts, read_parts, with_held_out
from tastebridge.core.data.pruning import k_core_rows
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.data.reading.records import RatingRecords
from tastebridge.core.data.spec import DatasetSpec

log = logging.getLogger("tastebridge")
_NONE = Amendments()
PartsReader = Callable[..., list[RatingRecords]]
"""As `read_parts`."""


def load_dataset(
    spec: DatasetSpec,
    held_out: Sequence[RatingsFile] = (),
    amendments: Amendments = _NONE,
    read: PartsReader = read_parts,
) -> tuple[Dataset, Labels]:
    """Read and number a dataset. Rows of `held_out` files join the target, marked in its `parts`."""
    domains, shared = read_domains(spec, held_out, log.info, amendments, read), spec.shared
    tables = [domain.records for domain in domains]
    for source, target in ((tables[one], tables[other]) for one, other in compared_pairs(spec, tables)):
        if problem := no_overlap_error(source, target, shared):
            raise TastebridgeError(problem)
        overlap = count_common(ids_of(source, shared), ids_of(target, shared))
        log.info(f"{source.origin} and {target.origin} share {counted(overlap, shared)}.")
        if problem := lookalike_warning(source, target, shared):
            log.warning(problem)
    for records in tables:
        for problem in (*missing_code_warnings(records), *spelling_warnings(records), *time_warnings(records)):
            log.warning(f"{records.origin}: {problem}")
    return numbered(domains, shared)


def read_domains(
    spec: DatasetSpec,
    held_out: Sequence[RatingsFile] = (),
    report: Callable[[str], None] = lambda line: None,
    amendments: Amendments = _NONE,
    read: PartsReader = read_parts,
) -> list[DomainFiles]:
    """The targets, then each source. `report` gets a line on how each file was read."""

    def read_domain(*files: RatingsFile, is_whole: bool = True) -> RatingRecords:
        parts = read(files, is_whole=is_whole)
        for part in parts:
            report(part.summary())
        # A file with links spells its users in its own way, and is seen to once they are applied.
        is_linked = files[0].links and spec.shared == "users"
        return joined_parts(parts) if is_linked else amendments.remembered_rows(joined_parts(parts))

    def finished(domain: NamedDomain, held_out: Sequence[RatingsFile]) -> DomainFiles:
        records, parts = domain.records, None
        if held_out:
            tests = [read_domain(file, is_whole=False) for file in held_out]
            records, parts = with_held_out(records, tests, domain.goal)
        if spec.min_ratings > 1:
            records, parts = _pruned(records, parts, spec.min_ratings)
        files = DomainFiles.read(domain.files, records, f"'{domain.files[0].name}'" if spec.data else "the target")
        return replace(files, parts=parts, goal=goal_types(records, domain.goal))

    if spec.data:
        named = read_named_domains(spec, read_domain)
    else:
        records = read_domain(*spec.target_parts)
        named = [NamedDomain(spec.target_parts, records, goal_types(records, spec.goal))]
    every = [*named, *(NamedDomain([file], read_domain(file)) for file in spec.source)]
    names = [domain.files[0].name or default_name(place) for place, domain in enumerate(every)]
    tables = amendments.with_events([domain.records for domain in every], names)
    named = [replace(domain, records=records) for domain, records in zip(named, tables, strict=False)]
    domains = [finished(domain, () if place else held_out) for place, domain in enumerate(named)]
    domains = with_own_rows(domains, named, spec.shared)
    for number, (file, records) in enumerate(zip(spec.source, tables[len(named) :], strict=True), start=1):
        source = DomainFiles.read([file], records, f"source {number}")
        if file.links:
            source = source.linked(file.links, domains[0], spec.shared)
            source = replace(source, records=amendments.remembered_rows(source.records))
        domains.append(source)
    return [amendments.remembered_tables(domain, spec.shared) for domain in domains]


def _pruned(target: RatingRecords, parts: Rows | None, least: int) -> tuple[RatingRecords, Rows | None]:
    """Rows of held-out files do not count: they must have no say in what is learnt."""
    is_own = np.ones(len(target.users.codes), bool) if parts is None else parts == 0
    keep = k_core_rows(target, least, is_own)
    if not (keep & is_own).any():
        raise TastebridgeError(f"{target.origin}: min_ratings of {least:,} leaves no user and no item; lower it")
    kept, dropped = target.take(keep), len(keep) - int(keep.sum())
    log.info(
        f"{target.origin}: min_ratings keeps {len(keep) - dropped:,} of {counted(len(keep), 'rows')}, "
        f"with {counted(len(kept.users.names), 'users')} and {counted(len(kept.items.names), 'items')}."
    )
    detected = kept.detected | {"rows below min_ratings": str(dropped)}
    return replace(kept, detected=detected), None if parts is None else parts[keep]
