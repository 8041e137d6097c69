"""The personal bridge's network and its two losses, with their gradients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tastebridge.core import Floats, Rows
from tastebridge.core.kernels import SparseMatrix, spans

Weights = dict[str, Floats]
_SCORES_AT_ONCE = 1 << 22


def first_weights(source_width: int, target_width: int, hidden: int, generator: np.random.Generator) -> Weights:
    """Attention starts even, and the matrices at zero, so that the first bridge adds nothing."""
    keys, mixing = generator.normal(0, source_width**-0.5, (2, source_width, hidden))
    weights = {
        "keys": keys,
        "key_biases": np.zeros(hidden),
        "query": np.zeros(hidden),
        "mixing": mixing,
        "mixing_biases": np.zeros(hidden),
        "matrices": np.zeros((hidden + 1, source_width + 1, target_width)),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def with_ones(matrix: Floats) -> Floats:
    return np.hstack([matrix, np.ones((len(matrix), 1), matrix.dtype)])


class Pass:
    """One pass of the network over some rows. For a row with vector u whose history has the partners v_j:

        attention_j = softmax over j of query . tanh(v_j @ keys + key_biases)
        summary     = sum over j of attention_j * v_j
        mixture     = [tanh(summary @ mixing + mixing_biases), 1]
        output      = [u, 1] @ (sum over h of mixture_h * matrices[h])

    `history` is rows x partners, and `vectors_of` gives the vectors of some partners.
    `matrices` is (hidden + 1) x (source width + 1) x target width.
    """

    def __init__(
        self, weights: Weights, vectors: Floats, history: SparseMatrix, vectors_of: Callable[[Rows], Floats]
    ) -> None:
        self.weights, self.inputs, self.owners = weights, with_ones(vectors), history.rows
        # A partner's logit is the same in every history, so it is computed once.
        met, self.places = np.unique(history.columns, return_inverse=True)
        self.met = vectors_of(met)
        self.keys = np.tanh(self.met @ weights["keys"] + weights["key_biases"])
        # tanh bounds the logits by the query's size, which is far from overflow in double precision.
        powers = np.exp(self.keys @ weights["query"], dtype=np.float64)[self.places]
        self.attention = (powers / np.bincount(self.owners, powers)[self.owners]).astype(vectors.dtype)
        self.summaries = SparseMatrix(history.starts, self.places, len(met), self.attention).to_scipy() @ self.met
        self.mixtures = with_ones(np.tanh(self.summaries @ weights["mixing"] + weights["mixing_biases"]))
        self.by_matrix = self.inputs @ weights["matrices"]  # Matrices x rows x target width.
        self.outputs: Floats = np.einsum("rh,hrt->rt", self.mixtures, self.by_matrix)

    def gradients(self, of_outputs: Floats) -> Weights:
        """A loss's gradient in each weight, from its gradient in the outputs. Each `of_x` is its gradient in x."""
        of_matrices = self.inputs.T @ (self.mixtures.T[:, :, None] * of_outputs)
        of_mixing_sums = (np.einsum("hrt,rt->rh", self.by_matrix, of_outputs) * (1 - self.mixtures**2))[:, :-1]
        of_summaries = of_mixing_sums @ self.weights["mixing"].T
        of_attention = (of_summaries @ self.met.T)[self.owners, self.places]
        of_entries = self.attention * (of_attention - (of_summaries * self.summaries).sum(axis=1)[self.owners])
        of_logits = np.bincount(self.places, of_entries).astype(of_outputs.dtype)
        of_key_sums = np.outer(of_logits, self.weights["query"]) * (1 - self.keys**2)
        return {
            "keys": self.met.T @ of_key_sums,
            "key_biases": of_key_sums.sum(axis=0),
            "query": of_logits @ self.keys,
            "mixing": self.summaries.T @ of_mixing_sums,
            "mixing_biases": of_mixing_sums.sum(axis=0),
            "matrices": of_matrices,
        }


@dataclass(frozen=True)
class Task:
    """The target's scores: score(row, partner) = vector . features[partner] + offsets[partner]."""

    features: Floats
    offsets: Floats

    def loss(self, vectors: Floats, ratings: SparseMatrix, negatives: Rows | None) -> tuple[float, Floats]:
        """The sum over the entries of `ratings`, and its gradient in `vectors`.

        Without `negatives` an entry costs (score - rating)^2 / 2. With them it costs -log of its share of the softmax
        over itself and those partners.
        """
        owners, partners = ratings.rows, ratings.columns
        scores = np.einsum("ij,ij->i", vectors[owners], self.features[partners]) + self.offsets[partners]
        if negatives is None:
            of_scores, gradient = scores - ratings.values, np.zeros_like(vectors)
            losses = np.square(of_scores) / 2
        else:
            rival_scores = vectors @ self.features[negatives].T + self.offsets[negatives]
            highest = rival_scores.max(axis=1)
            powers = np.exp(rival_scores - highest[:, None])
            totals = powers.sum(axis=1)
            losses = np.logaddexp(0, (highest + np.log(totals))[owners] - scores)
            of_scores = np.expm1(-losses)
            of_rivals = powers * (np.bincount(owners, -of_scores, len(vectors)) / totals).astype(powers.dtype)[:, None]
            gradient = of_rivals @ self.features[negatives]
        gradient += SparseMatrix(ratings.starts, partners, ratings.width, of_scores).to_scipy() @ self.features
        return float(losses.sum(dtype=np.float64)), gradient

    def ndcg(self, vectors: Floats, ratings: SparseMatrix, length: int) -> float:
        """The rows' mean NDCG, for lists of this length from all the partners."""
        length = min(length, len(self.features))
        discounts, lists = 1 / np.log2(2 + np.arange(length)), []
        for span in spans(len(vectors), _SCORES_AT_ONCE // len(self.features) + 1):
            scores = vectors[span] @ self.features.T + self.offsets
            top = np.argpartition(scores, -length)[:, -length:]
            lists.append(np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1))
        best = np.cumsum(discounts)[np.clip(ratings.lengths, 1, length) - 1]
        return float(np.mean(ratings.holds(np.vstack(lists)) @ discounts / best))
