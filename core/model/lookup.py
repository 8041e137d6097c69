"""From the ids in a question to rows, and to the predictor that answers for each user."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core.base.arrays import Rows
from tastebridge.core.base.context import Context
from tastebridge.core.base.plurals import agreeing, counted
from tastebridge.core.data.diagnosis.lookalikes import described
from tastebridge.core.data.events import Side, other
from tastebridge.core.data.ids import UNKNOWN, Labels
from tastebridge.core.model.event_log import LogView
from tastebridge.core.model.history import KnownUsers, history_of
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.refreshed import Refreshed

log = logging.getLogger("tastebridge")


@dataclass(slots=True)
class UserGroup:
    """Some of the users who were asked about, and what answers for them."""

    predictor: Predictor
    labels: Labels
    rows: Rows
    positions: Rows | slice
    """Among all who were asked about."""


def user_groups(
    predictor: Predictor,
    labels: Labels,
    fresh: LogView | None,
    names: Sequence[str],
    consequence: str,
    context: Context,
) -> list[UserGroup]:
    """Users with fresh events are folded in from all their events. The others, who come first, are as fitted."""
    if fresh is None or not any(has_fresh := [name in fresh for name in names]):
        return [UserGroup(predictor, labels, rows_of(labels, names, "users", consequence), slice(None))]
    assert isinstance(predictor, Refreshed)
    changed, others = np.flatnonzero(has_fresh), np.flatnonzero(np.logical_not(has_fresh))
    known = KnownUsers.of(picked(names, changed), predictor.data, labels, fresh)
    history = history_of(known.events, known.ids, None, "users", predictor.data, labels)
    folded = predictor.with_users(history, labels.users.rows(known.ids.names), context)
    own_labels = replace(labels, users=known.ids, fitted_users=labels.users)
    group = UserGroup(folded, own_labels, known.ids.rows(picked(names, changed)), changed)
    if not len(others):
        return [group]
    return [UserGroup(predictor, labels, rows_of(labels, picked(names, others), "users", consequence), others), group]


def picked(names: Sequence[str], positions: Rows | slice) -> list[str]:
    if isinstance(positions, slice):
        return list(names[positions])
    return [names[position] for position in positions.tolist()]


def rows_of(labels: Labels, names: Sequence[str], kind: Side, consequence: str) -> Rows:
    """`consequence` ends the note on unknown ids: "unknown items are never recommended"."""
    ids = labels.of(kind)
    rows = ids.rows(names)
    if UNKNOWN in rows.tolist():
        missing = list(dict.fromkeys(picked(names, np.flatnonzero(rows < 0))))
        examples = ", ".join(map(repr, missing[:3])) + (", ..." if len(missing) > 3 else "")
        log.info(
            f"{len(missing):,} of {counted(len(set(names)), kind)} {agreeing(len(missing), 'is', 'are')} "
            f"unknown to the model ({examples}); unknown {kind} {consequence}."
        )
        if kind == "users" and labels.sample:
            log.warning(
                f"The model holds only a sample of {labels.sample.share:.2%} of the users. The lists of the others "
                "have the `history` 'partial', and may hold items that they have had: give their events as a history."
            )
            return rows  # Most ids are unknown to it, however well they are spelt.
        if pairs := ids.lookalikes.pairs(missing[:1000]):
            log.warning(f"Some of them and the model's ids {described(pairs)}.")
        swapped = [name for name in missing[:1000] if name in labels.of(other(kind))]
        # Where both sides are numbered from 1, that says nothing.
        if len(swapped) > len(missing[:1000]) / 2 and not any(
            name in labels.of(other(kind)) for name in ids.names[:20]
        ):
            log.warning(
                f"{swapped[0]!r:.60} is among the model's {other(kind)}, not its {kind}. If a file has the item first "
                "and the user second, swap them with `columns: {user: 2, item: 1}`."
            )
    return rows
