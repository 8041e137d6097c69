"""A dataset's `data`: domains that are named by the user or by a column, any of which can be a target."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.events import Side, other
from tastebridge.core.data.numbering import DomainFiles, goal_types
from tastebridge.core.data.overlap import count_common, ids_of
from tastebridge.core.data.parts import joined_parts
from tastebridge.core.data.reading import RatingRecords, RatingsFile
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.spec import DatasetSpec, DomainsFile

MAX_DOMAINS = 50
log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class NamedDomain:
    files: Sequence[RatingsFile]
    """Those that hold its rows, each with the domain's name and the tables that describe its users and items."""
    records: RatingRecords
    goal: tuple[str, ...] = ()


def read_named_domains(spec: DatasetSpec, read: Callable[..., RatingRecords]) -> list[NamedDomain]:
    """The targets and then the others. `read` reads files as one table."""
    parts: dict[str, list[tuple[Sequence[DomainsFile], RatingRecords]]] = {}
    for name in dict.fromkeys(file.name for file in spec.data):
        files = [file for file in spec.data if file.name == name]
        if name:
            found = {name: read(*(_without_domain_column(file) for file in files))}
        else:
            found = _split_by_domain([read(file) for file in files])
        for domain, records in found.items():
            parts.setdefault(domain, []).append((files, records))
    tables = {_spelt(name, parts): dict(given) for name, given in spec.domains.items()}
    targets = [_spelt(name, parts) for name in spec.targets] or list(parts)
    domains = []
    for name in dict.fromkeys([*targets, *parts]):
        own = {"name": name} | {key: table for key, table in tables.get(name, {}).items() if table}
        files = [file.model_copy(update=own) for group, _ in parts[name] for file in group]
        domains.append(NamedDomain(files, joined_parts([records for _, records in parts[name]])))
    return _with_goals(domains, spec.goal, len(targets))


def _without_domain_column(file: DomainsFile) -> DomainsFile:
    return file.model_copy(update={"columns": file.columns | {"domain": None}})


def _spelt(name: str, names: Iterable[str]) -> str:
    spellings = {plain(each): each for each in names}
    if plain(name) not in spellings:
        raise TastebridgeError(unknown("domain", name, spellings.values()))
    return spellings[plain(name)]


def _split_by_domain(tables: Sequence[RatingRecords]) -> dict[str, RatingRecords]:
    """In the order of the domains' names."""
    found: dict[str, list[RatingRecords]] = {}
    for records in tables:
        if (column := records.domains) is None:
            raise TastebridgeError(
                f"{records.origin} has no `domain` column: name it with `columns: {{domain: NAME}}`, "
                "or name the file's domain, as in `--data books=FILE`"
            )
        if len({*found, *column.names}) > MAX_DOMAINS:
            raise TastebridgeError(
                f"{records.origin} has {len({*found, *column.names}):,} domains, such as {column.names[-1]!r:.60}, "
                f"and the limit is {MAX_DOMAINS}: is it the right column?"
            )
        for code, name in enumerate(column.names):
            own = _without_blank_columns(records.take(column.codes == code))
            found.setdefault(name, []).append(replace(own, origin=f"{records.origin} ({name})", domains=None))
    return {name: joined_parts(found[name]) for name in sorted(found)}


def _without_blank_columns(records: RatingRecords) -> RatingRecords:
    """In a table of several domains, one may have ratings or criteria that another lacks."""
    if records.values is not None and np.isnan(records.values).all():
        return replace(records, values=None, scale=None, criteria={}, criterion_scales={})
    criteria = {name: column for name, column in records.criteria.items() if not np.isnan(column).all()}
    scales = {name: scale for name, scale in records.criterion_scales.items() if name in criteria}
    return replace(records, criteria=criteria, criterion_scales=scales)


def _with_goals(domains: list[NamedDomain], goal: Sequence[str], target_count: int) -> list[NamedDomain]:
    """Each target gets those of the goal's types that it has. Every one of them must occur in some domain."""

    def occurs(name: str, domain: NamedDomain) -> bool:
        types = domain.records.types
        return types is not None and name.strip().casefold() in map(str.casefold, types.names)

    for name in goal:
        if not any(occurs(name, domain) for domain in domains):
            typed = [domain for domain in domains if domain.records.types]
            goal_types((typed or domains)[0].records, [name])  # It raises, and says what there is.
    targets = []
    for domain in domains[:target_count]:
        own = goal_types(domain.records, [name for name in goal if occurs(name, domain)])
        if goal and not own:
            log.info(f"{domain.records.origin} has no event of the goal, so its lists predict all of its events.")
        targets.append(replace(domain, goal=own))
    return targets + domains[target_count:]


def with_own_rows(domains: list[DomainFiles], named: Sequence[NamedDomain], shared: Side) -> list[DomainFiles]:
    """Where one table describes the unshared side of several domains, each keeps the rows of the ids that it has."""
    side, domains = other(shared), domains.copy()
    for setting in ("titles", "item_attributes") if side == "items" else ("user_attributes",):
        places: dict[object, list[int]] = {}
        for place, domain in enumerate(named):
            if table := getattr(domain.files[0], setting):
                places.setdefault(table.identity, []).append(place)
        for group in (group for group in places.values() if len(group) > 1):
            first, origin = domains[group[0]], getattr(named[group[0]].files[0], setting).origin
            listed = list(first.titles) if setting == "titles" else first.attributes[side][0]
            owners = Counter(name for place in group for name in ids_of(domains[place].records, side).names)
            option = f"--{setting.replace('_', '-')} NAME=FILE or " if side == "items" else ""
            ways = f"{option}`domains: {{NAME: {{{setting}: FILE}}}}`"
            advice = f"give each domain a table of its own, with {ways}"
            if ambiguous := [name for name in listed if owners[name] > 1]:
                raise TastebridgeError(
                    f"{origin}: {ambiguous[0]!r:.60} is among the {side} of several domains: {advice}"
                )
            if setting != "titles":
                if unplaced := sum(name not in owners for name in listed):
                    log.warning(
                        f"{origin}: left out {counted(unplaced, side)} with no event to tell the domain: {advice}."
                    )
                for place in group:
                    domains[place] = _with_attributes_of_own(domains[place], side)
    return domains


def _with_attributes_of_own(domain: DomainFiles, side: Side) -> DomainFiles:
    (names, table), own = domain.attributes[side], set(ids_of(domain.records, side).names)
    kept = [name for name in names if name in own], table.take(np.array([name in own for name in names], bool))
    return replace(domain, attributes=domain.attributes | {side: kept})


def compared_pairs(spec: DatasetSpec, domains: Sequence[RatingRecords]) -> list[tuple[int, int]]:
    """The places of the domains that must overlap, the later one first.

    Each source must with the target. Of named domains, each must with some other, and is paired with its nearest.
    """
    if not spec.data or len(domains) == 1:
        return [(place, 0) for place in range(1, len(domains))]
    ids, pairs = [ids_of(records, spec.shared) for records in domains], set()
    for place, own in enumerate(ids):
        overlaps = [-1 if theirs is own else count_common(own, theirs) for theirs in ids]
        nearest = int(np.argmax(overlaps))
        pairs.add((max(place, nearest), min(place, nearest)))
    return sorted(pairs)
