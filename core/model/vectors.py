"""A model's embeddings with their ids, for a vector database."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.saving import whole_file
from tastebridge.core.stages.predictor import FALLBACK, Predictor

if TYPE_CHECKING:
    import pyarrow


def vector_table(predictor: Predictor, labels: Labels, side: Side, offered: Mask) -> "pyarrow.Table":
    """A row for each user, or offered item, that the method has placed: id, any title, vector and any offset."""
    import pyarrow as pa

    if side not in ("users", "items"):
        raise TastebridgeError(unknown("side", side, ("users", "items")))
    vectors, ids = np.asarray(predictor.method.vectors_of(side), np.float32), labels.of(side)
    basis = predictor.user_basis if side == "users" else predictor.item_basis
    # A database that compares by cosine refuses a zero vector.
    kept = vectors.any(axis=1) & (basis(np.arange(len(ids))) != FALLBACK)
    kept &= offered if side == "items" else True
    columns: dict[str, Any] = {side.removesuffix("s"): pa.array(ids.names, pa.string())}
    if ids.titles:
        columns["title"] = pa.array(ids.titles, pa.string())
    columns["vector"] = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])
    factors = predictor.method.ranking_factors()
    if factors is not None and np.array_equal(factors.vectors(side)[:, :-1], vectors):
        columns["offset"] = factors.vectors(side)[:, -1]
    return pa.table(columns).filter(kept)


def write_vectors(table: "pyarrow.Table", path: str | os.PathLike[str]) -> None:
    from pyarrow import parquet

    if Path(path).suffix.lower() != ".parquet":
        raise TastebridgeError(f"vectors are written as Parquet: end the name of {path} in .parquet")
    with whole_file(path) as draft:
        parquet.write_table(table, draft, compression="zstd")
