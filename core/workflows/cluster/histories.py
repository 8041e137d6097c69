"""A partition's rows as the histories that a fitted model folds in."""

from dataclasses import replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Array
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.amendments import Amendments
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events
from tastebridge.core.data.ids import Ids, Labels, domain_rows
from tastebridge.core.data.reading import RatingRecords
from tastebridge.core.data.stored_events import StoredEvents
from tastebridge.core.model.history import history_of
from tastebridge.core.model.history_events import checked_types, vocabulary


def with_stored_events(
    tables: list[RatingRecords], stored: StoredEvents | None, names: list[str]
) -> list[RatingRecords]:
    """Each domain's rows, and those of its stored events that they lack."""
    if stored is None:
        return tables
    assert stored.records.domains
    places = domain_rows(stored.records.domains, names)

    filled = [place for place, own in enumerate(tables) if len(own)]
    # An empty table has no times or types for events to follow, so there they stand alone.
    timed = [own if len(own) else replace(own, times=None) for own in tables]
    joined = Amendments(events=stored.take(np.isin(places, filled))).with_events(timed, names)
    return [own if len(own) else stored.take(places == place).records for place, own in enumerate(joined)]


def numbered_histories(tables: list[RatingRecords], data: Dataset, labels: Labels) -> tuple[Dataset, Ids]:
    """The rows as a fit would have numbered them, without those of items that the model does not know."""
    users = Ids.of(name for records in tables for name in records.users.names)

    def events_in(place: int) -> Events:
        records, trained, items = tables[place], data.domains[place], labels.catalogues[place]
        for role, name in (
            ("ratings", "values"),
            ("times", "times"),
            ("counts", "quantities"),
            ("event types", "types"),
        ):
            if getattr(trained.events, name) is not None and getattr(records, name) is None:
                raise TastebridgeError(
                    f"{records.origin} has no {role} now, but the model was fitted on some: fit again"
                )
        rows = items.rows_in(records.items)
        known = rows >= 0
        columns: dict[str, Array | None] = {"times": records.times, "quantities": records.quantities}
        if trained.events.types is not None:
            columns["types"] = checked_types(records, np.full(len(records), place), data)
        if trained.values is not None and records.values is not None:
            columns["values"] = np.clip(records.values, *trained.scale)  # The sample may have met a narrower range.
        kept: dict[str, Any] = {
            name: column[known]
            for name, column in columns.items()
            if column is not None and getattr(trained.events, name) is not None
        }
        criteria = {name: column[known] for name, column in records.criteria.items()}
        shape = len(users), len(items)
        return Events.from_rows(
            users.rows_in(records.users)[known], rows[known], shape, **kept, criteria=criteria, **vocabulary(trained)
        )

    return history_of([*map(events_in, range(len(tables)))], users, None, "users", data, labels), users
