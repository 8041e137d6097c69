"""A user's scored candidates to their list."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import Config, OneOrMore, validate
from tastebridge.core.base.context import Context
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.scoring.candidates import Candidates


class Reranker(Component, ABC):
    """Define `rerank`. It is not trained, so one works with any model."""

    stage = "reranker"
    _hook = "tastebridge_rerankers"
    by_rating: ClassVar[bool] = False
    """True to have the candidates of every re-ranker found and scored by predicted rating."""

    def check(self, data: Dataset) -> None:
        """Refuse data that this re-ranker cannot use. It may be asked for every query, so it must be quick."""

    def allowed(self, data: Dataset) -> Mask | None:
        """The only items that it would list, if that is the same for everyone. Candidates are found among them."""
        return None

    def candidate_count(self, n: int) -> int:
        """How many of the best items it wants, to make a list of `n`."""
        return max(5 * n, 100)

    @abstractmethod
    def rerank(self, candidates: Candidates, context: Context) -> Rows:
        """Some of `candidates.items`, each at most once, in the list's order. Those after the first `n` are dropped."""

    def wants_more(self, candidates: Candidates, chosen: Rows) -> bool:
        """Asked when it has chosen fewer than `n`. True to choose again from more candidates, while there are any."""
        return False


class _Named(Config):
    rerank: OneOrMore[Choice[Reranker]]


def rerankers_of(given: object, catalog: Catalog | None = None) -> tuple[Reranker, ...]:
    """From one or a list of: a name, settings with a `name`, a choice, or a re-ranker."""
    entries: Iterable[object] = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return tuple(
        entry if isinstance(entry, Reranker) else validate(_Named, {"rerank": entry}, catalog=catalog).rerank[0].build()
        for entry in entries
    )
