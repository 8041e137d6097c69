"""Cuts a dataset's Parquet files into pieces that one job can read, from their footers alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.data.reading.arrow import pa
from tastebridge.core.data.reading.folders import Part, parts_of, placed
from tastebridge.core.data.spec import DatasetSpec

_ADVICE = "without --scheduler, --workers, --sample and --partition-size, `fit` reads it in one process"


@dataclass
class Piece:
    """Neighbouring row groups of one or more files."""

    domain: int
    """0 is the target."""
    file: RatingsFile
    parts: list[Part] = field(default_factory=list)
    rows: int = 0

    @property
    def origin(self) -> str:
        return f"{self.file.origin}: {self.parts[0].name}"


def files_by_domain(spec: DatasetSpec) -> list[tuple[RatingsFile, ...]]:
    return [spec.target_parts, *((file,) for file in spec.source)]


def checked_dataset(spec: DatasetSpec) -> DatasetSpec:
    """With absolute paths, which mean the same to a worker and to a later command. Refuses what cannot be split."""
    files = [*spec.target_parts, *spec.source]
    unsupported = {
        "several targets (--data); fit each with --target and --source": spec.data,
        "domains that share items": spec.source and spec.shared == "items",
        "min_ratings": spec.min_ratings > 1,
        "links": any(file.links for file in files),
        "user attributes": any(file.user_attributes for file in files),
        "a `layout` other than rows": any(file.layout not in (None, "rows") for file in files),
        "a database, a pipe or data in memory; export it as Parquet": any(
            not isinstance(file.path, Path) or str(file.path) == "-" for file in files
        ),
    }
    for what, found in unsupported.items():
        if found:
            raise TastebridgeError(f"a fit from parts cannot take {what}. Otherwise, {_ADVICE}")
    files = [file.model_copy(update={"path": Path(file.origin).absolute()}) for file in files]
    target, sources = files[: len(spec.target_parts)], files[len(spec.target_parts) :]
    own = tuple(target) if len(target) > 1 else target[0]
    return spec.model_copy(update={"target": own, "source": tuple(sources), "shared": "users"})


def pieces_of(spec: DatasetSpec, size: int) -> list[Piece]:
    """In the order of the rows. Each has at most `size` of them, unless a single row group has more."""
    pieces: list[Piece] = []
    for domain, files in enumerate(files_by_domain(spec)):
        for file in files:
            try:
                pieces += _pieces_of_file(Piece(domain, file), size)
            except TastebridgeError as error:
                raise placed(file.origin, error) from None
            except OSError as error:
                raise TastebridgeError(f"cannot read {error.filename or file.origin}: {error.strerror}") from None
    return pieces


def _pieces_of_file(piece: Piece, size: int) -> Iterator[Piece]:
    for part, group, rows in _row_groups(Path(piece.file.origin)):
        if piece.rows and piece.rows + rows > size:
            yield piece
            piece = Piece(piece.domain, piece.file)
        first = group
        if piece.parts and piece.parts[-1].path == part.path and (earlier := piece.parts.pop().row_groups):
            first = earlier.start
        piece.parts.append(replace(part, row_groups=range(first, group + 1)))
        piece.rows += rows
    if not piece.rows:
        raise TastebridgeError("it has no rows")
    yield piece


def _row_groups(path: Path) -> Iterator[tuple[Part, int, int]]:
    """Each that is not empty: its file, its number there, and its number of rows."""
    from pyarrow.parquet import ParquetFile

    first: tuple[str, list[str]] | None = None
    for part in parts_of(path, "" if path.is_dir() else path.name):
        with part.path.open("rb") as stream:
            try:
                about = ParquetFile(stream)
            except (pa.ArrowException, OSError):
                raise TastebridgeError(f"{part.name} is not a whole Parquet file; if it is text, {_ADVICE}") from None
            names, metadata = sorted({*about.schema_arrow.names, *part.partitions}), about.metadata
        for group in range(metadata.num_row_groups):
            if rows := metadata.row_group(group).num_rows:
                if (first := first or (part.name, names))[1] != names:
                    has = [", ".join(each)[:200] for each in (first[1], names)]
                    raise TastebridgeError(f"its parts differ: {first[0]} has {has[0]}, but {part.name} has {has[1]}")
                yield part, group, rows
