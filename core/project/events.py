"""Adding events to a store from a table or a list."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.reading import RatingRecords, read_history
from tastebridge.core.data.reading.history import EventsFile
from tastebridge.core.data.stored_events import Event
from tastebridge.core.model.event_checks import checked_events, checked_rows, refuse_misread
from tastebridge.core.model.forgetting import user_links
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.store import Store
from tastebridge.core.store.events import Batch, Receipt

log = logging.getLogger("tastebridge")


def require_plain_name(name: str) -> None:
    if "@" in name:
        raise TastebridgeError(f"events belong to a name, for all its versions: give it alone, not '{name}'")


def add_events(
    store: Store, name: str, model: AnyModel, given: object, domain: str | None, accept_unknown: bool
) -> Receipt:
    if isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given):
        events = checked_rows(given, model, domain)
    else:
        records = _read(given, model)
        log.info(records.summary())
        if not accept_unknown:
            refuse_misread(records, model, domain)
        events = _with_ids(checked_events(records, model, domain))
    # So that those without ids follow each other as they happened, and move the clock of the trends in that order.
    if all(event.time is not None for event in events):
        events.sort(key=lambda event: event.time or 0)
    (receipt,) = store.events.append([Batch(name, events, user_links(model))])
    others = {
        agreeing(receipt.duplicates, "was stored already", "were stored already"): receipt.duplicates,
        agreeing(receipt.forgotten, "is of a forgotten user", "are of forgotten users"): receipt.forgotten,
    }
    notes = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    log.info(f"Added {counted(receipt.added, 'events')} to '{name}'{notes}.")
    return receipt


def _read(given: object, model: AnyModel) -> RatingRecords:
    targets = list(model.targets.values())
    criteria = dict.fromkeys(name for target in targets for name in target.predictor.method.criterion_weights())
    records = read_history(validate(EventsFile, given), targets[0].labels, list(criteria))
    if "user" not in records.detected:
        raise TastebridgeError(f"{records.origin}: cannot tell which column is the user; set `columns: {{user: NAME}}`")
    return records


def _with_ids(events: list[Event]) -> list[Event]:
    """A row without an id gets one from its cells, so that a file can be added again, or a later export of the same.

    Without a time, like rows in two files may be two events, so the id then depends on the whole file too.
    """
    has_times = all(event.time is not None for event in events)
    key = b"" if has_times else hashlib.blake2b(repr(events).encode()).digest()
    seen: Counter[Event] = Counter()

    def id_of(event: Event) -> str:
        seen[event] += 1
        return hashlib.blake2b(repr((*event, seen[event])).encode(), digest_size=12, key=key).hexdigest()

    return [event if event.id else event._replace(id=id_of(event)) for event in events]
