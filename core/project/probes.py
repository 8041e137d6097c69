"""A few answers stored with a model that uses third-party plugins, to tell whether later code still gives them."""

import contextlib
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.catalog import Catalog
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.stages.method import Method
from tastebridge.core.store.cache_keys import choices_in, platform_version, plugin_version

USERS, ITEMS, HISTORY_LENGTH = 8, 16, 3
ROUNDING = 1e-4
"""Of an answer's largest value. Another processor, or the same sum in another order, stays within it."""


class Probe(BaseModel, defer_build=True):
    plugins: list[tuple[str, str, str]]
    """The stage, name and code hash of each third-party component."""
    platform: str | None
    """The hash of Tastebridge's own code, if built-in components have a part in the answers."""
    users: list[int]
    items: list[int]
    histories: list[list[tuple[str, str, float | None]]]
    answers: dict[str, list[float]] = {}


def take_probe(model: AnyModel, choice: Choice[Method]) -> dict[str, Any] | None:
    """None for a model of built-in components alone: an upgrade may rightly change its answers."""
    first, *others = (_take_probe(target, choice) for target in model.targets.values())
    return first | {"other_targets": others} if first and others else first


def check_probe(model: AnyModel, stored: dict[str, Any] | None, catalog: Catalog, description: str) -> None:
    """Refuse a model whose plugins have changed its answers. While their code is the same, nothing is computed."""
    if stored is not None:
        for target, probe in zip(model.targets.values(), [stored, *stored.get("other_targets", ())], strict=True):
            _check_probe(target, Probe.model_validate(probe), catalog, description)


def retaken_probe(model: AnyModel, stored: dict[str, Any] | None, catalog: Catalog) -> dict[str, Any] | None:
    """With the answers of a model that has been changed on purpose. If its plugins have changed too, as it was."""
    if stored is None or _changed_plugins(Probe.model_validate(stored), catalog):
        return stored
    probes = zip(model.targets.values(), [stored, *stored.get("other_targets", ())], strict=True)
    first, *others = (probe | {"answers": _answers(target, Probe.model_validate(probe))} for target, probe in probes)
    return first | {"other_targets": others} if others else first


def _take_probe(model: Model, choice: Choice[Method]) -> dict[str, Any] | None:
    components = [inner.component for inner in choices_in(choice)]
    plugins = sorted({(kind.stage, kind.name, code) for kind in components if (code := plugin_version(kind))})
    if not plugins:
        return None
    has_builtins = any(base.__module__.startswith("tastebridge.plugins.") for kind in components for base in kind.mro())
    data, labels = model.predictor.data, model.labels
    item_ids = (labels.items, *(labels.sources if data.shared == "users" else ()))
    histories = [
        [
            (domain, ids.names[ratings.items[row]], None if ratings.values is None else float(ratings.values[row]))
            for row in _spaced(len(ratings), HISTORY_LENGTH)
        ]
        for domain, ratings, ids in zip(data.names, data.domains, item_ids, strict=False)
    ]
    probe = Probe(
        plugins=plugins,
        platform=platform_version() if has_builtins else None,
        users=_spaced(len(labels.users), USERS),
        items=_spaced(len(labels.items), ITEMS),
        histories=histories,
    )
    return probe.model_dump() | {"answers": _answers(model, probe)}


def _changed_plugins(probe: Probe, catalog: Catalog) -> list[str]:
    return [
        f"the {stage} '{name}' from {entry.origin.name}"
        for stage, name, code in probe.plugins
        if (entry := catalog.entries.get((stage, name))) and plugin_version(entry.provided) != code
    ]


def _check_probe(model: Model, probe: Probe, catalog: Catalog, description: str) -> None:
    if not (changed := _changed_plugins(probe, catalog)):
        return
    answers = _answers(model, probe)
    if all(_same(answers.get(question), answer) for question, answer in probe.answers.items()):
        return
    problem = f"{description} no longer gives the answers it was stored with: the code of {', '.join(changed)} changed"
    if probe.platform not in (None, platform_version()):
        logging.getLogger("tastebridge").warning(f"{problem}, but so did Tastebridge, which may be the cause.")
    else:
        raise TastebridgeError(f"{problem}. Restore that code, or fit the model again")


def _spaced(count: int, wanted: int) -> list[int]:
    return sorted({round(position) for position in np.linspace(0, count - 1, wanted)})


def _answers(model: Model, probe: Probe) -> dict[str, list[float]]:
    """By question. The method is asked directly, so that core's fallbacks and clipping have no part."""
    items, item_count = np.array(probe.items, np.int32), len(model.labels.items)
    askers = {"users": (model.predictor.method, probe.users)}
    # Plugin code may fail in any way. A question that fails has no answer, which differs from a stored one.
    for position, history in enumerate(probe.histories):
        with contextlib.suppress(Exception):
            askers[f"history {position}"] = (model.with_rated(history).predictor.method, [0])
    answers = {}
    for who, (method, users) in askers.items():
        for question, ask in _questions(method, np.array(users, np.int32), items, item_count).items():
            with contextlib.suppress(Exception):
                answers[f"{question} for {who}"] = np.ravel(ask()).astype(float).tolist()
    return answers


def _questions(method: Method, users: Rows, items: Rows, item_count: int) -> dict[str, Callable[[], Floats]]:
    pairs, context = (users.repeat(len(items)), np.tile(items, len(users))), Context()

    def list_scores() -> Floats:
        factors = method.ranking_factors()
        return (method.score_all(users, item_count, context) if factors is None else factors.score_all(users))[:, items]

    by_pair = {name: partial(getattr(method, name), *pairs, context) for name in ("predict", "score", "spread")}
    return {"lists": list_scores, **by_pair}


def _same(now: list[float] | None, stored: list[float]) -> bool:
    if now is None or len(now) != len(stored):
        return False
    largest = np.abs(stored).max(initial=0, where=np.isfinite(stored))
    return bool(np.allclose(now, stored, rtol=0, atol=ROUNDING * largest, equal_nan=True))
