"""What to say when ids match less often than they should."""

from collections.abc import Iterator

from tastebridge.core.base.plurals import counted
from tastebridge.core.data.diagnosis.lookalikes import Lookalikes, described, loose
from tastebridge.core.data.events import SIDES, Side, other
from tastebridge.core.data.reading import IdColumn, RatingRecords


def ids_of(records: RatingRecords, side: Side) -> IdColumn:
    return records.users if side == "users" else records.items


def count_common(first: IdColumn, second: IdColumn) -> int:
    return len(set(first.names).intersection(second.names))


def spelling_warnings(records: RatingRecords) -> Iterator[str]:
    for side in SIDES:
        names = ids_of(records, side).names
        if len({*map(loose, names)}) < len(names):
            pairs = Lookalikes(names).pairs(names)
            yield f"{len(pairs):,} of the {side} and others {described(pairs)}. They count as different {side}."


def lookalike_warning(source: RatingRecords, target: RatingRecords, shared: Side) -> str | None:
    theirs, ours = set(ids_of(source, shared).names), set(ids_of(target, shared).names)
    if not (pairs := Lookalikes(sorted(ours - theirs)).pairs(sorted(theirs - ours))):
        return None
    return (
        f"{len(pairs):,} of the {shared} in {source.origin} and in {target.origin} {described(pairs)}. "
        f"They count as different {shared}: spell them alike, or give a link file."
    )


def no_overlap_error(source: RatingRecords, target: RatingRecords, shared: Side) -> str | None:
    def common(source_side: Side, target_side: Side) -> int:
        return count_common(ids_of(source, source_side), ids_of(target, target_side))

    if common(shared, shared):
        return None
    unshared = other(shared)
    if lookalikes := lookalike_warning(source, target, shared):
        hint = lookalikes
    elif swapped := common(shared, unshared):
        hint = f"{target.origin} has {swapped:,} of them as {unshared}: are its user and item columns swapped?"
    elif swapped := common(unshared, shared):
        hint = f"{source.origin} has {swapped:,} of them as {unshared}: are its user and item columns swapped?"
    elif overlap := common(unshared, unshared):
        hint = f"They do share {counted(overlap, unshared)}: "
        hint += f"set shared to {unshared}, or give a link file for the {shared}."
    else:
        hint = "If each has its own ids, give a link file."
    return (
        f"{source.origin} ({counted(len(ids_of(source, shared).names), shared)}) and "
        f"{target.origin} ({counted(len(ids_of(target, shared).names), shared)}) have no {shared} in common. {hint}"
    )
