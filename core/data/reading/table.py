"""Any input as one kind of table: a header, a sample, and jobs that each give a batch of rows as Arrow arrays."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TypeVar

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.arrow import Cells, as_texts
from tastebridge.core.data.reading.settings import TableFile

T = TypeVar("T")
MAX_COLUMNS = 1000
SAMPLE_ROWS = 200
BATCH_ROWS = 1 << 16
MOST_SKIPPED_SHARE = 0.2
_FEW_ROWS = 3
_JOBS_PER_THREAD = 4
log = logging.getLogger("tastebridge")


@dataclass
class BadRows:
    """Rows with one kind of fault, and the first of them."""

    count: int
    place: str
    problem: str


@dataclass
class Batch:
    columns: dict[int, Cells]
    places: Rows | range
    """The number by which the user finds each row."""
    unit: str = "line"
    """What those numbers count."""
    unreadable: BadRows | None = None
    """The rows that are left out because they could not be split into cells."""

    def as_rows(self) -> list[list[str]]:
        """The first rows as text, for a sample."""
        columns = [as_texts(cells[:SAMPLE_ROWS]).to_pylist() for cells in self.columns.values()]
        return [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]


Job = Callable[[], Batch]


@dataclass
class CellTable:
    file: TableFile
    header: list[str] | None
    width: int
    rows: int
    """0 if it has none. Otherwise an estimate until the table has been scanned."""
    detected: dict[str, str]
    take_sample: Callable[[], list[list[str]]]
    jobs: Callable[[Collection[int]], Iterator[Job]]
    """For these columns, in the order of the rows. It is called once, and the jobs may run on any thread."""
    labels: dict[int, str] = field(default_factory=dict)
    """What to call the columns that the user does not see as such."""
    partitions: dict[int, str] = field(default_factory=dict)
    """The names of further columns, past `width`, that come from the names of folders."""
    bad_rows: list[BadRows] = field(default_factory=list)

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows, which in text may differ in length."""
        return self.take_sample()

    def sampled(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row)]

    def label(self, column: int) -> str:
        if column in self.labels:
            return self.labels[column]
        return f"column '{self.header[column]}'" if self.header else f"column {column + 1}"

    @property
    def skipped(self) -> int:
        return sum(bad.count for bad in self.bad_rows)

    def stop_if_mostly_bad(self) -> None:
        """With so many bad rows it is the reading that is wrong, and what is left would be no sample of the data."""
        share = self.skipped / max(self.rows, 1)
        if share > (0.5 if self.skipped <= _FEW_ROWS else MOST_SKIPPED_SHARE):
            worst = max(self.bad_rows, key=lambda bad: bad.count)
            too_many = ", which is too many to skip" * self.file.skip_bad_rows
            raise TastebridgeError(f"{worst.place}: {worst.problem} ({share:.0%} of the rows read are bad{too_many})")

    def stop_at_bad_rows(self, *, advise: bool) -> None:
        """Unless the user asked to skip them. `advise` once it is known that the rest can be read."""
        if self.bad_rows and not self.file.skip_bad_rows:
            first = self.bad_rows[0]
            others = f" ({first.count:,} such rows)" if first.count > 1 else ""
            advice = ". To leave out bad rows, set `skip_bad_rows: true`" * advise
            raise TastebridgeError(f"{first.place}: {first.problem}{others}{advice}")


def in_parallel(jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The jobs' results in order. Only a few jobs exist at a time, since each holds a piece of the file."""
    context, waiting = Context(), iter(jobs)
    while some := list(islice(waiting, context.threads * _JOBS_PER_THREAD)):
        yield from context.map(lambda job: job(), some)
