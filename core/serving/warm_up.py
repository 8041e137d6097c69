"""Asks a new version one of each kind of question, so that no request waits for a kernel or a cache."""

import contextlib
import functools
import statistics
import time
import timeit

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.stored_events import Event, StoredEvents
from tastebridge.core.model.following import Follower
from tastebridge.core.model.model import Model
from tastebridge.core.serving import replies
from tastebridge.core.serving.description import domains
from tastebridge.core.serving.schemas import ListQuery, ListRequest, Pair, PredictionRequest, RatedItem

_UNKNOWN = "\0"


def warm_up(model: Model) -> float:
    """Gives the seconds that a list takes."""
    names = model.labels.users.listed or [_UNKNOWN]
    users, item = names[:: max(len(names) // 8, 1)][:8], model.labels.items.names[0]
    replies.lists(model, ListRequest(users=[*users, _UNKNOWN], explain=True))
    pairs = [Pair(user=user, item=item) for user in users]
    replies.predictions(model, PredictionRequest(pairs=pairs))
    with contextlib.suppress(TastebridgeError):  # Not every method has intervals, or takes a history.
        replies.predictions(model, PredictionRequest(pairs=pairs, interval=0.8))
    with contextlib.suppress(TastebridgeError):
        model.similar(item)
    for criterion in model.predictor.criteria.names[:1]:
        replies.lists(model, ListRequest(prefer={criterion: 1}))
    for domain, (_, ids) in domains(model).items():
        with contextlib.suppress(TastebridgeError):
            replies.lists(model, ListRequest(history=[RatedItem(item=ids.names[0], domain=domain)], explain=True))
    _try_events(model, users)
    lists = [functools.partial(replies.lists, model, ListQuery(user=user)) for user in users]
    # CPU time, since this thread may be waiting its turn beside a busy server.
    return statistics.median(timeit.timeit(one_list, timer=time.thread_time, number=1) for one_list in lists)


def _try_events(model: Model, users: list[str]) -> None:
    """Made-up events, which are then thrown away: a repeat of a fitted one, and one on a new item."""
    events, labels = model.predictor.data.target.events, model.labels
    pairs = [(users[0], _UNKNOWN)]
    if len(events):
        pairs.append((labels.users.names[events.counts("users").nonzero()[0][0]], labels.items.names[events.items[0]]))
    rows = [(0, 0.0, *Event(None, model.domain, *pair, None, None, None, None, None)) for pair in pairs]
    follower = Follower(model, time.time())
    follower.take(StoredEvents.of_rows(rows))
    replies.lists(follower.model(Context(threads=1)), ListRequest(users=users))
