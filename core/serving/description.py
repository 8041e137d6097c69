"""What a client needs to know of a model before it asks anything: its domains, scales, attributes and abilities."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.dataset import default_name
from tastebridge.core.data.events import Ratings
from tastebridge.core.data.ids import Ids
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.serving.replies import Body

MAX_STEPS = 100
MAX_VALUES = 100
_FINEST_STEP = 0.001
# File names that say nothing of what was rated.
_VAGUE_NAMES = "target source rating ratings review reviews event events interactions data train training part u"
_OF_A_SOURCE: Body = {"criteria": [], "offered": 0, "attributes": [], "similar": False, "history_domains": []}


def domains(model: Model) -> dict[str, tuple[Ratings, Ids]]:
    """Each domain's ratings and the ids of its items."""
    data, labels = model.predictor.data, model.labels
    sources = labels.sources if data.shared == "users" else [labels.items] * len(data.sources)
    pairs = zip(data.domains, (labels.items, *sources), strict=True)
    return dict(zip(data.names, pairs, strict=True))


def first_target(model: AnyModel) -> Model:
    """It knows every domain, in order."""
    return next(iter(model.targets.values()))


class Description:
    """Of one version. What is costly is worked out once, since every open page keeps asking, on the event loop."""

    def __init__(self, model: AnyModel, settings: Mapping[str, Any]) -> None:
        """`settings` are those of the run that made the model."""
        labels = domain_labels(model, settings)
        self._fixed: dict[str, Body] = {
            name: {
                "name": name,
                "label": labels.get(name),
                "users": int(np.count_nonzero(ratings.events.counts("users"))),
                "scale": None if ratings.values is None else ratings.scale,
                "step": None if ratings.values is None else _step(ratings),
                "feedback": _feedback(ratings),
                **(_abilities(model.targets[name]) if name in model.targets else _OF_A_SOURCE),
            }
            for name, (ratings, _) in domains(first_target(model)).items()
        }
        self._attributes = {name: (target.filters, _attributes(target)) for name, target in model.targets.items()}

    def of(self, model: AnyModel) -> Body:
        """`model` is that version as it is served now, which may be with other filters."""
        first = first_target(model)
        described = {name: self._fixed[name] | {"items": len(ids)} for name, (_, ids) in domains(first).items()}
        for name, target in model.targets.items():
            if self._attributes[name][0] != target.filters:
                self._attributes[name] = target.filters, _attributes(target)
            offered = int(np.count_nonzero(target.allowed()))
            described[name] |= {"offered": offered, "attributes": self._attributes[name][1]}
        return {
            "users": sum(len(users.listed) for users in {target.labels.users for target in model.targets.values()}),
            "shared": first.predictor.data.shared,
            "domains": list(described.values()),
            "targets": list(model.targets),
            "criteria": list(dict.fromkeys(name for domain in self._fixed.values() for name in domain["criteria"])),
        }


def domain_labels(model: AnyModel, settings: Mapping[str, Any]) -> dict[str, str]:
    """What to call domains in front of people: their names, or else their files' in the `settings` of the run."""
    names, dataset = first_target(model).predictor.data.names, settings.get("dataset") or {}
    labels = {name: name for place, name in enumerate(names) if name != default_name(place)}
    files = [dataset.get("target"), *(dataset.get("source") or ())]
    # With `data` in place of a target, the named domains come first.
    stems = [*map(_file_label, reversed(files))]
    for name, stem in zip(reversed(names), stems, strict=False):
        if stem and stems.count(stem) == 1 and stem not in names:
            labels.setdefault(name, stem)
    return labels


def _file_label(file: object) -> str | None:
    """`books` for data/books.csv.gz and demo:books. A database's address, which may hold a secret, gives none."""
    path = str(file.get("path") or "") if isinstance(file, dict) else ""
    stem = PurePath(path.removeprefix("demo:")).name.partition(".")[0]
    is_vague = plain(stem).rstrip("0123456789") in ("", *_VAGUE_NAMES.split())
    return None if is_vague or "://" in path or "*" in stem else stem


def _feedback(ratings: Ratings) -> str:
    if ratings.values is None:
        return "events"
    return "counts" if ratings.dislike_threshold == -np.inf else "ratings"


def _step(ratings: Ratings) -> float | None:
    """The largest step that reaches every rating from the scale's lowest, if it takes at most MAX_STEPS."""
    low, high = ratings.scale
    above_lowest = np.append(np.unique(ratings.rated), high).astype(np.float64) - low
    step = int(np.gcd.reduce(np.rint(above_lowest / _FINEST_STEP).astype(np.int64))) * _FINEST_STEP
    return round(step, 3) if step and round((high - low) / step) <= MAX_STEPS else None


def _abilities(model: Model) -> Body:
    """What can be asked in one target. Methods do not declare what they refuse, so it is tried."""
    data, context = model.predictor.data, Context(threads=1)
    item = model.labels.items.names[int(data.target.counts("items").argmax())]
    takes_history = _answers(lambda: model.with_rated([(model.domain, item, None)], context=context))
    # Where the domains share items there is one catalogue, and a newcomer rates it on the target's scale.
    learns_from = data.names if data.shared == "users" and model.predictor.method.uses_sources else data.names[:1]
    return {
        "criteria": list(model.predictor.method.criterion_weights()),
        "similar": _answers(lambda: model.similar(item, context=context)),
        "history_domains": learns_from if takes_history else [],
    }


def _answers(ask: Callable[[], object]) -> bool:
    try:
        ask()
    except TastebridgeError:
        return False
    return True


def _attributes(model: Model) -> list[Body]:
    """Those that a condition can name, with the values of the items on offer."""
    if (table := model.predictor.data.attributes("items")) is None:
        return []
    described, offered = [], model.allowed()
    for name in table.codes:
        kind: str = table.kind(name)
        values: Sequence[str] = []
        if kind == "number" and any(map(table.date_of, table.levels[name][:1])):
            kind = "date"
        elif kind in ("category", "tags"):
            terms, of_items = table.terms(name)
            counts = np.bincount(of_items.columns[offered[of_items.rows]], minlength=len(terms))
            commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
            values = [terms[term] for term in commonest[: MAX_VALUES + 1]]
        if kind != "vector":
            shown = sorted(values[:MAX_VALUES], key=str.casefold)
            described.append({"name": name, "kind": kind, "values": shown, "more_values": len(values) > MAX_VALUES})
    return described
