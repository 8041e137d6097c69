"""Why each item is offered to its user: a list of reasons for each pair, as data that includes their words."""

import logging
from itertools import product
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import UnsupportedError
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import Labels
from tastebridge.core.model.reasons import Reason, likenesses, reasons
from tastebridge.core.model.wording import by_attributes, other_item, own_event
from tastebridge.core.stages.predictor import Predictor

Explanation = list[dict[str, Any]]
UNEXPLAINED = "unexplained"
_BLANK = dict.fromkeys(("kind", "text", "item", "title", "domain", "rating", "events", "attributes"))
_SIDES: tuple[Side, ...] = ("items", "users")
log = logging.getLogger("tastebridge")


def explanations(
    predictor: Predictor, labels: Labels, users: Rows, items: Rows, context: Context, *, listed: bool
) -> list[Explanation]:
    """`listed` says that the pairs come from lists, and were not merely asked about."""
    found: list[Explanation] = [[] for _ in users]
    order = np.flatnonzero(items >= 0)
    order = order[np.argsort(users[order], kind="stable")]
    explain = likenesses if predictor.has_new_items else reasons
    by_user = [*filter(len, np.split(order, np.flatnonzero(np.diff(users[order])) + 1))]
    try:
        for pairs in by_user:
            by_item = explain(predictor, users[pairs[0]], items[pairs], labels.denied, context)
            for pair, own in zip(pairs, by_item, strict=True):
                found[pair] = [_described(reason, items[pair], predictor, labels, listed) for reason in own]
    except UnsupportedError as error:
        message = f"'{predictor.method.name}' cannot explain its answers: {error}"
        log.info(f"`because` is blank. {message}.")
        found = [[_BLANK | {"kind": UNEXPLAINED, "text": message}] for _ in users]
    for pairs, side in product(by_user, _SIDES):
        if (user := int(users[pairs[0]])) >= 0:
            for pair, named in zip(pairs, predictor.method.attribute_reasons(side, user, items[pairs]), strict=True):
                if named:
                    found[pair].append(
                        _BLANK | {"kind": "attribute", "text": by_attributes(side, named), "attributes": named}
                    )
    for pair, note in zip(order, predictor.method.item_notes(items[order]), strict=True):
        found[pair] += [_BLANK | {"kind": "note", "text": note}] if note else []
    return found


def in_words(explanation: Explanation) -> str:
    return "; ".join(reason["text"] for reason in explanation if reason["kind"] != UNEXPLAINED)


def _described(reason: Reason, item: int, predictor: Predictor, labels: Labels, listed: bool) -> dict[str, Any]:
    trained = predictor.trained_on
    ids = labels.catalogues[reason.domain]
    title = ids.title(reason.item)
    # Without types or an order, a pair that is merely predicted names its own item as it does any other.
    names_events = listed or trained.target.types is not None or bool((line := trained.timelines[0]) and line.has_order)
    if predictor.has_new_items:
        kind, text = "similar", f"like {title}"
    elif names_events and (reason.domain, reason.item) == (0, item):
        kind, text = "own", own_event(reason, trained.target.goal)
    else:
        kind = "recent" if reason.is_recent else "history"
        text = other_item(reason, title, trained.domains[reason.domain].name if reason.domain else None)
    return _BLANK | {
        "kind": kind,
        "text": text,
        "item": ids.names[reason.item],
        "title": title,
        "domain": trained.names[reason.domain],
        "rating": reason.rating,
        "events": list(reason.types),
    }
