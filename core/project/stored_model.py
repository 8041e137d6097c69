"""From a model to what the store keeps, and back to a model that follows the store's events."""

from datetime import datetime

from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.base.packing import Packed, pack, unpack
from tastebridge.core.model.following import Follower
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel, MultiTargetModel, StoredTargets, model_of
from tastebridge.core.project.probes import check_probe
from tastebridge.core.store import Store
from tastebridge.core.store.events import EventMarks


def pack_model(model: AnyModel) -> Packed:
    return pack(StoredTargets.of(model) if isinstance(model, MultiTargetModel) else model)


def unpack_model(packed: Packed, catalog: Catalog) -> AnyModel:
    model = unpack(packed, catalog)
    if isinstance(model, StoredTargets):
        return model.model()
    if not isinstance(model, Model):
        raise TastebridgeError(f"expected a model, but found a {type(model).__name__}")
    return model


class OpenVersion:
    """A stored version in memory. `model` has the events that were stored by the last `catch_up`, and no filters."""

    def __init__(self, store: Store, catalog: Catalog, reference: str) -> None:
        stored = store.models.read(reference)
        self.version, self.filters, self._store = stored.version, stored.filters, store
        self.fitted = self.model = unpack_model(stored.packed, catalog)
        check_probe(self.fitted, stored.probe, catalog, f"model '{stored.version.reference}'")
        self._followers: list[Follower] = []
        self._marks = EventMarks(self.version.trained_through, -1)

    def new_followers(self) -> list[Follower]:
        # A run's start is kept to the second, rounded down.
        started = datetime.fromisoformat(self.version.started).timestamp() + 1
        return [Follower(target, started) for target in self.fitted.targets.values()]

    def catch_up(self, marks: EventMarks) -> bool:
        """Take in the events up to `marks` at least. Gives whether `model` has changed."""
        before, last = self.model, self._marks.last
        if marks.erasures != self._marks.erasures:
            self.model, self._followers, last = self.fitted, [], self.version.trained_through
        # Should this fail midway, the next call starts afresh, and counts nothing twice.
        self._marks, has_news = EventMarks(last, -1), False
        for events in self._store.events.after(self.version.name, last) if marks.last > last else ():
            self._followers = self._followers or self.new_followers()
            for follower in self._followers:
                follower.take(events)
            last, has_news = events.last, True
        if has_news:
            self.model = model_of([follower.model(Context(threads=1)) for follower in self._followers])
        self._marks = EventMarks(max(last, marks.last), marks.erasures)
        return self.model is not before
