"""Checks events against the model that they are sent to, before any is stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.table import cells
from tastebridge.core.data.clock import CALENDAR
from tastebridge.core.data.ids import UNKNOWN, Ids
from tastebridge.core.data.reading import IdColumn, RatingRecords, id_of
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.stored_events import Event
from tastebridge.core.model.event_faults import naming_the_event
from tastebridge.core.model.filters import list_fault
from tastebridge.core.model.history import look_up_in_each_domain, on_scale, quantities_in, stated_domains
from tastebridge.core.model.history_events import checked_types
from tastebridge.core.model.history_rows import records_of
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel

ORIGIN = "the events"
_OWN_KEYS, _HISTORY_KEYS = ("id", "user", "criteria"), ("item", "domain", "rating", "time", "event", "count")
_FEWEST_TO_DOUBT = 10


def checked_rows(rows: Sequence[Mapping[str, Any]], model: AnyModel, domain: str | None) -> list[Event]:
    """Each row has a `user` and an `item`, and may have an `id`, `criteria`, and whatever a history's row may."""
    records = naming_the_event(
        lambda span: _records_of_rows(rows[span]),
        len(rows),
        lambda at: _pair(rows[at].get("user"), rows[at].get("item")),
    )
    return checked_events(records, model, domain)


def checked_events(records: RatingRecords, model: AnyModel, domain: str | None) -> list[Event]:
    """Each with its domain and type spelt as the model does. One fault refuses them all."""
    count, data = len(records), next(iter(model.targets.values())).predictor.data

    def part(span: slice) -> RatingRecords:
        return records if span == slice(count) else records.take(np.arange(count)[span])

    def describe(row: int) -> str:
        return _pair(records.users.cells()[row], records.items.cells()[row])

    naming_the_event(lambda span: stated_domains(part(span), domain, data.names), count, describe)
    places = event_domains(records, model, domain)
    return naming_the_event(lambda span: _checked(part(span), places[span], model), count, describe)


def _pair(user: object, item: object) -> str:
    return f"of {user!r:.60} on {item!r:.60}"


def _records_of_rows(rows: Sequence[Mapping[str, Any]]) -> RatingRecords:
    for key in {key for row in rows for key in row} - {*_OWN_KEYS, *_HISTORY_KEYS}:
        raise TastebridgeError(f"{ORIGIN}: {unknown('key', key, (*_OWN_KEYS, *_HISTORY_KEYS))}")
    if any(row.get("user") is None or row.get("item") is None for row in rows):
        raise TastebridgeError(f"{ORIGIN}: each needs a `user` and an `item`")
    records = records_of(({key: row[key] for key in _HISTORY_KEYS if key in row} for row in rows), ORIGIN)
    given = [row.get("criteria") or {} for row in rows]
    try:
        names = {name: None for criteria in given for name in criteria}
        criteria = {name: np.array([criteria.get(name) for criteria in given], np.float32) for name in names}
    except (AttributeError, TypeError, ValueError):
        raise TastebridgeError(f"{ORIGIN}: `criteria` is a rating by criterion, such as {{'story': 4}}") from None
    users, ids = ([("" if row.get(key) is None else id_of(row[key])) for row in rows] for key in ("user", "id"))
    return replace(records, users=IdColumn.of(users), event_ids=IdColumn.of(ids), criteria=criteria)


def _checked(records: RatingRecords, places: Rows, model: AnyModel) -> list[Event]:
    first = next(iter(model.targets.values()))
    data, origin = first.predictor.data, records.origin
    if "" in records.users.names or "" in records.items.names:
        raise TastebridgeError(f"{origin}: a user or an item is blank")
    values = np.full(len(records), np.nan, np.float32) if records.values is None else records.values
    if np.isinf(values).any():
        raise TastebridgeError(f"{origin}: a rating is infinite")
    types = np.array(records.types.cells() if records.types else [""] * len(records), object)
    criteria: dict[str, Floats] = {}
    for place in np.unique(places).tolist():
        name, mine = data.names[place], places == place
        # As a source, a domain has no goal, and so no usual type.
        own = model.targets.get(name, first).predictor.data
        own_place = own.names.index(name)
        known, timeline = own.domains[own_place], own.timelines[own_place]
        if known.values is not None:
            on_scale(values[mine], known, origin, name)
        if known.events.types is not None:
            codes = checked_types(records, np.where(mine, own_place, UNKNOWN), own)[mine]
            types[mine] = np.array(known.type_names, object)[codes]
        if timeline and timeline.is_clock and records.times is not None:
            _require_dates(records.times[mine], origin, name)
        for key, column in _checked_criteria(records, mine, model.targets.get(name)).items():
            criteria.setdefault(key, np.full(len(records), np.nan, np.float32))[mine] = column
    quantities = quantities_in(records, places, data)
    columns = (
        [each or None for each in records.event_ids.cells()] if records.event_ids else [None] * len(records),
        np.array(data.names, object)[places].tolist(),
        records.users.cells(),
        records.items.cells(),
        cells(values),
        [None] * len(records) if records.times is None else cells(records.times),
        [each or None for each in types.tolist()],
        cells(np.where(quantities == 1, np.nan, quantities)),
        _as_json(criteria, len(records)),
    )
    return [*map(Event, *columns)]


def event_domains(records: RatingRecords, model: AnyModel, domain: str | None) -> Rows:
    """An event without a domain has the one that knows its item. A new item has the one domain of the batch's other
    events, or if there are none, the model's one target.
    """
    data = next(iter(model.targets.values())).predictor.data
    places = stated_domains(records, domain, data.names)
    if data.shared == "users" and (places == UNKNOWN).any():
        found, items = look_up_in_each_domain(records, "items", places, catalogues_of(model), data.names)
        places = np.where(items < 0, places, found)
    if (open_rows := places == UNKNOWN).any():
        likely = np.unique(places[~open_rows]) if data.shared == "users" else np.zeros(0, int)
        if len(likely := likely if len(likely) else np.arange(len(model.targets))) > 1:
            item = records.items.names[records.items.codes[open_rows.argmax()]]
            raise TastebridgeError(
                f"{records.origin}: cannot tell the domain of the event on {item!r:.60}: give it "
                f"({', '.join(data.names)}) with --in, or as the `domain` of all the events or of each"
            )
        places[open_rows] = likely[0]
    return places


def catalogues_of(model: AnyModel) -> list[Ids]:
    """The items of each domain, the first target's first."""
    first = next(iter(model.targets.values()))
    data, labels = first.predictor.data, first.labels
    fitted = [labels.items, *(labels.sources if data.shared == "users" else [labels.items] * len(data.sources))]
    return [
        model.targets[name].labels.items if name in model.targets else ids
        for name, ids in zip(data.names, fitted, strict=True)
    ]


def refuse_misread(records: RatingRecords, model: AnyModel, domain: str | None) -> None:
    """Any unknown id would become a new item, so a file whose ids are misspelt or in the wrong column must stop."""
    first, places = next(iter(model.targets.values())), event_domains(records, model, domain)
    for place, ids in enumerate(catalogues_of(model)):
        if first.predictor.data.shared == "items" and place and any(first.labels.links[place - 1 : place]):
            continue
        names = records.items[places == place].names
        few_and_new = names if len(names) < _FEWEST_TO_DOUBT and not ids.lookalikes.pairs(names) else ()
        fault = list_fault(names, ids, few_and_new)
        new = [name for name in names if name not in ids]
        if new and len(new) == len(names) and all(name in first.labels.users for name in new):
            fault = f"its item {new[0]!r:.60} is one of the model's users, so the two columns may be swapped"
        if fault:
            raise TastebridgeError(
                f"{records.origin} seems misread: {fault}. If these are new items, give --accept-unknown"
            )


def _require_dates(times: Floats, origin: str, domain: str) -> None:
    if (wrong := (times <= CALENDAR[0]) | (times >= CALENDAR[1])).any():
        raise TastebridgeError(
            f"{origin}: the {domain} has dates, and the time {times[wrong][0]:g} is no date from 1973 to 2286"
        )


def _checked_criteria(records: RatingRecords, rows: Mask, target: Model | None) -> dict[str, Floats]:
    given = {name: column[rows] for name, column in records.criteria.items() if not np.isnan(column[rows]).all()}
    names = target.predictor.criteria.names if target else []
    spellings, checked = {plain(name): name for name in names}, {}
    for name, column in given.items():
        if target is None or (own := name if name in names else spellings.get(plain(str(name)))) is None:
            raise TastebridgeError(f"{records.origin}: {unknown('criterion', name, names)}")
        target.predictor.criteria.require_on_scale(own, column, records.origin)
        checked[own] = column
    return checked


def _as_json(criteria: dict[str, Floats], count: int) -> list[str | None]:
    if not criteria:
        return [None] * count
    rows = (zip(criteria, row, strict=True) for row in zip(*map(cells, criteria.values()), strict=True))
    given = ({name: rating for name, rating in row if rating is not None} for row in rows)
    return [json.dumps(row) if row else None for row in given]
