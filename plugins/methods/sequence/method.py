"""The `sequence` method."""

import numpy as np
from pydantic import Field

from tastebridge.core import Config, Context, Dataset, Floats, Method, Rows, Side, TastebridgeError, UnsupportedError
from tastebridge.core.kernels import SparseMatrix, require_memory
from tastebridge.plugins.methods.sequence.gradients import SHARPNESS
from tastebridge.plugins.methods.sequence.training import Parameters, example_count, train
from tastebridge.plugins.methods.shared.compact import Vectors
from tastebridge.plugins.methods.shared.embedding import unit_rows
from tastebridge.plugins.methods.shared.pairs import Pairs, dot_products, mean_directions, score_pairs, score_rows
from tastebridge.plugins.methods.shared.sequences import latest_events, ordered_domains, sequences_of


class SequenceConfig(Config):
    factors: int = Field(96, ge=1, le=1024, description="The length of an item's vector")
    length: int = Field(20, ge=1, le=1000, description="How many of a user's last events count")
    negatives: int = Field(
        512, ge=1, le=100_000, description="Set against each right item; half past `examples` events"
    )
    epochs: int = Field(10, ge=1, le=100_000, description="Passes over the events")
    examples: int = Field(1_500_000, ge=1, description="The most events to train on, over all the passes")


class Sequence(Method):
    """Predicts the next item from the last few, in any domain.

    user = sum_k positions[k] * vectors[the kth last item], and score(user, j) = 10 * cosine(user, next[j]), where
    next = vectors + shifts, both items x factors. Training maximises the softmax of that score at each event's own
    item against sampled others, with dropout. It is a sequence model with fixed weights in the place of attention.
    """

    name = "sequence"
    config: SequenceConfig
    per_user = ("latest",)
    curve_axes = ("pass", "softmax loss")

    vectors: Vectors
    """For the items of every domain, the target's first."""
    directions: Vectors
    """vectors + shifts for the items that can be recommended, at unit length."""
    positions: Floats
    latest: SparseMatrix
    """Users x items: each user's last events, with the weights of their positions."""

    @property
    def predicts_ratings(self) -> bool:
        return False

    @property
    def uses_sources(self) -> bool:
        return True

    def check(self, data: Dataset) -> None:
        if not ordered_domains(data):
            raise TastebridgeError(
                "'sequence' needs the order of the target's events: a time column whose values differ"
            )

    def fit(self, data: Dataset, context: Context) -> None:
        self.train(self.sequences_in(data, ordered_domains(data)), data.target.item_count, None, context)

    def sequences_in(self, data: Dataset, domains: list[int]) -> SparseMatrix:
        """The events of these `domains`, which new histories are then read from too."""
        self.domains, self.thresholds = domains, [domain.dislike_threshold for domain in data.domains]
        return sequences_of(data, domains, self.thresholds)

    def train(self, sequences: SparseMatrix, item_count: int, start: Parameters | None, context: Context) -> Parameters:
        """The target has `item_count` items. From `start`, learnt on part of the data, a third of the work does."""
        config, events = self.config, example_count(sequences)
        require_memory(sequences.width * config.factors * 24, "'sequence'", "use fewer factors")
        count = min(config.epochs * events, config.examples)
        if start is None:
            parameters = Parameters.at_random(sequences.width, config.factors, config.length, context.child("start"))
        else:
            parameters, count = start, count // 3
        # Where not even one pass is made, further negatives gain little. Tuned on validation parts of public logs.
        negatives = config.negatives if events <= config.examples else -(-config.negatives // 2)
        self.curve = train(parameters, sequences, count, negatives, context) if count else []
        self.take_over(parameters, sequences, item_count)
        return parameters

    def take_over(self, parameters: Parameters, sequences: SparseMatrix, item_count: int) -> None:
        """Keep what was learnt from these events, which may have been for another target."""
        config = self.config
        self.vectors, self.positions = (
            Vectors.rounded(parameters.vectors[: sequences.width, : config.factors]),
            parameters.positions.copy(),
        )
        as_next = parameters.as_next(np.arange(item_count))[:, : config.factors]
        self.directions = Vectors.rounded(unit_rows(as_next))
        self.latest = latest_events(sequences, self.positions)

    def user_vectors(self, users: Rows) -> Floats:
        return mean_directions(self.latest, users, self.vectors)[0]

    def vectors_of(self, side: Side) -> Floats:
        return (
            self.directions[:] if side == "items" else self.user_vectors(np.arange(self.latest.height, dtype=np.int32))
        )

    def cosines(self, pairs: Pairs) -> Floats:
        return dot_products(self.user_vectors(pairs.users), self.directions, pairs)

    def _score(self, pairs: Pairs) -> Floats:
        return np.float32(SHARPNESS) * self.cosines(pairs)

    def predict(self, users: Rows, items: Rows, context: Context) -> Floats:
        return score_pairs(self._score, users, items, context)

    def score_all(self, users: Rows, item_count: int, context: Context) -> Floats:
        return score_rows(self._score, users, item_count, context)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> "Sequence":
        if side == "items":
            raise UnsupportedError("'sequence' cannot place new items")
        return self.copy_with(
            latest=latest_events(sequences_of(history, self.domains, self.thresholds), self.positions)
        )
