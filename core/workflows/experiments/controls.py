"""A model's control is the same model without the source, or without the criteria."""

from collections.abc import Iterator
from typing import Any

from tastebridge.core.base import defaults
from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.dataset import EXTRAS, Dataset, Extra
from tastebridge.core.project.registry import ModelSpec
from tastebridge.core.stages.method import Method
from tastebridge.core.store.cache_keys import choices_in


def controls_of(
    choice: Choice[Method], data: Dataset, is_cold: bool, catalog: Catalog
) -> Iterator[tuple[Extra, str, Choice[Method]]]:
    """For each extra that the data has and the model uses: the controls that can run, with words for their names."""
    method = choice.build()
    in_data = {"source": bool(data.sources), "criteria": bool(data.target.criteria)}
    used = {"source": method.uses_sources, "criteria": method.uses_criteria}

    def control(without: list[Extra], shuffled: bool = False) -> Choice[Method] | None:
        try:
            found = validate(ModelSpec, {"model": _settings(choice, without, shuffled)}, catalog=catalog).model
            found.build().check(data)
        except TastebridgeError:
            return None
        return found

    for extra in EXTRAS:
        if not (in_data[extra] and used[extra]):
            continue
        # Naming what the data lacks anyway gives controls that do the same work the same settings.
        if without := control([each for each in EXTRAS if each == extra or not in_data[each]]):
            yield extra, f"without {extra}", without
        # Another method trains differently, so on known users it can lose even to a model whose source is noise.
        is_enough = without and (is_cold or not _needs_another_method(choice, extra))
        if extra == "source" and not is_enough and (shuffled := control([], shuffled=True)):
            yield extra, "with source shuffled", shuffled


def _needs_another_method(choice: Choice[Method], extra: Extra) -> bool:
    """Whether the model, or a method inside it, cannot itself run without the extra."""
    methods = (part.build() for part in choices_in(choice) if part.component.stage == Method.stage)
    return any(type(method.without(extra)) is not type(method) for method in methods)


def _settings(choice: Choice[Method], without: list[Extra], shuffled: bool) -> dict[str, Any]:
    control: dict[str, Any] = {"method": defaults.CONTROL_METHOD, "without": without, "shuffled": shuffled}
    if choice.component.name == defaults.TUNING_METHOD:
        # The control is tuned for itself, over the same candidates and on the same folds.
        tuned = choice.settings()
        return tuned | {"model": control | {"model": tuned["model"]}}
    method = choice.build()
    for extra in without:
        method = method.without(extra)
    return control | {"model": method}
