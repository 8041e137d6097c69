"""Reads a history and its attributes, in any form that a caller may give them, and folds them into a predictor."""

from dataclasses import dataclass, replace

from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context, using_threads
from tastebridge.core.data.events import Side
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.reading import HistoryFile, RatingRecords, read_history
from tastebridge.core.model.event_log import LogView
from tastebridge.core.model.history import KnownUsers, number_history
from tastebridge.core.model.history_attributes import NewAttributes
from tastebridge.core.model.history_rows import records_of
from tastebridge.core.model.history_titles import matched_by_title
from tastebridge.core.stages.predictor import Predictor


@dataclass(frozen=True)
class HistoryReader:
    predictor: Predictor
    labels: Labels
    fresh: LogView | None

    def records(self, history: object) -> RatingRecords:
        """From one person's list of rows, or from a table."""
        return records_of(history) if isinstance(history, list | tuple) else self.table(history)

    def table(self, history: object) -> RatingRecords:
        """From a file or a frame."""
        criteria = list(self.predictor.method.criterion_weights())
        return read_history(validate(HistoryFile, history), self.labels, criteria)

    def folded_in(
        self,
        records: RatingRecords,
        attributes: object,
        domain: str | None,
        side: Side,
        context: Context | None,
        users: list[str] | None = None,
    ) -> tuple[Predictor, Labels]:
        """The predictor and the ids whose `side` is the newcomers. The history adds to the events of any `users`."""
        predictor, labels, data = self.predictor, self.labels, self.predictor.trained_on
        with using_threads(context):
            described = None if attributes is None else NewAttributes.read(attributes, side, data)
        known = None if users is None else KnownUsers.of(users, predictor.data, labels, self.fresh)
        if side == "users":
            catalogues = [labels.items, *(labels.sources if data.shared == "users" else ())]
            records = matched_by_title(records, catalogues, data.names, domain)
            known = known or KnownUsers.among(records, described, domain, predictor.data, labels, self.fresh)
        history, newcomers = number_history(records, domain, side, data, labels, known, described)
        for name in history.target.criteria.keys() & predictor.criteria.names:
            predictor.criteria.require_on_scale(name, history.target.criteria[name], records.origin)
        if side == "items":
            labels = replace(labels, items=newcomers, fitted_items=labels.fitted_items or labels.items)
        else:
            labels = replace(labels, users=newcomers, fitted_users=labels.fitted_users or labels.users)
        return predictor.with_history(history, side, context or Context()), labels
