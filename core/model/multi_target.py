"""A fitted model that recommends in several domains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.base.packing import storable
from tastebridge.core.base.table import Table
from tastebridge.core.data.events import Side
from tastebridge.core.data.reading import id_of
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.filters import Filters
from tastebridge.core.model.history_rows import HistoryRow
from tastebridge.core.model.model import Model
from tastebridge.core.model.query import Query
from tastebridge.core.stages.predictor import Predictor


@dataclass(frozen=True, eq=False)
class MultiTargetModel:
    """A `Model` for each target. They share the arrays of their data, and their ids.

    Its questions are those of `Model`, with the `domain` to answer in.
    """

    targets: dict[str, Model]

    def __repr__(self) -> str:
        return f"<Model: {next(iter(self.targets.values())).predictor.method.name}, in {', '.join(self.targets)}>"

    @cached_property
    def _by_plain_name(self) -> dict[str, Model]:
        return {plain(name): model for name, model in self.targets.items()}

    def within(self, domain: str | None) -> Model:
        """The model of one target."""
        if domain is None:
            raise TastebridgeError(
                f"this model has several targets: name one of {', '.join(self.targets)} with --in, or as the `domain`"
            )
        if model := self.targets.get(domain) or self._by_plain_name.get(plain(str(domain))):
            return model
        if plain(str(domain)) in map(plain, next(iter(self.targets.values())).predictor.trained_on.names):
            raise TastebridgeError(f"'{domain}' is only a source of this model; it has {', '.join(self.targets)}")
        raise TastebridgeError(unknown("domain", domain, self.targets))

    def with_filters(self, filters: Filters | None) -> "MultiTargetModel":
        return MultiTargetModel(
            {name: model.with_filters(filters, self.targets) for name, model in self.targets.items()}
        )

    def with_history(
        self, history: object = None, *, domain: str | None = None, side: Side = "users", **more: Any
    ) -> "AnyModel":
        """As for a `Model`, `domain` is where the rows are from. New items of one domain give that domain's model."""
        if side == "items" and next(iter(self.targets.values())).predictor.data.shared == "users":
            return self.within(domain).with_history(history, side=side, **more)
        return MultiTargetModel(
            {
                name: model.with_history(history, domain=domain, side=side, **more)
                for name, model in self.targets.items()
            }
        )

    def with_rated(self, rows: Sequence[HistoryRow], *, context: Context | None = None) -> "MultiTargetModel":
        return MultiTargetModel({name: model.with_rated(rows, context=context) for name, model in self.targets.items()})

    def ask(self, query: Query, context: Context | None = None) -> Table:
        return self.within(query.domain).ask(query, context)

    def ask_in_batches(self, query: Query, context: Context | None = None) -> Iterator[Table]:
        return self.within(query.domain).ask_in_batches(query, context)

    def recommend(self, *given: Any, domain: str | None = None, **more: Any) -> Table:
        return self.within(domain).recommend(*given, **more)

    def recommend_in_batches(self, *given: Any, domain: str | None = None, **more: Any) -> Iterator[Table]:
        return self.within(domain).recommend_in_batches(*given, **more)

    def predict(self, *given: Any, domain: str | None = None, **more: Any) -> Table:
        return self.within(domain).predict(*given, **more)

    def predict_ids(self, *given: Any, domain: str | None = None, **more: Any) -> Table:
        return self.within(domain).predict_ids(*given, **more)

    def similar(
        self, item: str | int, *given: Any, item_domain: str | None = None, domain: str | None = None, **more: Any
    ) -> Table:
        """By default in the item's own domain."""
        model = self.within(domain or item_domain or self._only_holder(item))
        return model.similar(item, *given, item_domain=item_domain, **more)

    def audience(self, item: str | int, *given: Any, domain: str | None = None, **more: Any) -> Table:
        return self.within(domain or self._only_holder(item)).audience(item, *given, **more)

    def _only_holder(self, item: str | int) -> str | None:
        holders = [name for name, model in self.targets.items() if id_of(item) in model.labels.items]
        if not holders:
            raise TastebridgeError(f"the model has no item {id_of(item)!r:.100} in {', '.join(self.targets)}")
        return holders[0] if len(holders) == 1 else None

    def vectors(self, *given: Any, domain: str | None = None, **more: Any) -> Any:
        return self.within(domain).vectors(*given, **more)

    def weights(self, *given: Any, domain: str | None = None, **more: Any) -> Table:
        return self.within(domain).weights(*given, **more)

    def item_criteria(self, *given: Any, domain: str | None = None, **more: Any) -> Table:
        return self.within(domain).item_criteria(*given, **more)

    def population_weights(self, *, domain: str | None = None) -> Table:
        return self.within(domain).population_weights()


AnyModel = Model | MultiTargetModel


def model_of(targets: Sequence[Model]) -> AnyModel:
    return targets[0] if len(targets) == 1 else MultiTargetModel({model.domain: model for model in targets})


@storable
@dataclass(frozen=True, eq=False)
class StoredTargets:
    """How a `MultiTargetModel` is packed: the ids once. Packing by itself writes a shared array only once."""

    first: Model
    others: tuple[Predictor, ...]

    @classmethod
    def of(cls, model: MultiTargetModel) -> "StoredTargets":
        first, *others = model.targets.values()
        return cls(first, tuple(other.predictor for other in others))

    def model(self) -> AnyModel:
        labels, shared = self.first.labels, self.first.predictor.data.shared
        others = [
            replace(self.first, predictor=predictor, labels=labels.with_target(place, shared))
            for place, predictor in enumerate(self.others, start=1)
        ]
        return model_of([self.first, *others])
