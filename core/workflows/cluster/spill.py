"""A piece's checked rows on disk: an Arrow file with a record batch for each group of users."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.data.reading import IdColumn, RatingRecords
from tastebridge.core.data.reading.arrow import from_numpy, from_texts, pa

_CRITERION = "criterion "


def write_groups(records: RatingRecords, groups: Iterable[Rows], path: Path) -> None:
    """Batch `k` has the rows `groups[k]`. A job that is run twice writes the same file, and never half of it."""
    columns = records.columns()
    columns |= {_CRITERION + name: column for name, column in records.criteria.items()}
    names = {key: from_texts(column.names) for key, column in columns.items() if isinstance(column, IdColumn)}

    def batch(rows: Rows) -> Any:
        return pa.record_batch(
            {
                key: names[key].take(from_numpy(column.codes[rows])) if key in names else from_numpy(column[rows])
                for key, column in columns.items()
            }
        )

    schema, options = batch(np.zeros(0, int)).schema, pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with (
        NamedTemporaryFile(dir=path.parent, delete=False) as draft,
        pa.ipc.new_file(draft, schema, options=options) as writer,
    ):
        for rows in groups:
            writer.write_batch(batch(rows))
    Path(draft.name).replace(path)


def read_group(paths: Sequence[Path], group: int, blank: RatingRecords) -> RatingRecords:
    """One batch of each file, in order. `blank` has no rows, and the columns and scales of the result."""

    def batch_of(path: Path) -> Any:
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            return pa.table(reader.get_batch(group))

    # A piece with nothing but views has no column of ratings, and gets blanks here.
    table = pa.concat_tables(map(batch_of, paths), promote_options="default")

    def column(key: str, like: Any) -> Any:
        if not isinstance(like, IdColumn):
            return np.array(table[key].to_numpy(), like.dtype)
        encoded = table[key].dictionary_encode().combine_chunks()
        return IdColumn(np.array(encoded.indices, np.int32), encoded.dictionary.to_pylist())

    criteria = {name: column(_CRITERION + name, like) for name, like in blank.criteria.items()}
    return replace(blank, criteria=criteria, **{key: column(key, like) for key, like in blank.columns().items()})
