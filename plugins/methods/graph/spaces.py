"""The two vector spaces of `graph`: one of all the domains together, and one of the target, which sources map into."""

from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import SparseMatrix, storable
from tastebridge.plugins.methods.shared.compact import Vectors
from tastebridge.plugins.methods.shared.embedding import Embedding, embed, unit_rows
from tastebridge.plugins.methods.shared.pairs import mean_directions
from tastebridge.plugins.methods.shared.products import times_dense

# Tuned on validation parts of the public datasets.
_DAMPING = 0.8
_WALK_ITEM_POWER, TASTE_ITEM_POWER = 0.5, 0.3
_MAP_RIDGE = 5
_TARGET_RATINGS_AT_HALF = 3


@storable
@dataclass(frozen=True, eq=False)
class Spaces:
    """Each has a row per item. A user's vector is the sum of those of the items that they like, at unit length."""

    walk: Vectors
    """For the items of every domain, at unit length."""
    target: Vectors
    source: Vectors | None = None
    """With shared users. A source vector `v` stands for the target vector `v @ map + offset`."""
    map: Floats | None = None
    offset: Floats | None = None

    @classmethod
    def learn(
        cls,
        graph: SparseMatrix,
        transposed: SparseMatrix,
        target: SparseMatrix,
        rank: int,
        walk_vectors: Vectors | None,
        context: Context,
    ) -> "Spaces":
        """`graph` has the users and items of every domain, the target's first. `walk_vectors` may be known already."""
        like_target = None
        if walk_vectors is None:
            walk = embed(graph, transposed, rank * 3 // 2 + 1, _WALK_ITEM_POWER, context)
            walk_vectors = Vectors.rounded(_walk_vectors(walk))
            if graph is target:  # The two matrices then differ only in the scales of their columns.
                like_target = walk.basis
                like_target *= (walk.scales ** (TASTE_ITEM_POWER / _WALK_ITEM_POWER - 1))[:, None]
            del walk
        own_transposed = transposed if graph is target else target.transposed()
        own = embed(target, own_transposed, rank, TASTE_ITEM_POWER, context, like_target)
        target_vectors = own.vectors * own.scales[:, None]
        if graph.width == target.width:
            return cls(walk_vectors, Vectors.rounded(target_vectors))

        source = graph.take_columns(np.arange(graph.width) >= target.width)
        theirs = embed(source, source.transposed(), rank, TASTE_ITEM_POWER, context)
        source_vectors = theirs.vectors * theirs.scales[:, None] * np.sqrt(theirs.strengths)
        both = (source.lengths > 0) & (target.lengths > 0)
        inputs = unit_rows(times_dense(source, source_vectors, context)[both])
        outputs = unit_rows(times_dense(target, target_vectors, context)[both])
        input_mean, output_mean = (side.sum(axis=0) / max(len(side), 1) for side in (inputs, outputs))
        inputs -= input_mean
        ridge = np.linalg.solve(inputs.T @ inputs + _MAP_RIDGE * np.eye(rank, dtype=np.float32), inputs.T @ outputs)
        rounded = Vectors.rounded(target_vectors), Vectors.rounded(source_vectors)
        return cls(walk_vectors, *rounded, ridge, output_mean - input_mean @ ridge)

    def tastes(self, history: SparseMatrix, users: Rows) -> Floats:
        """The users' vectors in the target's space, where their own likes take over from their mapped ones."""
        own, likes = mean_directions(history, users, self.target)
        if self.source is None or self.map is None:
            return own
        theirs, source_likes = mean_directions(history, users, self.source, len(self.target))
        # Not by BLAS, whose last digits depend on how many users are asked about together.
        mapped = unit_rows(np.einsum("ui,ij->uj", theirs, self.map) + self.offset)
        borrowed = (source_likes > 0) * np.float32(_TARGET_RATINGS_AT_HALF)
        return unit_rows(own * likes[:, None] + mapped * borrowed[:, None])


def _walk_vectors(walk: Embedding) -> Floats:
    """A direction's weight is its total over a damped random walk of any length. The first is only popularity."""
    strengths = walk.strengths[1:] / (walk.strengths[0] + 1e-12)
    return unit_rows(walk.vectors[:, 1:] * np.sqrt(strengths / (1 - _DAMPING * strengths)))


def new_item_vectors(edges: SparseMatrix, known: Floats, new: SparseMatrix, context: Context) -> Floats:
    """What a space would hold for new columns: the mean over their users, stretched as the known items' means are."""
    people = times_dense(edges, known, context) / np.maximum(edges.row_sums(), np.float32(1e-9))[:, None]
    known_means, new_means = (
        times_dense(part.transposed(), people, context) / (part.column_sums()[:, None] + 2) for part in (edges, new)
    )
    stretch: Floats = (known_means * known).sum(axis=0) / (np.square(known_means).sum(axis=0) + 1e-12)
    return new_means * stretch
