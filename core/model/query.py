"""A request for lists, by id."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tastebridge.core.base.arrays import Mask
from tastebridge.core.data.reading import TableFile

IdList = Iterable[str | int] | str | int | Path | TableFile
"""One id, several, or a file of them."""


@dataclass(slots=True)
class Query:
    """Who asks, for how many items, and of which. `Model.ask` answers it."""

    users: IdList | None = None
    """By default everyone: in the history if there is one, and otherwise in the model."""
    n: int = 10
    history: object = field(default=None, repr=False)
    """A file or a frame, or one person's list of rows as `Model.with_rated` takes it. It adds to the `users`' own."""
    history_domain: str | None = None
    """Where the history's rows are from, if their ids cannot tell."""
    domain: str | None = None
    """The domain to recommend in. A model with one target needs none."""
    candidates: IdList | Mask | None = None
    """The items to rank. Each is scored, whereas `allow` narrows the method's own search."""
    allow: IdList | Mask | None = None
    deny: IdList | None = None
    repeats: bool = False
    """Whether lists may hold items that the user has had."""
    rerank: object = ()
    """Re-rankers, by name, as settings or built. They act in order, before those of a deployment."""
    explain: bool = False
    own_items: bool = False
    """Where the domains share items, whether to list only those that have events in this domain."""
