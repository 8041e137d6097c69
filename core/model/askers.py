"""Who a query asks for, and what answers for them: known users, people who bring a history, or a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebridge.core.base.context import Context, using_threads
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.ids import UNKNOWN, Labels
from tastebridge.core.data.reading.records import ANONYMOUS
from tastebridge.core.model.event_log import LogView
from tastebridge.core.model.history_reading import HistoryReader
from tastebridge.core.model.lookup import UserGroup, user_groups
from tastebridge.core.model.query import IdList, Query, ids_as_text
from tastebridge.core.stages.predictor import Predictor

NOBODY: tuple[str, ...] = ()
"""The `users` of a query that is only about items."""


@dataclass(frozen=True, eq=False)
class Askers:
    predictor: Predictor
    labels: Labels
    fresh: LogView | None

    def of(self, query: Query, consequence: str, context: Context) -> tuple[list[str], list[UserGroup]]:
        """The users' ids, and their groups. `consequence` says what unknown users get."""
        if query.history is not None or query.attributes is not None:
            with using_threads(context):
                return self._with_history(query, consequence, context)
        if query.users is None and query.prefer is not None:
            return self._stranger()
        if isinstance(query.users, str) or query.users is NOBODY:  # The usual request, in which microseconds count.
            names = self.ids(query.users)
        else:
            with using_threads(context):  # They may be in a file.
                names = self.ids(query.users)
        return names, self.groups(names, consequence, context)

    def ids(self, users: IdList | None) -> list[str]:
        """By default everyone's: those of the fit, and then those who have only fresh events."""
        known = self.labels.users
        if users is not None:
            return ids_as_text(users, "user", known)
        if self.labels.sample and not self.labels.fitted_users:
            raise TastebridgeError(
                f"this model holds only a sample of {self.labels.sample.share:.2%} of the users, so name some. For "
                "everyone's lists, use `recommend --all --output FOLDER` or `write_lists`, which read the events again"
            )
        return known.listed + [user for user in self.fresh.users() if user not in known] if self.fresh else known.listed

    def groups(self, names: Sequence[str], consequence: str, context: Context) -> list[UserGroup]:
        return user_groups(self.predictor, self.labels, self.fresh, names, consequence, context)

    @cached_property
    def with_fresh_events(self) -> list[UserGroup]:
        """The group of all who have any. It can be kept, since later events make a new model."""
        return self.groups(self.fresh.users(), "", Context(threads=1)) if self.fresh else []

    def _stranger(self) -> tuple[list[str], list[UserGroup]]:
        """They are not looked up, since a known user could have the id that they are given."""
        return [ANONYMOUS], [UserGroup(self.predictor, self.labels, np.array([UNKNOWN], np.int32), slice(None))]

    def _with_history(self, query: Query, consequence: str, context: Context) -> tuple[list[str], list[UserGroup]]:
        """The query's users, or else everyone in its history and attributes, folded in with any fresh events."""
        reader = HistoryReader(self.predictor, self.labels, self.fresh)
        named = None if query.users is None else self.ids(query.users)
        records = reader.records([] if query.history is None else query.history)
        predictor, labels = reader.folded_in(records, query.attributes, query.history_domain, "users", context, named)
        names = labels.users.names if named is None else named
        return names, user_groups(predictor, labels, None, names, consequence, context)
