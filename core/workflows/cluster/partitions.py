"""Regroups a dataset's rows by user, so that each partition has whole histories and fits in one worker's memory."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from tastebridge.core.base.arrays import stable_order
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import counted
from tastebridge.core.data.amendments import ForgottenTest
from tastebridge.core.data.clock import CALENDAR
from tastebridge.core.data.reading import RatingRecords, read_ratings
from tastebridge.core.data.user_sample import UserSample, user_hashes
from tastebridge.core.workflows.cluster.jobs import Jobs, require_shared
from tastebridge.core.workflows.cluster.pieces import Piece
from tastebridge.core.workflows.cluster.spill import read_group, write_groups

PARTITION_SIZE = 2_000_000
log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class Partitions:
    """A user is in partition `hash % count`. The sample's rows are kept once more, as the group after the last."""

    count: int
    seed: int
    files: list[list[Path]]
    """By domain, as is the next."""
    blanks: list[RatingRecords]
    """No rows, and the domain's columns."""

    def read(self, number: int) -> list[RatingRecords]:
        return [read_group(files, number, blank) for files, blank in zip(self.files, self.blanks, strict=True)]

    def read_sample(self) -> list[RatingRecords]:
        return self.read(self.count)


@dataclass
class Vocabulary:
    """All the items and event types of one domain."""

    items: set[str]
    types: set[str]


@dataclass(frozen=True)
class _Found:
    """What a job tells of its piece."""

    blank: RatingRecords
    vocabulary: Vocabulary
    has_dates: bool


def partition(
    jobs: Jobs, pieces: list[Piece], size: int, are_forgotten: ForgottenTest | None, sample: UserSample
) -> tuple[Partitions, list[Vocabulary]]:
    """Read and check every piece on the workers. A partition has about `size` rows, over all the domains."""
    count, domains = -(-sum(piece.rows for piece in pieces) // size), range(pieces[-1].domain + 1)
    paths = [jobs.scratch / f"{number}.arrow" for number in range(len(pieces))]
    vocabularies, found = [Vocabulary(set(), set()) for _ in domains], dict[int, _Found]()

    def split(numbers: list[int], *, is_log: bool) -> None:
        job = partial(_split, count, sample, are_forgotten, is_log)
        results = jobs.run(job, None, [(pieces[each], paths[each]) for each in numbers], "Partitioning")
        for number, result in zip(numbers, results, strict=True):
            vocabulary = vocabularies[pieces[number].domain]
            vocabulary.items |= result.vocabulary.items
            vocabulary.types |= result.vocabulary.types
            found[number] = replace(result, vocabulary=vocabulary)

    split([*range(len(pieces))], is_log=False)
    # Rows that all have ratings pass for a table of ratings, without event types, until other pieces tell otherwise.
    if misread := [
        n for n, piece in enumerate(pieces) if vocabularies[piece.domain].types and not found[n].blank.types
    ]:
        split(misread, is_log=True)
    members = [[number for number, piece in enumerate(pieces) if piece.domain == domain] for domain in domains]
    blanks = [_common_columns([(pieces[number], found[number]) for number in own]) for own in members]
    return Partitions(count, sample.seed, [[paths[number] for number in own] for own in members], blanks), vocabularies


def _split(
    count: int,
    sample: UserSample,
    are_forgotten: ForgottenTest | None,
    is_log: bool,
    _: None,
    job: tuple[Piece, Path],
    context: Context,
) -> _Found:
    piece, path = job
    require_shared(piece.parts[0].path.parent)
    records = read_ratings(piece.file, is_whole=False, only=piece.parts, is_log=is_log)
    has_dates = records.times is not None and bool(CALENDAR[0] < np.median(records.times) < CALENDAR[1])
    if are_forgotten and (forgotten := are_forgotten(records.users.names)[records.users.codes]).any():
        records = replace(
            records.take(~forgotten), detected=records.detected | {"rows of forgotten users": str(forgotten.sum())}
        )
    hashes = user_hashes(records.users.names, sample.seed)[records.users.codes]
    numbers = (hashes % count).astype(np.int32)
    groups = np.split(stable_order(numbers), np.cumsum(np.bincount(numbers, minlength=count))[:-1])
    write_groups(records, [*groups, np.flatnonzero(sample.holds_hashes(hashes))], path)
    vocabulary = Vocabulary(set(records.items.names), set(records.types.names if records.types else ()))
    return _Found(records.take(np.zeros(0, int)), vocabulary, has_dates)


def _common_columns(pieces: list[tuple[Piece, _Found]]) -> RatingRecords:
    """Each piece was judged alone, so they must agree. Only in an event log may some have no ratings."""

    def traits(piece: Piece, found: _Found) -> dict[str, object]:
        blank, may_lack_ratings = found.blank, bool(found.blank.types or piece.file.unrated)
        return {
            "only one has event types": blank.types is None,
            "only one has ratings; `implicit: true` does without them": may_lack_ratings or blank.values is None,
            "only one has times; `columns: {time: null}` does without them": blank.times is None,
            "only one's times seem to be dates": found.has_dates,
            "only one has counts": blank.quantities is None,
            "their criteria or declared scales differ": (
                piece.file.criteria,
                piece.file.scale,
                piece.file.criterion_scales,
            ),
        }

    first, expected = pieces[0][0], traits(*pieces[0])
    for piece, found in pieces[1:]:
        for difference, trait in traits(piece, found).items():
            if trait != expected[difference]:
                raise TastebridgeError(f"{first.origin} and {piece.origin} are parts of one domain, but {difference}")
    blanks = [found.blank for _, found in pieces]
    _report_left_out(blanks)
    return next((blank for blank in blanks if blank.values is not None), blanks[0])


def _report_left_out(blanks: Iterable[RatingRecords]) -> None:
    """The reader's own notes went to the workers' logs."""
    counts: Counter[tuple[str, str]] = Counter()
    for blank in blanks:
        counts.update({(blank.origin, key): int(n) for key, n in blank.detected.items() if key.startswith("rows ")})
    for (origin, key), count in counts.items():
        if key == "rows skipped":
            log.warning(f"{origin}: skipped {counted(count, 'bad rows')}; the workers' logs say where.")
        else:
            log.info(f"{origin}: left out {count:,} {key}.")
