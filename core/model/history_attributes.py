"""The attributes of users or items that arrive after the fit."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.attribute_loading import load_attributes
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading import id_of
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.data.reading.settings import AttributesFile

log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class AttributeRows:
    """By id, each attribute's value. Unlike in a table, a name that the model lacks is refused."""

    rows: Mapping[str, Mapping[str, object]]


@dataclass(frozen=True)
class NewAttributes:
    ids: list[str]
    table: Attributes
    """With the columns of the model's table."""

    @classmethod
    def read(cls, given: object, side: Side, trained: Dataset) -> "NewAttributes":
        """Cells are read as those of the fit were, whatever these few look like."""
        if (fitted := trained.attributes(side)) is None:
            raise TastebridgeError(f"this model was fitted without attributes of {side}, so it can use none")
        if side == "users" and isinstance(given, Mapping) and given.keys() <= fitted.codes.keys():
            given = AttributeRows({ANONYMOUS: given})
        file = _as_file(given, side, fitted) if isinstance(given, AttributeRows) else validate(AttributesFile, given)
        formats = {name: (fitted.kind(name), fitted.mark(name)) for name in fitted.codes}
        ids, table = load_attributes(file, "user" if side == "users" else "item", formats)
        if table.codes.keys().isdisjoint(fitted.codes):
            raise TastebridgeError(f"{file.origin} has none of the model's attributes: {', '.join(fitted.codes):.300}")
        if unused := [name for name in table.codes if name not in fitted.codes]:
            log.warning(f"{file.origin}: the model has no use for {', '.join(map(repr, unused)):.300}.")
        blank = np.full(len(ids), BLANK, np.int32)
        origins = {name: table if (table.codes.get(name, blank) != BLANK).any() else fitted for name in fitted.codes}
        codes = {name: table.codes.get(name, blank) for name in fitted.codes}
        levels = {name: origin.levels[name] for name, origin in origins.items()}
        parsed = {name: origin.parsed[name] for name, origin in origins.items() if name in origin.parsed}
        return cls(ids, Attributes(table.listed, codes, levels, parsed))


def _as_file(given: AttributeRows, side: Side, fitted: Attributes) -> AttributesFile:
    names = list({name: None for row in given.rows.values() for name in row}) or list(fitted.codes)
    for name in names:
        if name not in fitted.codes:
            raise TastebridgeError(unknown("attribute", name, fitted.codes))
    columns = {name: [row.get(name) for row in given.rows.values()] for name in names}
    # The ids' column needs a name that no attribute has.
    ids = {"-".join(["id", *names]): [*map(id_of, given.rows)]}
    return validate(AttributesFile, {"data": ids | columns, "columns": {side[:-1]: 1}})


def attributes_of(
    newcomers: Ids, given: NewAttributes | None, side: Side, trained: Dataset, fitted_ids: Ids
) -> Attributes | None:
    """A row for each newcomer: from the given table, or without one, from the model's if it has their id."""
    if (table := trained.attributes(side)) is None:
        return None
    rows = fitted_ids.rows(newcomers.names)
    if given is not None:
        table, rows = given.table, Ids(given.ids).rows(newcomers.names)
    return table.take(rows[rows >= 0]).at_rows(np.flatnonzero(rows >= 0), len(rows))
