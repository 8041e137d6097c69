"""A name's stored events: their summary, and taking old ones out to a file."""

import contextlib
import logging
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.plurals import counted
from tastebridge.core.base.table import Table, cells
from tastebridge.core.data.clock import CALENDAR
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.data.saving import write_rows
from tastebridge.core.data.stored_events import Event, StoredEvents
from tastebridge.core.model.history_rows import time_of
from tastebridge.core.project.events import require_plain_name
from tastebridge.core.store import Store

log = logging.getLogger("tastebridge")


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
