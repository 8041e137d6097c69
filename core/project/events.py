"""Adding events to a store from a table or a list, and taking old ones out to a file."""

import contextlib
import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.base.table import Table, cells
from tastebridge.core.data.clock import CALENDAR
from tastebridge.core.data.reading import RatingRecords, read_history
from tastebridge.core.data.reading.history import EventsFile
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.saving import write_rows
from tastebridge.core.data.stored_events import Event, StoredEvents
from tastebridge.core.model.event_checks import checked_events, checked_rows, refuse_misread
from tastebridge.core.model.forgetting import user_links
from tastebridge.core.model.history_rows import time_of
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


def event_summary(store: Store, name: str) -> Table:
    """A row per domain: its stored events, those that the current version was not fitted on, and their times."""
    rows = [dict(row) for row in store.events.summary(name, _trained_through(store, name))]
    dated = [row | {end: _as_text(row[end]) for end in ("first", "last")} for row in rows]
    return Table.of(dated, ("domain", "events", "fresh", "first", "last"))


def export_events(
    store: Store, name: str, path: str | os.PathLike[str], before: object, domain: str | None, prune: bool
) -> int:
    moment = float("inf") if before is None else time_of(before, "`before`")
    through, domain = _trained_through(store, name), _stored_domain(store, name, domain)
    count, fresh, last, filled = 0, 0, 0, {"user": None, "item": None}
    # A first pass finds the columns that any event fills, since the others would only be refused as blank.
    for rows in store.events.before(name, moment, domain):
        filled |= {key: None for key, column in _columns(rows).items() if any(cell is not None for cell in column)}
        count, fresh, last = count + len(rows), fresh + sum(row[0] > through for row in rows), rows[-1][0]
    if not count:
        log.info(f"'{name}' has no such events, so nothing was written.")
        return 0

    def tables() -> Iterator[Table]:
        written = 0
        for rows in store.events.before(name, moment, domain):
            if rows := [row for row in rows if row[0] <= last]:
                columns, written = _columns(rows), written + len(rows)
                columns["count"] = [1.0 if count is None else count for count in columns["count"]]
                yield Table({key: columns.get(key) or [None] * len(rows) for key in filled})
        if written != count:
            raise TastebridgeError("events were pruned or forgotten meanwhile, so nothing was written: try again")

    with _reserved(path) if prune else contextlib.nullcontext():
        write_rows(tables(), path)
    log.info(f"Wrote {counted(count, 'events')} to {path}.")
    if prune:
        if (gone := count - store.events.delete_before(name, moment, domain, last)) > 0:
            log.warning(f"Meanwhile another command pruned or forgot {gone:,} of the events in {path}.")
        unused = f" Answers no longer count the {fresh:,} that came after the fit." if fresh else ""
        log.info(f"Deleted them from the store. A later fit has them only if its files do.{unused}")
    return count


@contextlib.contextmanager
def _reserved(path: str | os.PathLike[str]) -> Iterator[None]:
    """Takes a file's name at once, so that of two prunes at the same time one cannot write over the other's events."""
    file = Path(path).expanduser()
    try:
        file.touch(0o600, exist_ok=False)
    except FileExistsError:
        raise TastebridgeError(f"{path} exists, and may hold events that were pruned before: name a new file") from None
    except OSError as error:
        raise TastebridgeError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield
    except BaseException:
        file.unlink(missing_ok=True)
        raise


def _columns(rows: list[tuple[Any, ...]]) -> dict[str, list[Any]]:
    """An event without a time has the time at which it was stored."""
    records, events = StoredEvents.of_rows(rows).records, [Event(*row[2:]) for row in rows]
    assert records.times is not None
    names = {"user": "user", "item": "item", "rating": "rating", "event": "event", "count": "quantity"}
    names |= {"domain": "domain", "event_id": "id"}
    columns = {name: [getattr(event, field) for event in events] for name, field in names.items()}
    return columns | {name: cells(column) for name, column in {"time": records.times, **records.criteria}.items()}


def _trained_through(store: Store, name: str) -> int:
    """Events outlast the versions of their name."""
    require_plain_name(name)
    versions = [version for version in store.models.versions() if version.name == name and version.current]
    if not versions and not store.events.summary(name, 0):
        store.models.find(name)  # It raises, and says what names there are.
    return versions[0].trained_through if versions else 0


def _stored_domain(store: Store, name: str, domain: str | None) -> str | None:
    if domain is None:
        return None
    stored = {plain(row["domain"]): str(row["domain"]) for row in store.events.summary(name, 0)}
    if plain(domain) not in stored:
        raise TastebridgeError(f"among the stored events, {unknown('domain', domain, stored.values())}")
    return stored[plain(domain)]


def _as_text(time: float) -> str:
    is_date = CALENDAR[0] < time < CALENDAR[1]
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds") if is_date else f"{time:g}"
