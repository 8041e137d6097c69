"""A request for lists, by id."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading import TableFile, id_of, read_ids

IdList = Iterable[str | int] | str | int | Path | TableFile
"""One id, several, or a file of them."""


def ids_as_text(ids: IdList, role: Literal["user", "item"], known: Ids) -> list[str]:
    """`known` ids help to tell a file's header and column."""
    if isinstance(ids, str):
        return [id_of(ids)]
    if isinstance(ids, Path | TableFile):
        return read_ids(validate(TableFile, ids), role, known)
    return [*map(id_of, ids)] if isinstance(ids, Iterable) else [id_of(ids)]


@dataclass(slots=True)
class Query:
    """Who asks, for how many items, and of which. `Model.ask` answers it."""

    users: IdList | None = None
    """By default everyone: in the history if there is one, and otherwise in the model."""
    n: int | None = None
    """Items per user: by default 10, or all the `candidates`."""
    history: object = field(default=None, repr=False)
    """A file or a frame, or one person's list of rows as `Model.with_rated` takes it. It adds to the `users`' own."""
    history_domain: str | None = None
    """Where the history's rows are from, if their ids cannot tell."""
    domain: str | None = None
    """The domain to recommend in. A model with one target needs none."""
    candidates: IdList | Mask | None = None
    """The items to rank. Each that passes the filters is listed with a `status`, also if it is seen or unknown."""
    allow: IdList | Mask | None = None
    deny: IdList | None = None
    repeats: bool = False
    """Whether lists may hold items that the user has had."""
    rerank: object = ()
    """Re-rankers, by name, as settings or built. They act in order, before those of a deployment."""
    explain: bool = False
    own_items: bool = False
    """Where the domains share items, whether to list only those that have events in this domain."""
    where: str | Sequence[str] = ()
    """Conditions on the items' attributes, such as `genre=jazz,folk` and `price<20`. All must hold."""
    at_most: str | Sequence[str] = ()
    """Limits such as `2:artist`."""
    diversity: float = 0
    """From 0 to 1: how much score to give up for items that are less alike."""
    by: Literal["score", "rating"] = "score"
    attributes: object = field(default=None, repr=False)
    """A table of the users' attributes, or one person's as a dict. They take the place of any that are stored."""
    prefer: Mapping[str, float] | None = None
    """By criterion, how much it matters; only the ratios count. Without `users` or a history, a stranger asks."""

    def check(self) -> None:
        """Refuses what is wrong whatever the model."""
        if self.n is not None and (not isinstance(self.n, int | np.integer) or self.n < 1):
            raise TastebridgeError(f"n must be a whole number, at least 1, not {self.n!r}")
        if self.history_domain is not None and self.history is None:
            raise TastebridgeError("`history_domain` needs a `history`")


def parse_preferences(texts: Iterable[str]) -> dict[str, float]:
    """A query's `prefer`, from texts such as `service=3`."""
    prefer: dict[str, float] = {}
    for text in texts:
        name, _, weight = map(str.strip, text.rpartition("="))
        if not name or not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", weight):
            raise TastebridgeError(f"write a preference as CRITERION=WEIGHT, such as service=3, not {text!r:.100}")
        if name in prefer:
            raise TastebridgeError(f"the preference for {name!r:.100} is given twice")
        prefer[name] = float(weight)
    return prefer
