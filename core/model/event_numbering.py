"""From stored events, by id, to rows in one model's numbering."""

import numpy as np

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.data.duplicates import EventColumns, already_held
from tastebridge.core.data.events import Events
from tastebridge.core.data.ids import UNKNOWN, Ids, domain_rows, linked_id
from tastebridge.core.data.reading import IdColumn
from tastebridge.core.data.stored_events import StoredEvents
from tastebridge.core.model.history_events import NumberedRows, events_of, type_codes
from tastebridge.core.model.model import Model


def numbered_events(
    events: StoredEvents, model: Model, items: Ids, stored_at: float
) -> tuple[list[str], NumberedRows, Ids]:
    """The users, their rows, and the target's `items` followed by any new ones.

    Left out are the events that the model was fitted on, and those that it has no place for: of a domain or a type
    that it lacks, of a source's new item, and, where the domains share items, of another domain's users.
    """
    records, data, labels = events.records, model.predictor.data, model.labels
    assert records.domains and records.types and records.values is not None
    places, users = domain_rows(records.domains, data.names), _linked_users(events, model)
    item_rows, types = np.full(len(records), UNKNOWN, np.int32), np.full(len(records), UNKNOWN, np.int16)
    values, is_held = records.values.copy(), np.zeros(len(records), bool)
    catalogues = [items, *(labels.sources if data.shared == "users" else ())]
    for place, (ids, domain) in enumerate(zip(catalogues, data.domains, strict=False)):
        if not (mine := places == place).any():
            continue
        types[mine] = 0 if domain.events.types is None else type_codes(domain.events, records.types)[mine]
        mine &= types >= 0
        column = records.items[mine]
        if place == 0 and (new := [name for name in dict.fromkeys(column.cells()) if name not in ids]):
            items = ids = ids.extended(new)
        item_rows[mine] = ids.rows_in(column)
        if domain.values is not None:  # An earlier version may have met a narrower range of ratings.
            values[mine] = np.clip(values[mine], *domain.scale)
        # An event that came after the model can be told from a repeat of one of its own only by its date.
        timeline = data.timelines[place]
        has_dates = timeline is not None and timeline.is_clock
        mine &= (item_rows >= 0) & (item_rows < domain.item_count)
        mine &= (events.stored_at < stored_at) | (events.states_time & has_dates)
        if mine.any():
            own = users[mine]
            fitted = events_of(domain.events, labels.users.rows(own.names))
            is_held[mine] = _held(fitted, own.codes, item_rows[mine], types[mine], events.take(mine), has_dates)
    assert records.quantities is not None
    known = model.predictor.criteria
    criteria = {
        name: np.clip(records.criteria[name], *known.scales[name]) for name in records.criteria.keys() & known.names
    }
    rows = NumberedRows(
        places.astype(np.int8), users.codes, item_rows, values, records.times, records.quantities, types, criteria
    )
    usable = (item_rows >= 0) & ~is_held
    return (users.names if usable.any() else []), rows.take(usable), items


def _linked_users(events: StoredEvents, model: Model) -> IdColumn:
    """A source with links spells its users as its file does."""
    records, data = events.records, model.predictor.data
    if data.shared != "users" or not any(model.labels.links):
        return records.users
    assert records.domains
    links = [None, *model.labels.links, None]
    pairs = zip(records.users.cells(), domain_rows(records.domains, data.names).tolist(), strict=True)
    return IdColumn.of([user if (own := links[place]) is None else linked_id(user, own) for user, place in pairs])


def _held(fitted: Events, users: Rows, items: Rows, types: Rows, events: StoredEvents, has_dates: bool) -> Mask:
    own, records = fitted.times if has_dates else None, events.records
    training = EventColumns(fitted.pair_keys(), fitted.types, fitted.values, fitted.quantities, own)
    pairs = users * np.int64(fitted.item_count) + items
    columns = EventColumns(pairs, types, records.values, records.quantities, records.times)
    return already_held(training, columns, events.states_time)
