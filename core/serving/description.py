"""What a client needs to know of a model before it asks anything: its domains, scales and criteria."""

import numpy as np

from tastebridge.core.data.events import Ratings
from tastebridge.core.data.ids import Ids
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.serving.replies import Body


def domains(model: Model) -> dict[str, tuple[Ratings, Ids]]:
    """Each domain's ratings and the ids of its items."""
    data, labels = model.predictor.data, model.labels
    sources = labels.sources if data.shared == "users" else [labels.items] * len(data.sources)
    pairs = zip(data.domains, (labels.items, *sources), strict=True)
    return dict(zip(data.names, pairs, strict=True))


def description(model: AnyModel) -> Body:
    first = first_target(model)
    criteria = {name: list(target.predictor.method.criterion_weights()) for name, target in model.targets.items()}
    described = [
        {
            "name": name,
            "users": int(np.count_nonzero(ratings.events.counts("users"))),
            "items": len(ids),
            "scale": None if ratings.values is None else ratings.scale,
            "criteria": criteria.get(name, []),
        }
        for name, (ratings, ids) in domains(first).items()
    ]
    return {
        "users": sum(map(len, {target.labels.users for target in model.targets.values()})),
        "shared": first.predictor.data.shared,
        "domains": described,
        "targets": list(model.targets),
        "criteria": list(dict.fromkeys(name for names in criteria.values() for name in names)),
    }


def first_target(model: AnyModel) -> Model:
    """It knows every domain, in order."""
    return next(iter(model.targets.values()))
