"""A data source's record batches, from its own sample."""

import contextlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.data.data_source import ADDRESS, DataSource
from tastebridge.core.testing.exercises.base import (
    Exercise,
    Inputs,
    Observations,
    Output,
    Rule,
)


class DataSourceExercise(Exercise):
    def cases(self, component: DataSource) -> dict[str, Inputs]:
        return {"its own": ()}

    def findings(self, component: DataSource, inputs: Inputs, context: Context) -> Observations:
        import pyarrow as pa

        yield Rule(bool(ADDRESS.fullmatch(f"{component.name}:")), "its name is not two or more of a-z, 0-9, + and -")
        with TemporaryDirectory() as scratch:
            if (location := component.sample(folder := Path(scratch))) is None:
                return
            files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
            batches = list(component.read(location, context))
            yield Rule(all(isinstance(batch, pa.RecordBatch) for batch in batches), "it gives no record batches")
            yield Rule(any(map(len, batches)), "its sample has no rows")
            yield Rule(all(batch.schema == batches[0].schema for batch in batches), "its batches differ in schema")
            yield Rule(all(path.read_bytes() == before for path, before in files.items()), "it wrote to what it read")
            rows = sorted(repr(row) for batch in batches for row in batch.to_pylist())
            digest = np.frombuffer(fingerprint(rows).encode(), np.uint8)
            yield Output("the table", digest, digest.shape, np.uint8)
            if component.reads_file:
                absent = folder / "absent"
                with contextlib.suppress(TastebridgeError):
                    list(component.read(location.replace(scratch, str(absent)), context))
                    yield Rule(False, "it raises no TastebridgeError for a file that is not there")
